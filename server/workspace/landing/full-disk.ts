// A landing writes to two disks, the workspace's and that of Airlock's state. The system's own error names neither.
import { statfsSync, statSync } from 'node:fs';
import { errorCode, Refusal } from '../../support/errors';
import type { ChangeSet } from '../files/change-set';

function freeBytes(folder: string): number {
  const { bavail, bsize, blocks } = statfsSync(folder);
  // Some network and FUSE file systems report no size at all.
  return blocks === 0 ? Infinity : bavail * bsize;
}

export class DiskFull extends Refusal {
  constructor(folder: string, why: string) {
    super(`the disk is full (ENOSPC) at ${folder}, ${why}. The user must make room there`);
  }
}

const FOR_UNDO = 'where Airlock keeps what a change replaces, so that it can be undone';

/** Refuses before anything is touched, where the old content would have to be copied to a disk that cannot hold it. */
export function requireRoomForUndo(store: string, workspace: string, changes: ChangeSet): void {
  if (statSync(store).dev === statSync(workspace).dev) return;
  const needed = changes.reduce((sum, { before }) => sum + (before?.type === 'file' ? before.size : 0), 0);
  if (needed > freeBytes(store)) throw new DiskFull(store, FOR_UNDO);
}

/** Adds the disk's name to an error about a full disk. Call it before cleaning up, which would make room again. */
export function nameFullDisk(error: unknown, store: string, workspace?: string): unknown {
  if (errorCode(error) !== 'ENOSPC' && errorCode(error) !== 'EDQUOT') return error;
  const { dest, path } = error as { dest?: string; path?: string };
  // A failed copy deletes what it wrote but names its path. A failed write names no path, but leaves its disk full.
  const isStore =
    (dest ?? path)?.startsWith(store) ?? (!workspace || freeBytes(store) < freeBytes(workspace));
  return workspace && !isStore ? new DiskFull(workspace, 'the workspace') : new DiskFull(store, FOR_UNDO);
}
