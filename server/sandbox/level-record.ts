import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Level, LEVELS } from '../protocol/decision';
import { readRecord, writeRecord } from '../support/records';

const FORMAT = 1;

/** Before Airlock has a state folder, `check` and the lints probe in the temporary one, where nothing is kept. */
const recordIn = (state: string): string | null => (state === tmpdir() ? null : join(state, 'level.json'));

/** The level that this machine has reached, or that a person accepted since. */
export function storedLevel(state: string): Level | 'damaged' | undefined {
  const path = recordIn(state);
  try {
    const record = path === null ? undefined : readRecord<{ level: unknown }>(path, FORMAT);
    return record && (LEVELS.find((level) => level === record.level) ?? 'damaged');
  } catch {
    return 'damaged';
  }
}

/** Returns whether it could. A full disk must not stop the probe, and the next one tries again. */
export function storeLevel(state: string, level: Level): boolean {
  const path = recordIn(state);
  try {
    if (path !== null) writeRecord(path, FORMAT, { level });
    return true;
  } catch {
    return false;
  }
}
