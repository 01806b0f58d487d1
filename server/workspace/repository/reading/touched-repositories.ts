// Groups a change set by the git folders that it touches. The other files here read git's own formats on either
// side of those changes, and start git only to walk history.

import { dirname, relative, sep } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import type { Change, ChangeSet } from '../../files/change-set';
import { ChangeSetSide } from './change-set-side';

/** This saves most paths the search for a git folder above them. A bare repository can have any name. */
const MAY_BE_IN_GIT_FOLDER =
  /\.git([\\/]|$)|[\\/](objects|refs|logs|worktrees|reftable|HEAD|index|packed-refs)([\\/.]|$)/;

/**
 * Describes what a change set does to one git folder. A submodule has its own; a linked worktree is part of its
 * repository's.
 */
export interface TouchedRepository {
  folder: string;
  /** Each key is a path relative to the folder, with `/`. */
  changes: Map<string, Change>;
  before: ChangeSetSide;
  after: ChangeSetSide;
}

export async function findTouchedRepositories(changes: ChangeSet): Promise<TouchedRepository[]> {
  const likely = changes.filter(({ path }) => MAY_BE_IN_GIT_FOLDER.test(path));
  if (likely.length === 0) return [];
  const [before, after] = [new ChangeSetSide(changes, 'before'), new ChangeSetSide(changes, 'after')];
  const known = new Map<string, string | null>();
  function gitFolderAt(folder: string): string | null {
    let found = known.get(folder);
    if (found !== undefined) return found;
    if (before.isGitFolder(folder) || after.isGitFolder(folder)) found = folder;
    else found = folder === dirname(folder) ? null : gitFolderAt(dirname(folder));
    known.set(folder, found);
    return found;
  }

  const touched = new Map<string, TouchedRepository>();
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

/** Returns the changes of files and links whose names match. */
export function changesTo({ changes }: TouchedRepository, pattern: RegExp): [name: string, change: Change][] {
  const isFile = (entry: Change['before']): boolean => entry !== null && entry.type !== 'folder';
  return [...changes].filter(
    ([name, { before, after }]) => pattern.test(name) && (isFile(before) || isFile(after)),
  );
}
