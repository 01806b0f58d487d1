// Compares entries with what is on disk. An entry either has a copy of its content, or points at the changed path
// itself. The second kind costs nothing to make, but is true only while that file is unchanged since a known time.
import { lstatSync, readlinkSync } from 'node:fs';
import { unlessMissing } from '../../support/errors';
import type { Entry } from './change-set';
import { hashOf, PERMISSIONS, sameEntry } from './entries';
import { hardLinkStamp } from '../paths/hard-links';
import { isSameIndex } from './same-git-index';
import { isLarge, cacheHash, readHash } from './hashing';

/** Describes what is at a path now, without reading its content. */
export function entryOnDisk(path: string): Entry | null {
  const stats = unlessMissing(() => lstatSync(path));
  if (!stats) return null;
  const mode = stats.mode & PERMISSIONS;
  if (stats.isDirectory()) return { type: 'folder', mode };
  if (stats.isSymbolicLink()) return { type: 'link', target: readlinkSync(path) };
  // A FIFO or a device gets a size that no file has, and so is never opened for a comparison.
  return { type: 'file', mode, size: stats.isFile() ? stats.size : -1, content: { path } };
}

/** Whether the entry's content is the file at `path` itself, and not a copy. */
export function pointsAtPath(path: string, entry: Entry | null): boolean {
  return entry?.type === 'file' && 'path' in entry.content && entry.content.path === path;
}

/**
 * Returns a value that differs after any change to the file, or undefined for a file so new that a change might
 * leave the same time.
 */
export function stableStamp(path: string): string | undefined {
  const stats = unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
  if (!stats) return undefined;
  const clockStep = stats.ctimeMs % 1000 === 0 ? 2000 : 50;
  return Date.now() - stats.ctimeMs > clockStep
    ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.ctimeMs}`
    : undefined;
}

/** Whether `entry` is what is at `path`. If it points at the path itself and has no date, `since` is its date. */
export function isOnDisk(path: string, entry: Entry | null, since = 0): boolean {
  if (entry?.type === 'file' && pointsAtPath(path, entry)) {
    const stats = unlessMissing(() => lstatSync(path));
    if (!stats?.isFile() || stats.size !== entry.size) return false;
    if (entry.hardLink === hardLinkStamp(stats)) return true;
    return (
      Math.floor(stats.ctimeMs) <= (entry.asOf ?? since) ||
      (!!entry.hash && entry.hash === hashOf({ ...entry, knownHash: undefined }))
    );
  }
  if (entry?.type === 'file' && entry.copiedFrom && entry.copiedFrom === stableStamp(path)) return true;
  const disk = entryOnDisk(path);
  if (entry?.type === 'folder') return disk?.type === 'folder';
  return sameEntry(disk, entry) || isSameIndex(path, disk, entry);
}

/** Does the same as `isOnDisk`, but does not block the daemon while it reads a large file. */
export async function checkOnDisk(path: string, entry: Entry | null, since = 0): Promise<boolean> {
  const disk = isLarge(entry) ? entryOnDisk(path) : null;
  if (entry?.type !== 'file' || disk?.type !== 'file' || disk.size !== entry.size)
    return isOnDisk(path, entry, since);
  if (pointsAtPath(path, entry)) {
    if (isOnDisk(path, { ...entry, hash: undefined }, since)) return true;
    return !!entry.hash && entry.hash === (await readHash(disk));
  }
  await cacheHash(entry);
  return (
    (disk.mode === entry.mode && hashOf(entry) === (await readHash(disk))) || isSameIndex(path, disk, entry)
  );
}
