// A stored content can be spoilt: by a power cut, by a tool that cleans disks, or through a second name or an open
// descriptor that the old file still has. So each one is sealed as it is stored, and checked before it is used. The
// seal is a hash. Hashing all of a large install would slow every such command, so past a budget it is the file's time.
import { lstatSync, type Stats } from 'node:fs';
import { yieldToEventLoop } from '../../support/event-loop';
import { Refusal, unlessMissing } from '../../support/errors';
import { isItself } from '../landing/apply-plan';
import type { Change, ChangeSet, Entry, FileEntry } from '../change-set';
import { displayPath, hashOf, PERMISSIONS } from '../entries';
import { hardLinkStamp } from '../paths/hard-links';
import { readHash } from '../hashing';

const MOST_HASHED = { files: 10_000, bytes: 256 * 1024 * 1024, byProducts: 1000 };
const HASHED_AT_ONCE = 1024 * 1024;
/** What is replaced may be a refresh of the index that the change was made from, with other bytes. */
export const GIT_INDEX = /\.git[\\/](.*[\\/])?index$/;

export type Seal = Partial<Pick<FileEntry, 'hash' | 'modified' | 'size'>>;
export type Seals = Map<Entry | null, Seal>;

/** A stored content is no longer what was stored. */
export class Damaged extends Refusal {
  constructor(name: string) {
    super(`Airlock's stored copy of ${name} is damaged or gone, so nothing was changed`);
  }
}

const statsOf = (path: string): Stats | undefined => unlessMissing(() => lstatSync(path));

/** Copying a file keeps its time only to within a rounding. */
export function isSameTime(one: number | undefined, other: number | undefined): boolean {
  return one !== undefined && other !== undefined && Math.abs(one - other) < 0.01;
}

export interface SealOptions {
  /** By-products, which are hashed only where there are few. */
  quiet?: Set<string>;
  /** Set where it is the file on disk that will be stored as each `before`. */
  replacing?: boolean;
  /** Set where no agent waits, and so there is no budget. */
  thorough?: boolean;
}

/** A seal for each file entry of these changes. The smallest are hashed first. */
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
      // Bytes in memory get a new time as they are stored.
      if ('bytes' in entry.content) seal.hash = await readHash(entry);
      else if (isWanted) wanted.push({ entry, seal });
    }
  }
  let bytes = 0;
  for (const [index, { entry, seal }] of wanted.sort((a, b) => a.entry.size - b.entry.size).entries()) {
    bytes += entry.size;
    if (!options.thorough && (bytes > MOST_HASHED.bytes || index >= 2 * MOST_HASHED.files)) break;
    // A file that its owner may not read can still be replaced.
    seal.hash = await readHash(entry).catch(() => undefined);
  }
  return seals;
}

/** What a change left, where Airlock keeps no copy of that: the path itself, as it was at `time`. */
export function datedEntry({ path, after }: Change, seal: Seal | undefined, time: number): Entry | null {
  if (after?.type !== 'file') return after;
  const stats = seal?.hash ? undefined : statsOf(path);
  const hardLink = stats && stats.nlink > 1 ? hardLinkStamp(stats) : undefined;
  return { ...after, ...seal, content: { path }, asOf: time, hardLink };
}

/** These changes, each entry with its seal. */
export async function sealed(changes: ChangeSet): Promise<ChangeSet> {
  const seals = await sealsFor(changes, {});
  const side = (entry: Entry | null): Entry | null => entry && { ...entry, ...seals.get(entry) };
  return changes.map(({ path, before, after }) => ({ path, before: side(before), after: side(after) }));
}

/** All that can be told without reading it. Records of earlier versions have only the size. */
function looksIntact({ content, size, hash, modified }: FileEntry): boolean {
  if ('bytes' in content) return true;
  const stats = statsOf(content.path);
  if (!stats?.isFile() || stats.size !== size) return false;
  return hash !== undefined || modified === undefined || isSameTime(modified, stats.mtimeMs);
}

export async function isIntact(entry: FileEntry): Promise<boolean> {
  return looksIntact(entry) && (entry.hash === undefined || entry.hash === (await readHash(entry)));
}

/** A small stored file, or null where it is large or damaged. */
export function intactCopy(entry: Entry | null): FileEntry | null {
  if (entry?.type !== 'file' || entry.size > HASHED_AT_ONCE || !looksIntact(entry)) return null;
  const { hash, ...unsealed } = entry;
  return hash === undefined || hash === hashOf(unsealed) ? entry : null;
}

/** Throws `Damaged` unless every stored content of these changes is what was stored. */
export async function requireIntact(root: string, changes: ChangeSet): Promise<void> {
  for (const { path, before, after } of changes) {
    await yieldToEventLoop();
    for (const entry of [before, after]) {
      if (entry?.type === 'file' && !isItself(path, entry) && !(await isIntact(entry)))
        throw new Damaged(displayPath(root, path));
    }
  }
}

/** The hash of a content that was not hashed as it landed, from a later change that replaced or restored it. */
async function hashFromLater(entry: FileEntry, later: Change[]): Promise<string | undefined> {
  for (const { path, before, after } of later) {
    for (const other of [before, after]) {
      if (other?.type !== 'file' || other.size !== entry.size || !isSameTime(other.modified, entry.modified))
        continue;
      if (other.hash) return other.hash;
      if (!isItself(path, other) && looksIntact(other)) return readHash(other);
    }
  }
  return undefined;
}

/**
 * An entry of which Airlock has no copy holds only while its file is untouched. This dates it anew where the file
 * was touched, or changed and changed back, but has the same content. `later` gives that path's later changes.
 */
export async function redated(
  path: string,
  entry: Entry | null,
  later: () => Change[],
): Promise<Entry | null> {
  if (entry?.type !== 'file' || !isItself(path, entry)) return entry;
  const stats = statsOf(path);
  if (!stats?.isFile() || stats.size !== entry.size || Math.floor(stats.ctimeMs) <= (entry.asOf ?? 0))
    return entry;
  const hash = entry.hash ?? (await hashFromLater(entry, later()));
  const isSame = hash && (stats.mode & PERMISSIONS) === entry.mode && hash === (await readHash(entry));
  return isSame ? { ...entry, hash, asOf: Math.floor(stats.ctimeMs) } : { ...entry, hash: undefined };
}
