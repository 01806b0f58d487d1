// Copies the content of a change set into a slot of the store, and converts changes to and from their stored form.
import { linkSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { mapWithYields } from '../../support/event-loop';
import { errorCode } from '../../support/errors';
import { pointsAtPath, stableStamp } from '../files/on-disk';
import type { ChangeSet, Entry, FileEntry } from '../files/change-set';
import { isLarge } from '../files/hashing';
import { createEntry } from '../landing/materialise';

const MOST_COPIED_FOR_MERGING = 64 * 1024 * 1024;

const storedEntrySchema = z
  .discriminatedUnion('type', [
    z.object({
      type: z.literal('file'),
      mode: z.number(),
      size: z.number(),
      content: z.object({ path: z.string() }),
      asOf: z.number().optional(),
      hash: z.string().optional(),
      modified: z.number().optional(),
      hardLink: z.string().optional(),
    }),
    z.object({ type: z.literal('link'), target: z.string() }),
    z.object({ type: z.literal('folder'), mode: z.number() }),
  ])
  .nullable();

export const storedChangesSchema = z.array(
  z.object({ path: z.string(), before: storedEntrySchema, after: storedEntrySchema }),
);

type StoredEntry = z.infer<typeof storedEntrySchema>;
export type StoredChanges = z.infer<typeof storedChangesSchema>;

/** Estimates the room that entries take in the store, with an allowance for each one's part of the record. */
export function sizeOf(entries: (Entry | null)[]): number {
  return entries.reduce((sum, entry) => sum + (entry?.type === 'file' ? entry.size : 0) + 256, 0);
}

/**
 * Copies an entry's content to `to`. With `share`, content that is not the user's own file may be hard-linked
 * instead.
 */
export async function copyEntry(
  path: string,
  entry: Entry | null,
  to: string,
  share: boolean,
): Promise<Entry | null> {
  if (entry?.type !== 'file') return entry;
  // The user's own file may have been saved since its hash was learnt.
  const learnt = pointsAtPath(path, entry) ? { knownHash: undefined, copiedFrom: stableStamp(path) } : {};
  const { asOf, ...copy } = { ...entry, ...learnt, content: { path: to } };
  if (share && 'path' in entry.content && !pointsAtPath(path, entry)) {
    try {
      linkSync(entry.content.path, to);
      return copy;
    } catch {
      // It is on another file system, or on one without links.
    }
  }
  await createEntry(to, { ...entry, mode: 0o600 }, true);
  return copy;
}

/** Dates an entry that points at the user's own file. One that is shelved a second time keeps its first date. */
function withoutCopying(entry: FileEntry): FileEntry {
  return entry.asOf === undefined ? { ...entry, asOf: Date.now(), knownHash: undefined } : entry;
}

/**
 * Picks the user's own files that shelving does not copy. A copy serves only to merge a later save, and copying
 * everything that an `rm -r` names could fill the disk.
 */
export function leftInPlace(changes: ChangeSet): Set<Entry | null> {
  let room = MOST_COPIED_FOR_MERGING;
  const own = changes.filter(({ path, before }) => pointsAtPath(path, before)).map(({ before }) => before);
  return new Set(own.filter((entry) => isLarge(entry) || (room -= sizeOf([entry])) < 0));
}

/** Returns the same changes with their content copied into `folder`, except for the entries that are `inPlace`. */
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

/**
 * Converts changes for a record. Each content is named relative to `slot`, so that the store can be moved. An
 * empty name stands for the changed path itself.
 */
export function toStored(changes: ChangeSet, slot: string): Promise<StoredChanges> {
  function convert(path: string, entry: Entry | null): StoredEntry {
    if (entry?.type !== 'file') return entry;
    const { type, mode, size, content, asOf, hash, modified, hardLink } = entry;
    if (!('path' in content)) throw new Error(`the content of ${path} has not been stored`);
    // `relative` is slow, and nearly all content is inside the slot.
    const isInside = content.path.startsWith(slot + sep);
    const name =
      content.path === path
        ? ''
        : isInside
          ? content.path.slice(slot.length + 1)
          : relative(slot, content.path);
    return { type, mode, size, content: { path: name }, asOf, hash, modified, hardLink };
  }
  return mapWithYields(changes, ({ path, before, after }) => ({
    path,
    before: convert(path, before),
    after: convert(path, after),
  }));
}

/** Makes the content names of freshly read changes absolute. It works in place, since a record can be very large. */
export function fromStored(changes: StoredChanges, slot: string): ChangeSet {
  for (const { path, before, after } of changes) {
    for (const entry of [before, after]) {
      if (entry?.type !== 'file') continue;
      const name = entry.content.path;
      // `resolve` is slow, and is needed only for a name that leads out of the slot.
      const isInside = !name.startsWith('..') && !isAbsolute(name);
      entry.content.path = name === '' ? path : isInside ? slot + sep + name : resolve(slot, name);
    }
  }
  return changes;
}
