import { execFile } from 'node:child_process';
import { closeSync, constants, lstatSync, mkdirSync, openSync, unlinkSync, type Stats } from 'node:fs';
import { rm } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { errorCode } from '../../support/errors';
import { setupEnvironment } from './programs';

export const runProgram = promisify(execFile);

/** The result of a file operation, or undefined where the user, or a running command, put its path out of reach. */
export function ifReachable<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ESRCH'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

export function look(path: string): Stats | undefined {
  return ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** Node turns the bytes of a name that is not UTF-8 into this character. */
export const isGarbled = (name: string): boolean => name.includes('\ufffd');

export const isWhiteout = (stats: Stats): boolean => stats.isCharacterDevice() && stats.rdev === 0;

/** A path that stays with an open file or folder, whatever happens to its name. */
export const heldPath = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

export function holdFolder(path: string): number {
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
  const stats = look(path);
  if (!stats?.isDirectory()) {
    if (stats && obstacles === 'replace') unlinkSync(path);
    mkdirSync(path);
  }
  const descriptor = holdFolder(path);
  try {
    return inFolder(heldPath(descriptor), rest, use, obstacles);
  } finally {
    closeSync(descriptor);
  }
}

let nextPause = 0;

/** Walks use synchronous calls, which are several times faster, and await this to let other work through. */
export function pause(): Promise<void> | undefined {
  if (performance.now() < nextPause) return undefined;
  return setImmediate().then(() => void (nextPause = performance.now() + 5));
}

/** Removes a tree that no process is changing any more. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    // Node gives up at folders without permissions, and at very deep ones.
    const script = 'find "$1" -type d ! -perm -700 -execdir chmod u+rwx {} \\; ; rm -rf -- "$1"';
    await runProgram('/bin/sh', ['-c', script, 'sh', path], { cwd: '/', env: setupEnvironment() });
  }
}
