import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { describeError, Refusal, unlessMissing } from './errors';

/** Reads a JSON file that Airlock stored, or gives undefined where there is none. */
export function readRecord<T extends object>(path: string, format: number): T | undefined {
  const text = unlessMissing(() => readFileSync(path, 'utf8'));
  if (text === undefined) return undefined;
  let record: T & { format: unknown };
  try {
    record = JSON.parse(text) as T & { format: unknown };
  } catch (error) {
    throw new Refusal(`${path} is damaged: ${describeError(error)}`);
  }
  if (record.format !== format) {
    throw new Refusal(
      `${path} has format ${String(record.format)}, which this version of Airlock cannot read`,
    );
  }
  return record;
}

/** Replaces a JSON file whole or not at all, private to the user. */
export function writeRecord(path: string, format: number, record: object): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, JSON.stringify({ ...record, format }), { mode: 0o600 });
}
