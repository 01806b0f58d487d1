import { closeSync, constants, fstatSync, mkdirSync, openSync, type Stats, unlinkSync } from 'node:fs';
import { ifReachable, tryLstat } from '../../files';

/** A whiteout is the device 0:0. In a layer of an overlay, it makes the same name in lower layers absent. */
export const isWhiteout = (stats: Stats): boolean => stats.isCharacterDevice() && stats.rdev === 0;

/** A path that stays with an open file or folder, whatever happens to its name. */
export const descriptorPath = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

export function openFolder(path: string): number {
  return openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
}

/**
 * Calls `use` with a path to the folder `names` beneath `root`, which a command may be changing. No link is
 * followed, and missing folders are made. `obstacles` says what to do where something else has a folder's name.
 */
export function inFolder<T>(
  root: string,
  names: string[],
  use: (folder: string) => T,
  obstacles: 'replace' | 'fail' = 'replace',
): T {
  const [name, ...rest] = names;
  if (name === undefined) return use(root);
  const path = `${root}/${name}`;
  const stats = tryLstat(path);
  if (!stats?.isDirectory()) {
    if (stats && obstacles === 'replace') unlinkSync(path);
    mkdirSync(path);
  }
  const descriptor = openFolder(path);
  try {
    return inFolder(descriptorPath(descriptor), rest, use, obstacles);
  } finally {
    closeSync(descriptor);
  }
}

/** Opens a file that a command could swap for a link or a FIFO at any moment. */
export function openUntrusted(path: string, flags: number, mode?: number): number | undefined {
  const descriptor = ifReachable(() =>
    openSync(path, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK, mode),
  );
  if (descriptor === undefined || fstatSync(descriptor).isFile()) return descriptor;
  closeSync(descriptor);
  return undefined;
}
