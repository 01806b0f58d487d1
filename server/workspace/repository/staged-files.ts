import { join } from 'node:path';
import { hasContent, readIndex, type Staged } from './index-file';
import { Refs, type Root } from './refs';
import type { Side } from './side';

/** Returns the entries of a worktree's index, or null if it has no readable index. */
export function stagedIn(side: Side, folder: string, worktree: string): Staged[] | null {
  const read = (name: string): Buffer | undefined => side.bytes(join(folder, worktree, name));
  return readIndex(read('index'), read);
}

/** What the indexes of all worktrees stage. The `ref` of each is its file's name. */
export function stagedRoots(side: Side, folder: string): Root[] {
  return new Refs(side, folder)
    .worktrees()
    .flatMap((worktree) => stagedIn(side, folder, worktree) ?? [])
    .filter(hasContent)
    .map(({ id, name }) => ({ id, ref: Buffer.from(name, 'latin1').toString() }));
}
