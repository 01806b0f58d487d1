// An agent could replace a folder with a link between Airlock's check of a path and its write. So the folder is
// opened first and checked, and the write goes through that open folder.
import { closeSync, constants, openSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../support/errors';

/** A conflict means that a path no longer holds what a change set was made from. */
export class Conflict extends Refusal {
  constructor(
    readonly paths: string[],
    what = 'changed meanwhile',
  ) {
    super(`${paths.slice(0, 5).join(', ')}${paths.length > 5 ? ' and more' : ''} ${what}`);
  }
}

/** Node has no `openat`, but on Linux an open folder has a name under /proc. Elsewhere the folder is only checked. */
function openFolderOf(path: string): { safePath: string; release(): void } {
  const folder = dirname(path);
  const redirected = (): Conflict => new Conflict([folder], 'was replaced by a link');
  if (process.platform !== 'linux') {
    if (realpathSync(folder) !== folder) throw redirected();
    return { safePath: path, release: () => {} };
  }
  const descriptor = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    const name = `/proc/self/fd/${descriptor}`;
    if (readlinkSync(name) !== folder) throw redirected();
    return { safePath: join(name, basename(path)), release: () => closeSync(descriptor) };
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

/** Calls `use` with a name for `path` that no link swapped in among its folders can redirect. */
export function throughOpenFolder<Result>(path: string, use: (safePath: string) => Result): Result {
  const folder = openFolderOf(path);
  try {
    return use(folder.safePath);
  } finally {
    folder.release();
  }
}

/** Does the same as `throughOpenFolder`, for asynchronous work. */
export async function throughOpenFolderAsync(
  path: string,
  use: (safePath: string) => Promise<void>,
): Promise<void> {
  const folder = openFolderOf(path);
  try {
    await use(folder.safePath);
  } finally {
    folder.release();
  }
}
