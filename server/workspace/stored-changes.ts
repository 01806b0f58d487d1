import { chmodSync, linkSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { unlessMissing } from '../support/errors';
import { newId } from '../support/ids';
import { readRecord } from '../support/records';
import { isItself } from './apply-plan';
import type { Change, ChangeSet, Entry } from './change-set';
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

export function removeSlot(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // A deleted tree keeps its modes, and a read-only folder in it cannot be emptied.
    unlock(path);
    rmSync(path, { recursive: true, force: true });
  }
}

function unlock(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) unlock(join(folder, entry.name));
}

/** The entry with its content copied to `to`. With `share`, content that is not the user's own file may be linked. */
export function copyEntry(path: string, entry: Entry | null, to: string, share: boolean): Entry | null {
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
  create(to, { ...entry, mode: 0o600 }, true);
  return copy;
}

/** The same changes, with all their content in `folder`. */
export function copyChanges(changes: ChangeSet, folder: string): ChangeSet {
  return changes.map(({ path, before, after }, index) => ({
    path,
    // A file that somebody has just deleted is no reason to lose the rest.
    before: unlessMissing(() => copyEntry(path, before, join(folder, `${index}.before`), true)) ?? null,
    after: copyEntry(path, after, join(folder, `${index}.after`), true),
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
