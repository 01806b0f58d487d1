// Every JSON file that Airlock stores is declared once, as a StoredRecord beside the code that owns it.
// The declaration gives the file's shape, its format version, and what a damaged file means.
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { ZodType } from 'zod';
import { Refusal, unlessMissing } from './errors';

/** A record that no version of Airlock could read, as after a power cut. */
export class DamagedRecord extends Refusal {
  constructor(path: string, why: string) {
    super(`${path} is damaged (${why}). Delete it, and try again`);
  }
}

interface Declaration<Value> {
  /** The format version, which is stored in the file as `format`. */
  version: number;
  schema: ZodType<Value>;
  /**
   * `refuse` throws a DamagedRecord, and is right where the record restricts an agent or holds someone's work.
   * `forget` reads the file as missing, and is right where that is the safe answer or the record can be made again.
   */
  onDamage: 'refuse' | 'forget';
}

export class StoredRecord<Value extends object> {
  constructor(private readonly declaration: Declaration<Value>) {}

  /** Gives undefined where there is no file. A file of another format version is never taken for a damaged one. */
  read(path: string): Value | undefined {
    const text = unlessMissing(() => readFileSync(path, 'utf8'));
    if (text === undefined) return undefined;
    try {
      return this.parse(path, text);
    } catch (error) {
      if (error instanceof DamagedRecord && this.declaration.onDamage === 'forget') return undefined;
      throw error;
    }
  }

  /** Replaces the file whole or not at all, private to the user. */
  write(path: string, value: Value): void {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const text = JSON.stringify({ ...value, format: this.declaration.version });
    writeFileAtomic.sync(path, text, { mode: 0o600 });
  }

  private parse(path: string, text: string): Value {
    let stored: { format?: unknown } | null;
    try {
      stored = JSON.parse(text) as typeof stored;
    } catch {
      throw new DamagedRecord(path, text === '' ? 'it is empty' : 'it is not JSON');
    }
    const { format, ...fields } = stored ?? {};
    if (typeof format !== 'number') throw new DamagedRecord(path, 'it names no format');
    if (format !== this.declaration.version) {
      throw new Refusal(
        `${path} has format ${format}, which this version of Airlock cannot read. Upgrade Airlock, or delete that file`,
      );
    }
    const checked = this.declaration.schema.safeParse(fields);
    if (checked.success) return checked.data;
    const field = checked.error.issues[0]?.path.join('.') ?? '';
    throw new DamagedRecord(path, `its field "${field}" is missing or wrong`);
  }
}
