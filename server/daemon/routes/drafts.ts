import { join } from 'node:path';
import { agents } from '../../agents';
import type { AgentDefinition } from '../../agents/definition';
import { patchOf } from '../../drafts/patch';
import { agentLeft, type AgentStart, attachAgent, recoverAgent, startAgent } from '../../gate/drafts/agents';
import { describeDraft, discardDraft, draftedFile, reviewNow } from '../../gate/drafts/controls';
import { requireDraftsWork } from '../../setup/draft-readiness';
import { commandLauncher } from '../../setup/launchers/launchers';
import { Refusal } from '../../support/errors';
import type { Folders } from '../../support/folders';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { type Handlers, type MethodsIn, type RouteContext, withoutResult } from '../handlers';
import { startSession } from './sessions';

const definitionOf = (name: string): AgentDefinition | undefined =>
  agents.find((agent) => agent.name === name);

/** A program that Airlock does not know has nothing of its own in the home folder. */
function needsOf(
  agent: AgentDefinition | undefined,
  folders: Folders,
  root: string,
  env: Record<string, string>,
): Pick<AgentStart, 'places' | 'settingsFiles'> {
  const none = {
    folder: join(folders.state, 'no-settings'),
    lasting: [],
    carried: [],
    settings: [],
    variables: /^$/,
  };
  const places = agent?.inDraft?.places(folders, env) ?? none;
  const servers = agent?.serverSettings(folders, root).map(({ path }) => path) ?? [];
  return { places, settingsFiles: [...places.settings.map((name) => join(places.folder, name)), ...servers] };
}

export function draftRoutes(context: RouteContext): Handlers<MethodsIn<'draft'>> {
  const { gate } = context;
  const { services } = gate;
  const { drafts, folders, sessions } = services;
  return {
    async 'draft/start'({ id, argv, env, pid, ...terms }) {
      const earlier = id === undefined ? undefined : drafts.get(id);
      const workspace = context.workspaceOf(terms.folder);
      if (earlier && earlier.workspace.root !== workspace.root)
        throw new Refusal(`${earlier.id} belongs to ${earlier.workspace.root}. Start its agent there.`);
      const definition = definitionOf(terms.agent);
      const notes = requireDraftsWork(workspace, definition, services);
      commandLauncher(folders);
      // An agent that has just been killed may not have been missed yet.
      if (earlier) await recoverAgent(gate, earlier);
      const session = await startSession(context, {
        ...terms,
        task: terms.task ?? earlier?.identity.task ?? undefined,
      });
      try {
        const draft =
          (earlier && drafts.find(earlier.id)) ?? drafts.create(workspace, session.state.identity);
        const ticket = sessions.issueSessionToken(session);
        const needs = needsOf(definition, folders, workspace.root, env);
        const launch = await startAgent(gate, draft, session, {
          ...needs,
          argv,
          env,
          ticket,
          pid,
          cwd: canonicalOrSame(terms.folder),
        });
        return { ...launch, draft: draft.id, session: session.id, ticket, notes };
      } catch (error) {
        await gate.end(session, 'its agent could not be started');
        throw error;
      }
    },
    'draft/attach'({ id, holder, ...start }) {
      const draft = drafts.get(id);
      const needs = needsOf(definitionOf(draft.identity.agent), folders, draft.workspace.root, start.env);
      return withoutResult(attachAgent(gate, draft, { ...needs, ...start }, holder));
    },
    async 'draft/leave'({ id }) {
      const draft = drafts.get(id);
      const notes = await agentLeft(gate, draft);
      return { draft: drafts.find(id) ? await describeDraft(draft) : null, notes };
    },
    'draft/list'({ folder }) {
      const root = folder === undefined ? undefined : context.workspaceOf(folder).root;
      const wanted = drafts.all.filter(({ workspace }) => root === undefined || workspace.root === root);
      return Promise.all(wanted.map(describeDraft));
    },
    'draft/file': ({ id, path }) => draftedFile(drafts.get(id), path),
    'draft/review': ({ id }) => reviewNow(services, drafts.get(id)),
    async 'draft/export'({ id }) {
      const draft = drafts.get(id);
      await draft.followUser('quick');
      return (await draft.files.lock.runExclusive(() => patchOf(draft))).toString('base64');
    },
    'draft/discard': ({ id }) => withoutResult(discardDraft(services, drafts.get(id))),
  };
}
