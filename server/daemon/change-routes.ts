import { resolve } from 'node:path';
import { userName } from '../sessions/sessions';
import { Refusal } from '../support/errors';

import type { Announce } from '../workspace/history';
import { markLines } from '../workspace/line-marks';
import { NetChanges } from '../workspace/net-changes';
import { done, type Handlers, type In, realPath, type RouteContext } from './handlers';

export function changeRoutes(context: RouteContext): Handlers<In<'changes'>> {
  const { history, traces, reviews, filesChanged } = context.gate.services;
  const rootOf = (folder: string): string => context.workspaceOf(folder).root;

  async function changing<Result>(
    folder: string,
    work: (announce: Announce) => Result,
  ): Promise<Awaited<Result>> {
    const root = rootOf(folder);
    const result = await work(async ({ session, call, paths }) => {
      const unsaved = paths.find((path) => reviews.reviewers.isUnsaved(resolve(root, path)));
      if (unsaved) throw new Refusal(`${unsaved} has unsaved changes in the editor: save or drop them first`);
      await traces.append(root, session, { type: 'undo', call, user: userName(), paths });
    });
    filesChanged(root);
    return result;
  }

  const netOf = (folder: string): NetChanges => new NetChanges(history, rootOf(folder));

  return {
    'changes/list': ({ folder }) => netOf(folder).list(),
    'changes/file': ({ folder, session, path }) => netOf(folder).diff(session, path),
    'changes/marks': ({ folder, path, text }) =>
      markLines(history.landings.of(rootOf(folder)), realPath(path), text),
    'changes/keep': ({ folder, session, paths }) =>
      done(changing(folder, () => netOf(folder).keep(session, paths))),
    'changes/keepHunk': ({ folder, ...hunk }) => done(changing(folder, () => netOf(folder).keepHunk(hunk))),
    'changes/revert': ({ folder, session, paths }) =>
      done(changing(folder, (announce) => netOf(folder).revert(session, paths, announce))),
    'changes/revertHunk': ({ folder, ...hunk }) =>
      done(changing(folder, (announce) => netOf(folder).revertHunk(hunk, announce))),
    'changes/undo': ({ folder, call }) =>
      changing(folder, (announce) => history.undo(rootOf(folder), call, announce)),
  };
}
