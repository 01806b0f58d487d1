// To tell that git's index was only refreshed while a command ran, Airlock needs the index from before. Git
// replaces that file and never writes into it, so holding it open preserves the old content at no cost until it is
// needed.

import { closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { canonicalOrSame } from '../../paths/canonical';
import { ChangeSetSide } from '../reading/change-set-side';

/** Bounds the search for submodules and for repositories side by side. */
const FOLDERS_SEARCHED = 200;

function attempt<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch {
    // A folder or an index that cannot be read is simply not held.
    return undefined;
  }
}

function foldersIn(folder: string): string[] {
  if (!attempt(() => lstatSync(folder, { throwIfNoEntry: false }))) return [];
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}

/** Finds the git folder of the worktree that starts at `top`. The list is empty if there is none. */
function gitFolderAt(top: string): string[] {
  const path = join(top, '.git');
  const stats = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  if (!stats?.isFile()) return stats ? [path] : [];
  const pointer = stats.size < 8192 ? attempt(() => new ChangeSetSide().text(path)) : undefined;
  return pointer ? [canonicalOrSame(resolve(top, pointer.trim().replace(/^gitdir: /, '')))] : [];
}

export type FirstIndexes = Pick<IndexesAtStart, 'read'>;

/** Holds open the indexes of the repositories that a command is likely to use, as they are when it starts. */
export class IndexesAtStart {
  private readonly openIndexes = new Map<string, { descriptor: number; modified: number }>();

  constructor(root: string, cwd: string) {
    const tops = new Set(foldersIn(root).slice(0, FOLDERS_SEARCHED));
    for (let top of [root, cwd]) for (; top !== dirname(top); top = dirname(top)) tops.add(top);
    const folders = new Set([...tops].flatMap(gitFolderAt));
    let searched = 0;
    for (const folder of folders) {
      const path = join(folder, 'index');
      const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
      const descriptor = attempt(() => openSync(path, flags));
      if (descriptor !== undefined)
        this.openIndexes.set(path, { descriptor, modified: fstatSync(descriptor).mtimeMs });
      // A submodule's name may have several parts, and so lie some folders deep.
      const isOnTheWay = descriptor === undefined && /[\\/]modules[\\/]/.test(folder);
      for (const inner of foldersIn(isOnTheWay ? folder : join(folder, 'modules')))
        if (searched++ < FOLDERS_SEARCHED) folders.add(inner);
    }
  }

  /**
   * Reads an index as it was at the start. Call it only once for each path, since it reads to the end of the
   * descriptor.
   */
  read(path: string): Buffer | undefined {
    const index = this.openIndexes.get(path);
    const stats = index && fstatSync(index.descriptor);
    return index && stats?.isFile() && stats.mtimeMs === index.modified
      ? readFileSync(index.descriptor)
      : undefined;
  }

  close(): void {
    for (const { descriptor } of this.openIndexes.values()) closeSync(descriptor);
    this.openIndexes.clear();
  }
}
