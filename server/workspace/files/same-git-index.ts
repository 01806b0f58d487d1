import { dirname, join } from 'node:path';
import { unlessMissing } from '../../support/errors';
import type { Entry, FileEntry } from './change-set';
import { bytesOf } from './entries';
import { readIndex, type IndexEntry, stageTheSame } from './git-index';

/** Git's index needs special care, because `git status` may have changed its bytes since the change set was made. */
export const GIT_INDEX = /\.git[\\/](.*[\\/])?index$/;

/** Whether both entries are git's index at `path` and stage the same content, as before and after a `git status`. */
export function isSameIndex(path: string, one: Entry | null, other: Entry | null): boolean {
  if (!GIT_INDEX.test(path) || one?.type !== 'file' || other?.type !== 'file') return false;
  const readShared = (name: string): Buffer | undefined =>
    unlessMissing(() => bytesOf({ ...one, content: { path: join(dirname(path), name) } }));
  const staged = (entry: FileEntry): IndexEntry[] | null =>
    entry.size > 0 ? readIndex(bytesOf(entry), readShared) : null;
  return stageTheSame(staged(one), staged(other));
}
