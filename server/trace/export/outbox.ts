import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { errorCode, unlessMissing } from '../../support/errors';
import { fileNameFor } from '../../support/ids';
import { StoredRecord } from '../../support/stored-record';

const FORMAT = 1;

const unsentSchema = z.object({
  workspace: z.string(),
  session: z.string(),
  from: z.int(),
  /** Why the last attempt failed. */
  error: z.string().optional(),
});
/** A session whose events from the byte offset `from` have not reached the collector. */
export type UnsentSession = z.output<typeof unsentSchema>;

/** The outbox writes this record itself, because a call must not wait for the disk on its account. */
const UNSENT = new StoredRecord({ version: FORMAT, schema: unsentSchema, onDamage: 'forget' });

const lossSchema = z.object({ time: z.string(), message: z.string() });
const LOSS = new StoredRecord({ version: FORMAT, schema: lossSchema, onDamage: 'forget' });

/** The trace is its own queue; this holds only each session's place in it. */
export class Outbox {
  private readonly folder: string;
  private readonly lossFile: string;

  constructor(state: string) {
    this.folder = join(state, 'trace-outbox');
    this.lossFile = join(state, 'trace-loss.json');
  }

  noteLoss(message: string): void {
    LOSS.write(this.lossFile, { time: new Date().toISOString(), message });
  }

  /** The last time that a collector would not take some spans, or warned of them. */
  lastLoss(): z.output<typeof lossSchema> | undefined {
    return LOSS.read(this.lossFile);
  }

  private pathOf({ workspace, session }: Omit<UnsentSession, 'from'>): string {
    return join(this.folder, `${fileNameFor(`${workspace}\n${session}`)}.json`);
  }

  list(): UnsentSession[] {
    const names = unlessMissing(() => readdirSync(this.folder)) ?? [];
    return names.flatMap((name) => (name.endsWith('.json') && this.read(join(this.folder, name))) || []);
  }

  private read(path: string): UnsentSession | undefined {
    try {
      return UNSENT.read(path);
    } catch {
      // One unreadable record must not hold up the other sessions.
      return undefined;
    }
  }

  /**
   * A session's earlier offset is retained. A damaged one is reset to the start, since sending twice is better than
   * never.
   */
  add(unsent: UnsentSession): void {
    const path = this.pathOf(unsent);
    if (this.read(path)) return;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const record = { ...unsent, format: FORMAT };
    try {
      // This is not synced to the disk, because a call waits for it.
      writeFileSync(path, JSON.stringify(record), { mode: 0o600, flag: 'wx' });
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error;
      writeFileSync(path, JSON.stringify({ ...record, from: 0 }));
    }
  }

  async update(unsent: UnsentSession): Promise<void> {
    await writeFileAtomic(this.pathOf(unsent), JSON.stringify({ ...unsent, format: FORMAT }), {
      mode: 0o600,
    });
  }

  remove(unsent: Omit<UnsentSession, 'from'>): void {
    rmSync(this.pathOf(unsent), { force: true });
  }
}
