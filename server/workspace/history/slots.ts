// The store has a folder, called a slot, for each change set. A slot holds the file contents and a `record.json`.
// The record is written last and removed first, so a slot that has one is complete.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../../support/errors';
import { newId } from '../../support/ids';
import { logError } from '../../support/log';
import type { StoredRecord } from '../../support/stored-record';
import { removeTree } from '../landing/file-trees';

/** A slot's name holds its time and size, so that pruning need not read any record. */
export interface Slot {
  path: string;
  time: number;
  size: number;
}

/** Makes slots whose names sort in the order in which they were made, even within one millisecond. */
export class SlotMaker {
  private lastTime = 0;

  make(parent: string, size: number): string {
    this.lastTime = Math.max(Date.now(), this.lastTime + 1);
    const path = join(parent, `${this.lastTime}-${size}-${newId('set')}`);
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return path;
  }
}

/** Lists the slots in a folder, oldest first. */
export function slotsIn(parent: string): Slot[] {
  return (unlessMissing(() => readdirSync(parent)) ?? []).sort().flatMap((name) => {
    const [, time, size] = /^(\d+)-(\d+)-/.exec(name) ?? [];
    return time ? [{ path: join(parent, name), time: Number(time), size: Number(size) }] : [];
  });
}

export const recordPathOf = (slot: string): string => join(slot, 'record.json');

/** A damaged record is logged and skipped, so that the other slots stay usable. */
export function readSlot<Value extends object>(slot: string, record: StoredRecord<Value>): Value | undefined {
  try {
    return record.read(recordPathOf(slot));
  } catch (error) {
    logError(error);
    return undefined;
  }
}

export async function removeSlot(slot: string): Promise<void> {
  rmSync(recordPathOf(slot), { force: true });
  await removeTree(slot);
}
