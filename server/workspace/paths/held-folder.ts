import { closeSync, constants, openSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../support/errors';

/** A path is no longer what a change set was made from. */
export class Conflict extends Refusal {
  constructor(
    readonly paths: string[],
    what = 'changed meanwhile',
  ) {
    super(`${paths.slice(0, 5).join(', ')}${paths.length > 5 ? ' and more' : ''} ${what}`);
  }
}

/** Node has no `openat`, but on Linux an open folder has a name under /proc. Elsewhere the folder is only checked. */
function holdFolderOf(path: string): { held: string; release(): void } {
  const folder = dirname(path);
  const redirected = (): Conflict => new Conflict([folder], 'was replaced by a link');
  if (process.platform !== 'linux') {
    if (realpathSync(folder) !== folder) throw redirected();
    return { held: path, release: () => {} };
  }
  const descriptor = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    const name = `/proc/self/fd/${descriptor}`;
    if (readlinkSync(name) !== folder) throw redirected();
    return { held: join(name, basename(path)), release: () => closeSync(descriptor) };
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

/** Calls `use` with a name for `path` that no link swapped in among its folders can redirect. */
export function throughHeldFolder<Result>(path: string, use: (held: string) => Result): Result {
  const folder = holdFolderOf(path);
  try {
    return use(folder.held);
  } finally {
    folder.release();
  }
}

/** As `throughHeldFolder`, for work that pauses. */
export async function whileFolderIsHeld(path: string, use: (held: string) => Promise<void>): Promise<void> {
  const folder = holdFolderOf(path);
  try {
    await use(folder.held);
  } finally {
    folder.release();
  }
}
