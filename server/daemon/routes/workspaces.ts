import { proposeSample } from '../../gate/sample';
import { askerWithoutSession, Judge } from '../../judge/judge';
import { pauseAndLunchOf } from '../../sessions/pause-and-lunch';
import { userName } from '../../sessions/sessions';
import { noteEditor } from '../../setup/drafts-by-default';
import { removeHooks } from '../../setup/hooked-files';
import { unwrapServers } from '../../setup/mcp-wrapping';
import { applySetup, planSetup } from '../../setup/setup';
import { workspaceStatus } from '../../setup/status';
import { Refusal } from '../../support/errors';
import { type Handlers, type MethodsIn, realPath, type RouteContext, withoutResult } from '../handlers';

export function workspaceRoutes(
  context: RouteContext,
  statusChanged: () => void,
): Handlers<MethodsIn<'workspace' | 'setup' | 'policy'>> {
  const { gate } = context;
  const { folders, policies, expiries, levels } = gate.services;
  const workspaceOf = (folder: string): ReturnType<RouteContext['workspaceOf']> =>
    context.workspaceOf(folder);
  function withStatusChange<Result>(result: Result): Result {
    statusChanged();
    return result;
  }

  return {
    'workspace/status'({ folder }) {
      const workspace = workspaceOf(folder);
      const status = {
        ...workspaceStatus(workspace, folders, policies, levels),
        ...pauseAndLunchOf(workspace, folders),
      };
      // An earlier daemon may have started the pause or the lunch switch, and the client must hear when it runs out.
      for (const timed of [status.paused, status.lunch]) expiries.expect(timed?.until ?? null);
      return { folder, ...status };
    },
    'workspace/hidden'({ folder, paths }) {
      const workspace = workspaceOf(folder);
      const { policy, status } = policies.get(workspace);
      if (!status.governed) return [];
      const { level } = levels.detect();
      const asker = askerWithoutSession({ user: userName(), level });
      const judge = new Judge({ policy, workspace, folders, asker });
      return paths.filter(
        (target) => judge.access({ action: 'read', target, cwd: workspace.root }).effect !== 'allow',
      );
    },

    'setup/plan': ({ folder, ...choices }) => planSetup(workspaceOf(folder), folders, choices),
    'setup/apply': ({ folder, digest, ...choices }) =>
      withoutResult(withStatusChange(applySetup(workspaceOf(folder), folders, policies, choices, digest))),
    'setup/editor': ({ data }) => withoutResult(noteEditor(folders, data)),
    'setup/remove'() {
      const { paths, problems } = unwrapServers(folders);
      const unhooked = withStatusChange(removeHooks(folders));
      if (problems.length > 0) throw new Refusal(`The hooks are removed. ${problems.join(' ')}`);
      return [...new Set([...unhooked, ...paths])];
    },
    'setup/sample': ({ folder }) => proposeSample(gate, workspaceOf(folder)),

    'policy/trust': ({ folder, digest }) =>
      withoutResult(withStatusChange(policies.trust(workspaceOf(folder), digest))),
    'policy/willAutoSave': ({ folder, path }) =>
      withoutResult(policies.willAutoSave(workspaceOf(folder), realPath(path))),
    'policy/saved': ({ folder, path, before, after, automatic }) =>
      withoutResult(
        withStatusChange(policies.saved(workspaceOf(folder), realPath(path), before, after, !automatic)),
      ),
  };
}
