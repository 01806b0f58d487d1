import { execFile } from 'node:child_process';
import { lstatSync, type Stats } from 'node:fs';
import { promisify } from 'node:util';
import { errorCode } from '../support/errors';
import { removeTree as removeWithPauses } from '../workspace/landing/file-trees';
import { setupEnvironment } from './programs';
import removeDeepTreeScript from './remove-deep-tree.sh';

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

export function tryLstat(path: string): Stats | undefined {
  return ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** Whether a name may not be UTF-8. Node replaces the bytes that it cannot decode with this character. */
export const isGarbled = (name: string): boolean => name.includes('\ufffd');

/** Removes a tree that no process is changing any more. */
export async function removeTree(path: string): Promise<void> {
  try {
    await removeWithPauses(path);
  } catch {
    // Node cannot reach what is in very deep folders.
    await runProgram('/bin/sh', ['-c', removeDeepTreeScript, 'sh', path], {
      cwd: '/',
      env: setupEnvironment(),
    });
  }
}
