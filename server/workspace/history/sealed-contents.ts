// Stored content can be damaged by a power cut, by a tool that cleans disks, or through a second name or an open
// descriptor that the old file still has. So each file gets a seal as it is stored, which is checked before use.
// The seal is a hash. Hashing a whole large install would slow every such command, so beyond a budget the seal is
// the file's modification time.
import { lstatSync, type Stats } from 'node:fs';
import { yieldToEventLoop } from '../../support/event-loop';
import { Refusal, unlessMissing } from '../../support/errors';
import { pointsAtPath } from '../files/on-disk';
import type { Change, ChangeSet, Entry, FileEntry } from '../files/change-set';
import { displayPath, hashOf, PERMISSIONS } from '../files/entries';
import { hardLinkStamp } from '../paths/hard-links';
import { readHash } from '../files/hashing';
import { GIT_INDEX } from '../files/same-git-index';
import type { Progress } from '../../support/progress';

const MOST_HASHED = { files: 10_000, bytes: 256 * 1024 * 1024, byProducts: 1000 };
const HASHED_AT_ONCE = 1024 * 1024;

export type Seal = Partial<Pick<FileEntry, 'hash' | 'modified' | 'size'>>;
export type Seals = Map<Entry | null, Seal>;

/** This error means that a stored copy is no longer what was stored. */
export class DamagedCopy extends Refusal {
  constructor(name: string) {
    super(`Airlock's stored copy of ${name} is damaged or gone, so nothing was changed`);
  }
}

const statsOf = (path: string): Stats | undefined => unlessMissing(() => lstatSync(path));

/** Times are compared with a tolerance, because copying a file rounds its time. */
export function isSameTime(one: number | undefined, other: number | undefined): boolean {
  return one !== undefined && other !== undefined && Math.abs(one - other) < 0.01;
}

export interface SealOptions {
  /** These by-products are hashed only if the change set is small. */
  quiet?: Set<string>;
  /** This is set when the file now on disk will be stored as each `before`. */
  replacing?: boolean;
  /** This is set when no agent is waiting, so everything is hashed. */
  thorough?: boolean;
  /** This rises by one for each change. */
  progress?: Progress;
}

/** Makes a seal for each file entry of these changes. The smallest files are hashed first. */
export async function sealsFor(changes: ChangeSet, options: SealOptions): Promise<Seals> {
  const seals: Seals = new Map();
  const wanted: { entry: FileEntry; seal: Seal }[] = [];
  for (const { path, before, after } of changes) {
    await yieldToEventLoop();
    const isWanted =
      options.thorough || changes.length <= MOST_HASHED.byProducts || !options.quiet?.has(path);
    for (const entry of [before, after]) {
      if (entry?.type !== 'file') continue;
      const isReplaced = options.replacing && entry === before;
      const file = isReplaced ? path : 'path' in entry.content ? entry.content.path : undefined;
      const seal: Seal = { hash: undefined, modified: undefined };
      seals.set(entry, seal);
      const stats = file === undefined ? undefined : statsOf(file);
      seal.modified = stats?.mtimeMs ?? entry.modified;
      if (isReplaced && stats && GIT_INDEX.test(path)) {
        seal.size = stats.size;
        wanted.push({ entry: { ...entry, size: stats.size, content: { path } }, seal });
        continue;
      }
      // Bytes in memory are always hashed, because they get a new time when they are stored.
      if ('bytes' in entry.content) seal.hash = await readHash(entry);
      else if (isWanted) wanted.push({ entry, seal });
    }
  }
  const { progress = { done: 0 } } = options;
  const doneAtEnd = progress.done + changes.length;
  let bytes = 0;
  for (const [index, { entry, seal }] of wanted.sort((a, b) => a.entry.size - b.entry.size).entries()) {
    bytes += entry.size;
    if (!options.thorough && (bytes > MOST_HASHED.bytes || index >= 2 * MOST_HASHED.files)) break;
    // A file that its owner may not read can still be replaced.
    seal.hash = await readHash(entry).catch(() => undefined);
    progress.done += changes.length / wanted.length;
  }
  progress.done = doneAtEnd;
  return seals;
}

