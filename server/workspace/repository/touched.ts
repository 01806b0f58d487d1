// This folder knows what a change set means for the git repositories that it touches. `losses.ts` finds the
// history that it would destroy, and `git-landings.ts` lands it as git would: under git's locks, and only if it
// still fits what others have done since. Both read git's files themselves, and start git only to walk history.

import { dirname, relative, sep } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import type { Change, ChangeSet } from '../change-set';
import { Side } from './side';

/** Spares most paths the search for a git folder above them. A bare repository can have any name. */
const MAY_BE_GITS =
  /\.git([\\/]|$)|[\\/](objects|refs|logs|worktrees|reftable|HEAD|index|packed-refs)([\\/.]|$)/;

/** What a change set does to one git folder. A submodule's is another; a linked worktree's is part of it. */
export interface Touched {
  folder: string;
  /** By path from the folder, with `/`. */
  changes: Map<string, Change>;
  before: Side;
  after: Side;
}

export async function findTouched(changes: ChangeSet): Promise<Touched[]> {
  const likely = changes.filter(({ path }) => MAY_BE_GITS.test(path));
  if (likely.length === 0) return [];
  const [before, after] = [new Side(changes, 'before'), new Side(changes, 'after')];
  const known = new Map<string, string | null>();
  function gitFolderAt(folder: string): string | null {
    let found = known.get(folder);
    if (found !== undefined) return found;
    if (before.isGitFolder(folder) || after.isGitFolder(folder)) found = folder;
    else found = folder === dirname(folder) ? null : gitFolderAt(dirname(folder));
    known.set(folder, found);
    return found;
  }

  const touched = new Map<string, Touched>();
  for (const change of likely) {
    await yieldToEventLoop();
    const folder = gitFolderAt(dirname(change.path));
    if (folder === null) continue;
    const one = touched.get(folder) ?? { folder, changes: new Map<string, Change>(), before, after };
    one.changes.set(relative(folder, change.path).replaceAll(sep, '/'), change);
    touched.set(folder, one);
  }
  return [...touched.values()];
}

/** The changes of files and links whose names match. */
export function changesTo({ changes }: Touched, pattern: RegExp): [name: string, change: Change][] {
  const isFile = (entry: Change['before']): boolean => entry !== null && entry.type !== 'folder';
  return [...changes].filter(
    ([name, { before, after }]) => pattern.test(name) && (isFile(before) || isFile(after)),
  );
}
