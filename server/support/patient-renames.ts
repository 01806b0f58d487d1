// Windows refuses to rename a file while a virus scanner or an indexer has it open, which they do for a moment after
// each write. Libraries rename files too, so Node's own function is replaced, and not each call of it.
import fs from 'node:fs';
import { errorCode } from './errors';

const PATIENCE_MS = 2000;
const BLOCKED = ['EPERM', 'EACCES', 'EBUSY'];

/** Gives a `rename` that tries again while a file is held open, and then fails with the last error. */
export function patient(rename: typeof fs.renameSync, patience = PATIENCE_MS): typeof fs.renameSync {
  return (from, to) => {
    for (let waited = 0, pause = 5; ; waited += pause, pause = Math.min(2 * pause, 100)) {
      try {
        return rename(from, to);
      } catch (error) {
        if (waited >= patience || !BLOCKED.includes(errorCode(error) ?? '')) throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
      }
    }
  };
}

/** Call it only in a process of Airlock's own, and never in the editor's. */
export function makeRenamesPatient(): void {
  if (process.platform === 'win32') fs.renameSync = patient(fs.renameSync);
}
