import { dirname, join, resolve } from 'node:path';
import { Refs } from './refs';
import type { Side } from './side';
import type { Touched } from './touched';

/** Past this size a working file is not read to be compared with an object. */
const COMPARED_BYTES = 256 * 1024 * 1024;

/** Where the files of each worktree are, by its name as `Refs.worktrees` gives it. */
export function workingFolders({ folder, before }: Touched): Map<string, string> {
  return new Map(
    new Refs(before, folder).worktrees().map((worktree) => {
      const own = join(folder, worktree);
      // A submodule's git folder names its worktree in its settings, and a linked worktree's in a file.
      const named = worktree
        ? dirname(before.text(join(own, 'gitdir'))?.trim() ?? '')
        : /^\s*worktree\s*=\s*"?(.*?)"?\s*$/m.exec(before.text(join(own, 'config')) ?? '')?.[1];
      return [worktree, resolve(own, named ?? '..')];
    }),
  );
}

/** What git would store of a working file, leaving filters aside. */
export function workingFile(side: Side, path: string): Buffer | undefined {
  const entry = side.entry(path);
  if (entry?.type === 'link') return Buffer.from(entry.target);
  return entry?.type === 'file' && entry.size <= COMPARED_BYTES ? side.bytes(path) : undefined;
}
