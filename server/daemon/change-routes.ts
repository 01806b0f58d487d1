import { resolve } from 'node:path';
import { userName } from '../sessions/sessions';
import { Refusal } from '../support/errors';

import type { Announce } from '../workspace/history';
import { done, type Handlers, type In, realPath, type RouteContext } from './handlers';

export function changeRoutes(context: RouteContext): Handlers<In<'changes'>> {
  const { history, traces, reviews, filesChanged } = context.gate.services;
  const rootOf = (folder: string): string => context.workspaceOf(folder).root;

  async function changing<Result>(folder: string, work: (root: string, announce: Announce) => Result): Promise<Awaited<Result>> {
    const root = rootOf(folder);
    const result = await work(root, async ({ session, call, paths }) => {
      const unsaved = paths.find((path) => reviews.reviewers.isUnsaved(resolve(root, path)));
      if (unsaved) throw new Refusal(`${unsaved} has unsaved changes in the editor: save or drop them first`);
      await traces.append(root, session, { type: 'undo', call, user: userName(), paths });
    });
    filesChanged(root);
    return result;
  }

  return {
    'changes/list': ({ folder }) => history.list(rootOf(folder)),
    'changes/file': ({ folder, session, path }) => history.file(rootOf(folder), session, path),
    'changes/marks': ({ folder, path, text }) => history.marks(rootOf(folder), realPath(path), text),
    'changes/keep': ({ folder, session, paths }) => done(changing(folder, (root) => history.keep(root, session, paths))),
    'changes/keepHunk': ({ folder, session, path, hash, line }) =>
      done(changing(folder, (root) => history.keepHunk(root, session, path, hash, line))),
    'changes/revert': ({ folder, session, paths }) =>
      done(changing(folder, (root, announce) => history.revertFiles(root, session, paths, announce))),
    'changes/revertHunk': ({ folder, session, path, hash, line }) =>
      done(changing(folder, (root, announce) => history.revertHunk(root, session, path, hash, line, announce))),
    'changes/undo': ({ folder, call }) => changing(folder, (root, announce) => history.undo(root, call, announce)),
  };
}
