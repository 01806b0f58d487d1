// Airlock tells that a file is untouched by its change time, which no program can set. But that time belongs to
// all of a file's names, and also moves when another name is made or removed. Cargo, pnpm and ccache do that all
// day, and so does a landing that replaces two names of one file. These functions tell it apart from a write.

import { lstatSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';

/** Returns a value that stays the same when another name of the file is made or removed. */
export function hardLinkStamp({ ino, mode, mtimeMs }: Stats): string {
  return `${ino} ${mode} ${mtimeMs}`;
}

/** Whether the file at `path` may have been written, or put there, after `time`. */
export function hasChangedSince(path: string, stats: Stats, time: number): boolean {
  if (stats.ctimeMs <= time) return false;
  if (!stats.isFile() || stats.nlink === 1 || stats.mtimeMs > time) return true;
  // An old file that was linked or moved into this place keeps its time, but changes that of the folder.
  return lstatSync(dirname(path)).ctimeMs > time;
}
