// Much of Airlock compares files by `hashOf`, which blocks the daemon while it reads. Where a file may be large, or
// there may be thousands, these functions compute the hashes first without blocking, and `hashOf` then answers at
// once.
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { yieldToEventLoop } from '../../support/event-loop';
import { errorCode } from '../../support/errors';
import type { ChangeSet, Entry, FileEntry } from './change-set';
import { hashOf, notAFile } from './entries';

const PIECE_BYTES = 1024 * 1024;

export function isLarge(entry: Entry | null): boolean {
  return entry?.type === 'file' && entry.size > PIECE_BYTES;
}

/** Hashes the entry's content as it is now, ignoring any cached hash. */
export async function readHash(entry: FileEntry): Promise<string> {
  await yieldToEventLoop();
  if (!isLarge(entry) || 'bytes' in entry.content) return hashOf({ ...entry, knownHash: undefined });
  const { path } = entry.content;
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!(await file.stat()).isFile()) throw notAFile(path);
    const hash = createHash('sha256');
    const piece = Buffer.allocUnsafe(PIECE_BYTES);
    for (let length; (length = (await file.read(piece)).bytesRead) > 0;)
      hash.update(piece.subarray(0, length));
    return hash.digest('hex');
  } finally {
    await file.close();
  }
}

/** Caches a file's hash in its entry. A missing file is ignored here, because the later comparison reports it. */
export async function cacheHash(entry: Entry | null): Promise<void> {
  if (entry?.type !== 'file' || entry.knownHash) return;
  try {
    entry.knownHash = await readHash(entry);
  } catch (error) {
    if (!['ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
  }
}

/** Hashes each deleted and written file whose size matches one of the other kind, since only those can be renames. */
export async function cacheHashesOfMoves(changes: ChangeSet): Promise<void> {
  const deleted = changes.flatMap(({ before, after }) => (before?.type === 'file' && !after ? [before] : []));
  if (deleted.length === 0) return;
  const written = changes.flatMap(({ after }) => (after?.type === 'file' ? [after] : []));
  for (const [files, others] of [
    [deleted, written],
    [written, deleted],
  ] as const) {
    const sizes = new Set(others.map(({ size }) => size));
    for (const file of files) if (sizes.has(file.size)) await cacheHash(file);
  }
}

/**
 * Hashes what a review needs: large files, which it shows by hash, files that were not copied, and possible
 * renames.
 */
export async function cacheHashesForReview(changes: ChangeSet): Promise<void> {
  for (const { before, after } of changes) {
    for (const entry of [before, after]) {
      if (entry?.type !== 'file') continue;
      entry.knownHash ??= entry.hash;
      if (isLarge(entry) || entry.asOf !== undefined) await cacheHash(entry);
      if (entry.asOf !== undefined) entry.hash = entry.knownHash;
    }
  }
  await cacheHashesOfMoves(changes);
}
