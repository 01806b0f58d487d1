// A folder's stamp sums up the names, sizes and times of what is directly in it. While it stays the same, nothing there
// has changed. Folders' own times and the system's change notices would be cheaper, but each of them can miss a write.
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { sep } from 'node:path';
import { errorCode } from '../../support/errors';

const OUT_OF_REACH = new Set([
  'ENOENT',
  'ENOTDIR',
  'EACCES',
  'EPERM',
  'EBUSY',
  'ELOOP',
  'ENAMETOOLONG',
  'EINVAL',
]);
const NUMBERS_PER_ENTRY = 5;

export function unlessOutOfReach<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (OUT_OF_REACH.has(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

/** Is null where nothing is there, and undefined where it cannot be looked at. */
export function statsOf(path: string): Stats | null | undefined {
  return unlessOutOfReach(() => lstatSync(path, { throwIfNoEntry: false }) ?? null);
}

/** Whether it changed within the clock's last tick, so that a further change could leave it with the same times. */
export function isRecent({ ctimeMs }: Stats, lookedAt: number): boolean {
  const tick = ctimeMs % 1000 === 0 ? 2000 : 50;
  return lookedAt - ctimeMs < tick;
}

export function pathsIn(folder: string): string[] | undefined {
  const prefix = folder.endsWith(sep) ? folder : folder + sep;
  return unlessOutOfReach(() => readdirSync(folder))?.map((name) => prefix + name);
}

/** `look` is called once for each path, in order. */
export function stampOf(
  paths: string[],
  look: (path: string, index: number) => ReturnType<typeof statsOf>,
): string {
  const numbers = new Float64Array(paths.length * NUMBERS_PER_ENTRY);
  paths.forEach((path, index) => {
    const stats = look(path, index);
    const at = index * NUMBERS_PER_ENTRY;
    numbers[at] = stats?.mode ?? -1;
    // What is in a subfolder has a stamp of its own.
    if (stats && !stats.isDirectory())
      numbers.set([stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs], at + 1);
  });
  return createHash('sha256').update(paths.join('\0')).update(numbers).digest('base64');
}

/** Stamps a folder by the paths in it. Is null where the folder could not be listed. */
export function stampFolder(paths: string[] | undefined): string | null {
  return paths ? stampOf(paths, statsOf) : null;
}
