// A file that is too large for the checkpoint to copy is held open while a command runs. That costs nothing and leaves
// no mark on the file, and its content can still be read after the command has deleted or replaced it.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { PERMISSIONS } from '../files/entries';
import { isSamePack, type ScannedFile } from './scan';

const MAX_HELD = 64;

/** Identifies a file across a move. The inode's number alone is not enough, because it is reused at once. */
export const identityOf = ({ inode, size, modified }: ScannedFile): string => `${inode} ${size} ${modified}`;

export class LargeFiles {
  private readonly descriptors = new Map<string, number>();

  /** Holds these files open, and closes those that were held before and are not among them. */
  holdOpen(files: [path: string, file: ScannedFile][]): void {
    const wanted = new Map(files.slice(0, MAX_HELD).map(([path, file]) => [identityOf(file), path]));
    for (const [key, descriptor] of this.descriptors) {
      if (wanted.delete(key)) continue;
      closeSync(descriptor);
      this.descriptors.delete(key);
    }
    // On Windows, an open file would stop the command from replacing it.
    for (const [key, path] of process.platform === 'win32' ? [] : wanted) {
      try {
        this.descriptors.set(
          key,
          openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
        );
      } catch {
        // It has gone or cannot be read, and a change to it is reported as one that cannot be put back.
      }
    }
  }

  /** Returns a descriptor of the file as it was scanned, or undefined if it is not open or was overwritten since. */
  find(file: ScannedFile): number | undefined {
    const descriptor = this.descriptors.get(identityOf(file));
    if (descriptor === undefined) return undefined;
    const { ino, size, mode, mtimeMs } = fstatSync(descriptor);
    const now = { ...file, inode: ino, size, mode: mode & PERMISSIONS, modified: mtimeMs };
    return identityOf(now) === identityOf(file) || isSamePack(file, now) ? descriptor : undefined;
  }
}
