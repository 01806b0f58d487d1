import { resolve } from 'node:path';
import { userName } from '../../sessions/sessions';
import { Refusal } from '../../support/errors';
import type { Announce } from '../../workspace/history/announce';
import { applyUndoPlan, planRedo, planUndo } from '../../workspace/history/undo';
import { markLines } from '../../workspace/net-changes/line-marks';
import { NetChanges } from '../../workspace/net-changes/net-changes';
import { type Handlers, type MethodsIn, realPath, type RouteContext, withoutResult } from '../handlers';

export function changeRoutes(context: RouteContext): Handlers<MethodsIn<'changes'>> {
  const { history, traces, reviews, filesChanged } = context.gate.services;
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

  function announceIn(root: string): Announce {
    return async ({ session, ...what }) => {
      const unsaved = what.paths.find((path) => reviews.reviewers.isUnsaved(resolve(root, path)));
      if (unsaved && what.failed === undefined)
        throw new Refusal(`${unsaved} has unsaved changes in the editor: save or drop them first`);
      await traces.append(root, session, { type: 'undo', user: userName(), ...what });
    };
  }

  function changeAsPerson<Result>(
    folder: string,
    work: (root: string, announce: Announce) => Result | Promise<Result>,
  ): Promise<Result> {
    return history.runPersonsAction(rootOf(folder), async () => {
      const result = await afterLandings(folder, (root) => work(root, announceIn(root)));
      reviews.filesChanged();
      filesChanged(rootOf(folder));
      return result;
    });
  }

  return {
    'changes/list': ({ folder }) => afterLandings(folder, (root) => netOf(root).list()),
    'changes/file': ({ folder, session, path }) =>
      afterLandings(folder, (root) => netOf(root).diff(session, path)),
    'changes/marks': ({ folder, path, text }) =>
      markLines(history.landings.of(rootOf(folder)), realPath(path), text),
    'changes/keep': ({ folder, session, paths }) =>
      withoutResult(changeAsPerson(folder, (root) => netOf(root).accept(session, paths))),
    'changes/keepHunk': ({ folder, ...hunk }) =>
      withoutResult(changeAsPerson(folder, (root) => netOf(root).acceptHunk(hunk))),
    'changes/revert': ({ folder, session, paths }) =>
      withoutResult(changeAsPerson(folder, (root, announce) => netOf(root).revert(session, paths, announce))),
    'changes/revertHunk': ({ folder, ...hunk }) =>
      withoutResult(changeAsPerson(folder, (root, announce) => netOf(root).revertHunk(hunk, announce))),
    'changes/undo': ({ folder, call }) =>
      changeAsPerson(folder, (root, announce) => history.undo(root, call, announce)),
    'changes/redo': ({ folder, call }) =>
      changeAsPerson(folder, async (root, announce) =>
        applyUndoPlan(history, await planRedo(history, root, call), announce),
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
