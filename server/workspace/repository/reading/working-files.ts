import { dirname, join, resolve } from 'node:path';
import { Refs } from './refs';
import type { ChangeSetSide } from './change-set-side';
import type { TouchedRepository } from './touched-repositories';

/** A working file that is larger than this is not read for a comparison with an object. */
const COMPARED_BYTES = 256 * 1024 * 1024;

/** Maps each worktree, named as by `Refs.worktrees`, to the folder of its files. */
export function workingFolders({ folder, before }: TouchedRepository): Map<string, string> {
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

/** As `workingFolders` after the change set, but only for the folders whose own `.git` leads back to this git folder. */
export function linkedFolders(touched: TouchedRepository): [worktree: string, top: string][] {
  const { folder, after } = touched;
  return [...workingFolders({ ...touched, before: after })].filter(([worktree, top]) => {
    const pointer = /^gitdir: (.+)/.exec(after.text(join(top, '.git')) ?? '')?.[1];
    return resolve(top, pointer?.trim() ?? '.git') === resolve(folder, worktree);
  });
}

/** Returns the bytes that git would store for a working file, ignoring filters. */
export function workingFile(side: ChangeSetSide, path: string): Buffer | undefined {
  const entry = side.entry(path);
  if (entry?.type === 'link') return Buffer.from(entry.target);
  return entry?.type === 'file' && entry.size <= COMPARED_BYTES ? side.bytes(path) : undefined;
}
