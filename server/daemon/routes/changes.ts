import { changeAsPerson } from '../../gate/controls/persons-changes';
import { causeOf, listPrompts, previewRewind, rewind, tellOfRewind } from '../../gate/controls/rewind';
import type { Reversed } from '../../protocol/changes';
import type { Announce } from '../../workspace/history/announce';
import { applyUndoPlan, planRedo, planUndo } from '../../workspace/history/undo';
import { markLines } from '../../workspace/blame/line-marks';
import { NetChanges } from '../../workspace/net-changes/net-changes';
import { type Handlers, type MethodsIn, realPath, type RouteContext, withoutResult } from '../handlers';
import { withProgress } from '../../support/progress';

export function changeRoutes(context: RouteContext): Handlers<MethodsIn<'changes'>> {
  const { services } = context.gate;
  const { history } = services;
  const rootOf = (folder: string): string => context.workspaceOf(folder).root;
  const netOf = (root: string): NetChanges => new NetChanges(history, root);

  /** Waits for landings in progress first, because half of a landing would look like somebody's edits. */
  async function afterLandings<Result>(
    folder: string,
    work: (root: string) => Result | Promise<Result>,
  ): Promise<Result> {
    const root = rootOf(folder);
    await history.waitForLandings(root);
    return work(root);
  }

  function told(root: string, done: Reversed): Reversed {
    const what = done.restores
      ? "has undone their rewind, so the agents' changes are back"
      : 'has rewound the workspace again';
    if (done.rewind) tellOfRewind(services, root, what);
    return done;
  }

  function asPerson<Result>(
    folder: string,
    title: string,
    work: (root: string, announce: Announce) => Result | Promise<Result>,
  ): Promise<Result> {
    const root = rootOf(folder);
    return withProgress(root, title, async () => {
      const result = await changeAsPerson(services, root, (announce) => work(root, announce));
      await context.gate.landedTurns.follow(root);
      return result;
    });
  }

  return {
    'changes/list': ({ folder }) => afterLandings(folder, (root) => netOf(root).list()),
    'changes/file': ({ folder, session, path }) =>
      afterLandings(folder, (root) => netOf(root).diff(session, path)),
    'changes/marks': ({ folder, path, text }) => markLines(history, rootOf(folder), realPath(path), text),
    'changes/cause': ({ folder, ...written }) => causeOf(services, context.workspaceOf(folder), written),
    'changes/prompts': ({ folder }) => listPrompts(services, rootOf(folder)),
    'changes/previewRewind': ({ folder, prompt }) =>
      afterLandings(folder, (root) =>
        withProgress(root, 'Working out the rewind', () => previewRewind(services, root, prompt)),
      ),
    'changes/rewind': ({ folder, ...chosen }) =>
      asPerson(folder, 'Rewinding', (root, announce) => rewind(services, root, chosen, announce)),
    'changes/keep': ({ folder, session, paths }) =>
      withoutResult(asPerson(folder, 'Keeping changes', (root) => netOf(root).accept(session, paths))),
    'changes/keepHunk': ({ folder, ...hunk }) =>
      withoutResult(asPerson(folder, 'Keeping changes', (root) => netOf(root).acceptHunk(hunk))),
    'changes/revert': ({ folder, session, paths }) =>
      withoutResult(
        asPerson(folder, 'Reverting', (root, announce) => netOf(root).revert(session, paths, announce)),
      ),
    'changes/revertHunk': ({ folder, ...hunk }) =>
      withoutResult(
        asPerson(folder, 'Reverting', (root, announce) => netOf(root).revertHunk(hunk, announce)),
      ),
    'changes/undo': ({ folder, call }) =>
      asPerson(folder, 'Undoing', async (root, announce) =>
        told(root, await history.undo(root, call, announce)),
      ),
    'changes/redo': ({ folder, call }) =>
      asPerson(folder, 'Redoing', async (root, announce) =>
        told(root, await applyUndoPlan(history, await planRedo(history, root, call), announce)),
      ),
    'changes/next': ({ folder, step, call }) =>
      afterLandings(folder, async (root) => {
        const { summary, origin } = await (step === 'undo'
          ? planUndo(history, root, call, true)
          : planRedo(history, root, call));
        return { ...summary, session: origin.session };
      }),
  };
}
