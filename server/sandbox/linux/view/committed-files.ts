import { lutimesSync, writeFileSync } from 'node:fs';
import { tryLstat } from '../../files';

/** Writes to `copy` what a command reads in the place of the hidden file at `path`. */
export function writeCommittedFile(copy: string, { path, bytes }: { path: string; bytes: Buffer }): void {
  const real = tryLstat(path);
  writeFileSync(copy, bytes, { mode: real ? real.mode & 0o777 : 0o600 });
  // With a new time for each command, a build would take the file for changed every time.
  if (real) lutimesSync(copy, real.atime, real.mtime);
}
