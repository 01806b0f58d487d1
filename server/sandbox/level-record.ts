import { join } from 'node:path';
import * as z from 'zod';
import { type Level, LEVELS } from '../protocol/decision';
import { StoredRecord } from '../support/stored-record';

const levelRecord = new StoredRecord({
  version: 1,
  schema: z.object({ level: z.enum(LEVELS) }),
  onDamage: 'refuse',
});

const recordIn = (state: string): string => join(state, 'level.json');

/** The highest level that this machine has reached, or a lower one that a person has accepted since. */
export function storedLevel(state: string): Level | 'damaged' | undefined {
  try {
    return levelRecord.read(recordIn(state))?.level;
  } catch {
    return 'damaged';
  }
}

/** Returns whether the level was stored. A full disk must not stop the probe, and the next probe tries again. */
export function storeLevel(state: string, level: Level): boolean {
  try {
    levelRecord.write(recordIn(state), { level });
    return true;
  } catch {
    return false;
  }
}
