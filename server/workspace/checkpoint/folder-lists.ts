// Listing a folder costs as much as looking at several files. Most file systems renew a folder's times whenever a name in
// it comes or goes, and there a list can be used again while those times stand. Every file is still looked at.
import { lstatSync, mkdirSync, mkdtempSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRecent, pathsIn, statsOf } from './folder-stamp';

/** Tries the device that holds `folder`. Returns its number if it renews a folder's time at each change of a name. */
export function deviceThatDatesFolders(folder: string): number | undefined {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const trial = mkdtempSync(join(folder, 'trial-'));
  const [first, second] = [join(trial, 'first'), join(trial, 'second')];
  const isDated = (change: () => void): boolean => {
    utimesSync(trial, new Date('2000-01-01'), new Date('2000-01-01'));
    const before = lstatSync(trial).mtimeMs;
    change();
    return lstatSync(trial).mtimeMs !== before;
  };
  try {
    const passes =
      isDated(() => writeFileSync(first, '')) &&
      isDated(() => renameSync(first, second)) &&
      isDated(() => rmSync(second));
    return passes ? lstatSync(trial).dev : undefined;
  } finally {
    rmSync(trial, { recursive: true });
  }
}

export class FolderLists {
  private lists = new Map<string, { times: string; paths: string[] }>();

  /** A folder on any other device than this one is listed every time. */
  constructor(private readonly trustedDevice: number | undefined) {}

  /** Gives the paths in each folder, or undefined where it cannot be listed, and forgets all other folders. */
  pathsIn(folders: string[]): (string[] | undefined)[] {
    const earlier = this.lists;
    this.lists = new Map();
    return folders.map((folder) => {
      const lookedAt = Date.now();
      const stats = statsOf(folder);
      if (!stats || stats.dev !== this.trustedDevice || isRecent(stats, lookedAt)) return pathsIn(folder);
      const times = `${stats.ino} ${stats.mtimeMs} ${stats.ctimeMs}`;
      const known = earlier.get(folder);
      const paths = known?.times === times ? known.paths : pathsIn(folder);
      if (paths) this.lists.set(folder, { times, paths });
      return paths;
    });
  }
}
