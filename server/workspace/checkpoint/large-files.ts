// A file that is too large for the checkpoint to copy is held open while a command runs. That costs nothing and leaves
// no mark on the file, and its content can still be read after the command has deleted or replaced it.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { PERMISSIONS } from '../entries';
import { isSamePack, type SeenFile } from './scan';

const MAX_HELD = 64;

/** What a move keeps. An inode's number alone is given out again at once. */
export const identity = ({ inode, size, modified }: SeenFile): string => `${inode} ${size} ${modified}`;

export class LargeFiles {
  private readonly held = new Map<string, number>();

  /** Holds these files in the place of those held so far. */
  hold(files: [path: string, file: SeenFile][]): void {
    const wanted = new Map(files.slice(0, MAX_HELD).map(([path, file]) => [identity(file), path]));
    for (const [key, descriptor] of this.held) {
      if (wanted.delete(key)) continue;
      closeSync(descriptor);
      this.held.delete(key);
    }
    // Windows would keep the command from replacing a file that is open.
    for (const [key, path] of process.platform === 'win32' ? [] : wanted) {
      try {
        this.held.set(key, openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
      } catch {
        // It has gone or cannot be read, and a change to it is reported as one that cannot be put back.
      }
    }
  }

  /** A descriptor of the file as it was seen. Undefined where it is not held, or was written in place since. */
  find(file: SeenFile): number | undefined {
    const descriptor = this.held.get(identity(file));
    if (descriptor === undefined) return undefined;
    const { ino, size, mode, mtimeMs } = fstatSync(descriptor);
    const now = { ...file, inode: ino, size, mode: mode & PERMISSIONS, modified: mtimeMs };
    return identity(now) === identity(file) || isSamePack(file, now) ? descriptor : undefined;
  }
}
