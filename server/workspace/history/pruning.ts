// Keeps undo data within its cap. Past the cap on bytes, large change sets give way first: each is trimmed to its
// record and its smallest files, which the Changes view can still revert. Only when none is left to trim do the
// oldest go whole. A trimmed record stays so that undo can say what happened, and not skip to an earlier call.
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { StoredRecord } from '../../support/stored-record';
import { pointsAtPath } from '../files/on-disk';
import type { Change } from '../files/change-set';
import { removeTree } from '../landing/file-trees';
import { hasJournal } from '../landing/journal';
import type { Landed, Landings } from './landings';
import { recordPathOf, type Slot } from './slots';
import { sizeOf } from './stored-changes';

/** Only the presence of this file matters. */
const TRIMMED_RECORD = new StoredRecord({ version: 1, schema: z.object({}), onDamage: 'forget' });
const TRIMMED_FILE = 'trimmed.json';
/** A change set counts as large if it takes more than this share of the cap. */
const SMALL_SHARE = 1 / 1024;
/** Small shelved change sets may fill up to this multiple of the cap, so that large ones cannot shut them out. */
const RESERVE = 1.25;

export interface Cap {
  bytes: number;
  sets: number;
  age: number;
}

export function wasTrimmed(slot: string): boolean {
  return existsSync(join(slot, TRIMMED_FILE));
}

/** A shelved change set is never removed to make room for another, because a person may not have seen it yet. */
export function hasRoomToShelve(shelved: Slot[], size: number, cap: Cap): boolean {
  const most = size > cap.bytes * SMALL_SHARE ? cap.bytes : cap.bytes * RESERVE;
  return shelved.length < cap.sets && shelved.reduce((sum, slot) => sum + slot.size, size) <= most;
}

function storedFiles({ path, before, after }: Change): { file: string; size: number }[] {
  return [before, after].flatMap((entry) =>
    entry?.type === 'file' && 'path' in entry.content && !pointsAtPath(path, entry)
      ? [{ file: entry.content.path, size: sizeOf([entry]) }]
      : [],
  );
}

async function removeAllBut(folder: string, spared: Set<string>): Promise<void> {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    if (!spared.has(path)) await removeTree(path);
    else if (lstatSync(path).isDirectory()) await removeAllBut(path, spared);
  }
}

async function trim(slot: string, landed: Landed | undefined, room: number): Promise<void> {
  const spared = new Set([slot, recordPathOf(slot), join(slot, TRIMMED_FILE)]);
  const files = (landed?.changes ?? []).map(storedFiles);
  const weigh = (some: { size: number }[]): number => some.reduce((sum, { size }) => sum + size, 0);
  for (const sides of files.sort((a, b) => weigh(a) - weigh(b))) {
    if ((room -= weigh(sides)) < 0) break;
    for (const { file } of sides)
      for (let name = file; !spared.has(name) && name !== dirname(name); name = dirname(name))
        spared.add(name);
  }
  // The mark is written first, so that an undo never mistakes what is left for the whole call.
  TRIMMED_RECORD.write(join(slot, TRIMMED_FILE), {});
  await removeAllBut(slot, spared);
}

/** The newest change set always stays whole, whatever its size. */
export async function pruneLandings(landings: Landings, cap: Cap): Promise<void> {
  const small = cap.bytes * SMALL_SHARE;
  const slots: Slot[] = [];
  // An open journal may be the only record of where a file's old content is.
  const closed = landings.slots().filter(({ path }) => !hasJournal(path));
  for (const [newer, slot] of closed.sort((a, b) => b.time - a.time).entries()) {
    if (newer >= cap.sets || slot.time < Date.now() - cap.age) await landings.remove(slot.path);
    else slots.unshift(slot.size > small && wasTrimmed(slot.path) ? { ...slot, size: small } : slot);
  }
  let excess = slots.reduce((sum, { size }) => sum + size, -cap.bytes);
  const newest = slots.pop();
  if (!newest || excess <= 0) return;

  // Undone calls are trimmed first. Their old content is no longer needed, because a redo stores it again.
  const undone = new Set([...slots, newest].flatMap(({ path }) => landings.at(path)?.undoes ?? []));
  const rank = ({ path }: Slot): number => (undone.has(basename(path)) ? 0 : 1);
  for (const slot of slots.filter(({ size }) => size > small).sort((a, b) => rank(a) - rank(b))) {
    if (excess <= 0) return;
    await trim(slot.path, landings.at(slot.path), small);
    excess -= slot.size - small;
    slot.size = small;
  }
  excess -= Math.max(0, newest.size - small);
  for (const slot of slots) {
    if (excess <= 0) return;
    await landings.remove(slot.path);
    excess -= slot.size;
  }
}
