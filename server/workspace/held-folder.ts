import { closeSync, constants, openSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../support/errors';

/** A path is no longer what a change set was made from. */
export class Conflict extends Refusal {
  constructor(
    readonly paths: string[],
    what = 'changed meanwhile',
  ) {
    super(`${paths.slice(0, 5).join(', ')}${paths.length > 5 ? ' and more' : ''} ${what}`);
  }
}

/**
 * Calls `use` with a name for `path` that no link swapped in among its folders can redirect. Node has no
 * `openat`, but on Linux an open folder has a name under /proc. Elsewhere the folder is only checked first.
 */
export function throughHeldFolder<Result>(path: string, use: (held: string) => Result): Result {
  const folder = dirname(path);
  const redirected = (): Conflict => new Conflict([folder], 'was replaced by a link');
  if (process.platform !== 'linux') {
    if (realpathSync(folder) !== folder) throw redirected();
    return use(path);
  }
  const descriptor = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    const held = `/proc/self/fd/${descriptor}`;
    if (readlinkSync(held) !== folder) throw redirected();
    return use(join(held, basename(path)));
  } finally {
    closeSync(descriptor);
  }
}
