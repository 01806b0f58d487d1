import { join } from 'node:path';
import { type Level, LEVELS } from '../protocol/decision';
import { readRecord, writeRecord } from '../support/records';

const FORMAT = 1;

const recordIn = (state: string): string => join(state, 'level.json');

/** The level that this machine has reached, or that a person accepted since. */
export function storedLevel(state: string): Level | 'damaged' | undefined {
  try {
    const record = readRecord<{ level: unknown }>(recordIn(state), FORMAT);
    return record && (LEVELS.find((level) => level === record.level) ?? 'damaged');
  } catch {
    return 'damaged';
  }
}

/** Returns whether it could. A full disk must not stop the probe, and the next one tries again. */
export function storeLevel(state: string, level: Level): boolean {
  try {
    writeRecord(recordIn(state), FORMAT, { level });
    return true;
  } catch {
    return false;
  }
}
