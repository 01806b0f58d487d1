import { linkSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { mapWithYields } from '../../support/event-loop';
import { errorCode, unlessMissing } from '../../support/errors';
import { newId } from '../../support/ids';
import { readRecord } from '../../support/records';
import { isItself, settledStamp } from '../landing/apply-plan';
import type { Change, ChangeSet, Entry, FileEntry } from '../change-set';
import { removeTree } from '../landing/file-trees';
import { isLarge } from '../hashing';
import { create } from '../landing/materialise';

const MOST_COPIED_FOR_MERGING = 64 * 1024 * 1024;

/** A folder of the store. Its name holds its time and size, so that pruning reads nothing else. */
export interface Slot {
  path: string;
  time: number;
  size: number;
}

export function sizeOf(entries: (Entry | null)[]): number {
  return entries.reduce((sum, entry) => sum + (entry?.type === 'file' ? entry.size : 0) + 256, 0);
}

let lastTime = 0;

export function makeSlot(parent: string, size: number): string {
  // Names give the order in which change sets landed, even within a millisecond.
  lastTime = Math.max(Date.now(), lastTime + 1);
  const path = join(parent, `${lastTime}-${size}-${newId('set')}`);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** Oldest first. */
export function slotsIn(parent: string): Slot[] {
  return (unlessMissing(() => readdirSync(parent)) ?? []).sort().flatMap((name) => {
    const [, time, size] = /^(\d+)-(\d+)-/.exec(name) ?? [];
    return time ? [{ path: join(parent, name), time: Number(time), size: Number(size) }] : [];
  });
}

/** A slot's record. One that is damaged is logged and passed over, so that it does not take the rest with it. */
export function readSlot<Stored extends object>(slot: string, format: number): Stored | undefined {
  try {
    return readRecord<Stored>(join(slot, 'record.json'), format);
  } catch (error) {
    console.error(error);
    return undefined;
  }
}

export async function removeSlot(path: string): Promise<void> {
  // The record goes first, so that nobody finds one whose content is half gone.
  rmSync(join(path, 'record.json'), { force: true });
  await removeTree(path);
}

/** The entry with its content copied to `to`. With `share`, content that is not the user's own file may be linked. */
export async function copyEntry(
  path: string,
  entry: Entry | null,
  to: string,
  share: boolean,
): Promise<Entry | null> {
  if (entry?.type !== 'file') return entry;
  // The user's own file may have been saved since its hash was learnt.
  const learnt = isItself(path, entry) ? { knownHash: undefined, copiedFrom: settledStamp(path) } : {};
  const { asOf, ...copy } = { ...entry, ...learnt, content: { path: to } };
  if (share && 'path' in entry.content && !isItself(path, entry)) {
    try {
      linkSync(entry.content.path, to);
      return copy;
    } catch {
      // It is on another file system, or on one without links.
    }
  }
  await create(to, { ...entry, mode: 0o600 }, true);
  return copy;
}

/** The file in its place. One that is held a second time stays what it was the first time. */
function withoutCopying(entry: FileEntry): FileEntry {
  return entry.asOf === undefined ? { ...entry, asOf: Date.now(), knownHash: undefined } : entry;
}

/**
 * The user's own files that holding a change set leaves where they are. A copy serves only to merge a later save,
 * and one of all that `rm -r` names could fill the disk.
 */
export function leftInPlace(changes: ChangeSet): Set<Entry | null> {
  let room = MOST_COPIED_FOR_MERGING;
  const own = changes.filter(({ path, before }) => isItself(path, before)).map(({ before }) => before);
  return new Set(own.filter((entry) => isLarge(entry) || (room -= sizeOf([entry])) < 0));
}

/** The same changes, with their content in `folder`, but for the entries that are `inPlace`. */
export function copyChanges(
  changes: ChangeSet,
  folder: string,
  inPlace: Set<Entry | null>,
): Promise<ChangeSet> {
  // A file that somebody has just deleted is no reason to lose the rest.
  const unlessDeleted = (error: unknown): null => {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return null;
    throw error;
  };
  return mapWithYields(changes, async ({ path, before, after }, index) => {
    return {
      path,
      before:
        before?.type === 'file' && inPlace.has(before)
          ? withoutCopying(before)
          : await copyEntry(path, before, join(folder, `${index}.before`), true).catch(unlessDeleted),
      after: await copyEntry(path, after, join(folder, `${index}.after`), true),
    };
  });
}

function relocate(changes: ChangeSet, move: (content: string, path: string) => string): ChangeSet {
  const side = ({ path }: Change, entry: Entry | null): Entry | null =>
    entry?.type === 'file' && 'path' in entry.content
      ? {
          ...entry,
          knownHash: undefined,
          copiedFrom: undefined,
          content: { path: move(entry.content.path, path) },
        }
      : entry;
  return changes.map((change) => ({
    path: change.path,
    before: side(change, change.before),
    after: side(change, change.after),
  }));
}

/** For JSON. Content is named from `folder`, so that the store can be moved; an empty name is the path itself. */
export function toStored(changes: ChangeSet, folder: string): ChangeSet {
  // `relative` is slow, and nearly all content is in the folder.
  const inner = (content: string): string =>
    content.startsWith(folder + sep) ? content.slice(folder.length + 1) : relative(folder, content);
  return relocate(changes, (content, path) => (content === path ? '' : inner(content)));
}

export function fromStored(changes: ChangeSet, folder: string): ChangeSet {
  return relocate(changes, (content, path) => (content === '' ? path : resolve(folder, content)));
}