/**
 * Describes a change's result where Airlock has no copy of it, by pointing at the path itself as it was at `time`.
 */
export function datedEntry({ path, after }: Change, seal: Seal | undefined, time: number): Entry | null {
  if (after?.type !== 'file') return after;
  const stats = seal?.hash ? undefined : statsOf(path);
  const hardLink = stats && stats.nlink > 1 ? hardLinkStamp(stats) : undefined;
  return { ...after, ...seal, content: { path }, asOf: time, hardLink };
}

/** Returns these changes with a seal in each entry. */
export async function withSeals(changes: ChangeSet): Promise<ChangeSet> {
  const seals = await sealsFor(changes, {});
  const side = (entry: Entry | null): Entry | null => entry && { ...entry, ...seals.get(entry) };
  return changes.map(({ path, before, after }) => ({ path, before: side(before), after: side(after) }));
}

/** Checks all that can be checked without reading the file. Some records have only the size. */
function looksIntact({ content, size, hash, modified }: FileEntry): boolean {
  if ('bytes' in content) return true;
  const stats = statsOf(content.path);
  if (!stats?.isFile() || stats.size !== size) return false;
  return hash !== undefined || modified === undefined || isSameTime(modified, stats.mtimeMs);
}

async function isIntact(entry: FileEntry): Promise<boolean> {
  return looksIntact(entry) && (entry.hash === undefined || entry.hash === (await readHash(entry)));
}

/** Returns the entry of a small stored file, or null if the file is large or damaged. */
export function intactCopy(entry: Entry | null): FileEntry | null {
  if (entry?.type !== 'file' || entry.size > HASHED_AT_ONCE || !looksIntact(entry)) return null;
  const { hash, ...unsealed } = entry;
  return hash === undefined || hash === hashOf(unsealed) ? entry : null;
}

/** Throws `DamagedCopy` unless every stored content of these changes is what was stored. */
export async function requireIntact(root: string, changes: ChangeSet): Promise<void> {
  for (const { path, before, after } of changes) {
    await yieldToEventLoop();
    for (const entry of [before, after]) {
      if (entry?.type === 'file' && !pointsAtPath(path, entry) && !(await isIntact(entry)))
        throw new DamagedCopy(displayPath(root, path));
    }
  }
}

/** Finds the hash of content that was not hashed when it landed, from a later change that replaced or restored it. */
async function hashFromLater(entry: FileEntry, later: Change[]): Promise<string | undefined> {
  for (const { path, before, after } of later) {
    for (const other of [before, after]) {
      if (other?.type !== 'file' || other.size !== entry.size || !isSameTime(other.modified, entry.modified))
        continue;
      if (other.hash) return other.hash;
      if (!pointsAtPath(path, other) && looksIntact(other)) return readHash(other);
    }
  }
  return undefined;
}

/**
 * An entry that Airlock has no copy of is true only while its file is untouched. This gives it a new date if the
 * file was touched, or changed and changed back, but has the same content. `later` returns the path's later
 * changes.
 */
export async function redateIfUnchanged(
  path: string,
  entry: Entry | null,
  later: () => Change[],
): Promise<Entry | null> {
  if (entry?.type !== 'file' || !pointsAtPath(path, entry)) return entry;
  const stats = statsOf(path);
  if (!stats?.isFile() || stats.size !== entry.size || Math.floor(stats.ctimeMs) <= (entry.asOf ?? 0))
    return entry;
  const hash = entry.hash ?? (await hashFromLater(entry, later()));
  const isSame = hash && (stats.mode & PERMISSIONS) === entry.mode && hash === (await readHash(entry));
  return isSame ? { ...entry, hash, asOf: Math.floor(stats.ctimeMs) } : { ...entry, hash: undefined };
}
