import { join } from 'node:path';
import { hasContent, readIndex, type IndexEntry } from '../../files/git-index';
import { Refs, type Root } from './refs';
import type { ChangeSetSide } from './change-set-side';

/** Returns the entries of a worktree's index, or null if it has no readable index. */
export function stagedIn(side: ChangeSetSide, folder: string, worktree: string): IndexEntry[] | null {
  const read = (name: string): Buffer | undefined => side.bytes(join(folder, worktree, name));
  return readIndex(read('index'), read);
}

/** Lists the content that the indexes of all worktrees stage. The `ref` of each is its file's name. */
export function stagedRoots(side: ChangeSetSide, folder: string): Root[] {
  return new Refs(side, folder)
    .worktrees()
    .flatMap((worktree) => stagedIn(side, folder, worktree) ?? [])
    .filter(hasContent)
    .map(({ id, name }) => ({ id, ref: Buffer.from(name, 'latin1').toString() }));
}
