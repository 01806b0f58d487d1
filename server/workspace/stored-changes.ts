import { linkSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { mapBreathing } from '../support/breathe';
import { errorCode, unlessMissing } from '../support/errors';
import { newId } from '../support/ids';
import { readRecord } from '../support/records';
import { isItself } from './apply-plan';
import type { Change, ChangeSet, Entry } from './change-set';
import { removeTree } from './file-trees';
import { create } from './materialise';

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
  // The record goes first, so that nobody finds one whose content is half gone. A journal without its record
  // would be rolled back, so that goes before it.
  for (const name of ['journal.json', 'record.json']) rmSync(join(path, name), { force: true });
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
  const { asOf, ...copy } = { ...entry, content: { path: to } };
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

/** The same changes, with all their content in `folder`. */
export function copyChanges(changes: ChangeSet, folder: string): Promise<ChangeSet> {
  // A file that somebody has just deleted is no reason to lose the rest.
  const unlessDeleted = (error: unknown): null => {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return null;
    throw error;
  };
  return mapBreathing(changes, async ({ path, before, after }, index) => ({
    path,
    before: await copyEntry(path, before, join(folder, `${index}.before`), true).catch(unlessDeleted),
    after: await copyEntry(path, after, join(folder, `${index}.after`), true),
  }));
}

function relocate(changes: ChangeSet, move: (content: string, path: string) => string): ChangeSet {
  const side = ({ path }: Change, entry: Entry | null): Entry | null =>
    entry?.type === 'file' && 'path' in entry.content
      ? { ...entry, content: { path: move(entry.content.path, path) } }
      : entry;
  return changes.map((change) => ({
    path: change.path,
    before: side(change, change.before),
    after: side(change, change.after),
  }));
}

/** For JSON. Content is named from `folder`, so that the store can be moved; an empty name is the path itself. */
export function toStored(changes: ChangeSet, folder: string): ChangeSet {
  return relocate(changes, (content, path) => (content === path ? '' : relative(folder, content)));
}

export function fromStored(changes: ChangeSet, folder: string): ChangeSet {
  return relocate(changes, (content, path) => (content === '' ? path : resolve(folder, content)));
}
