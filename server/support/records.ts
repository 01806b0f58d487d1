import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { Refusal, unlessMissing } from './errors';
import { DamagedRecord } from './stored-record';

export { DamagedRecord };

/** Reads a JSON file that Airlock stored, or gives undefined where there is none. */
export function readRecord<T extends object>(path: string, format: number): T | undefined {
  const text = unlessMissing(() => readFileSync(path, 'utf8'));
  if (text === undefined) return undefined;
  let record: (T & { format?: unknown }) | null;
  try {
    record = JSON.parse(text) as typeof record;
  } catch {
    throw new DamagedRecord(path, text === '' ? 'it is empty' : 'it is not JSON');
  }
  if (typeof record?.format !== 'number') throw new DamagedRecord(path, 'it names no format');
  if (record.format !== format) {
    throw new Refusal(
      `${path} has format ${record.format}, which this version of Airlock cannot read. Upgrade Airlock, or delete that file`,
    );
  }
  return record;
}

/** Replaces a JSON file whole or not at all, private to the user. */
export function writeRecord(path: string, format: number, record: object): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, JSON.stringify({ ...record, format }), { mode: 0o600 });
}
