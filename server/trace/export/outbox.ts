import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { errorCode, unlessMissing } from '../../support/errors';
import { fileNameFor } from '../../support/ids';
import { readRecord } from '../../support/records';

const FORMAT = 1;

/** A session whose events from the byte offset `from` have not reached the collector. */
export interface Unsent {
  workspace: string;
  session: string;
  from: number;
  /** Why the last attempt failed. */
  error?: string;
}

/** The trace is its own queue; this holds only each session's place in it. */
export class Outbox {
  private readonly folder: string;

  constructor(state: string) {
    this.folder = join(state, 'trace-outbox');
  }

  private pathOf({ workspace, session }: Omit<Unsent, 'from'>): string {
    return join(this.folder, `${fileNameFor(`${workspace}\n${session}`)}.json`);
  }

  list(): Unsent[] {
    const names = unlessMissing(() => readdirSync(this.folder)) ?? [];
    return names.flatMap((name) => (name.endsWith('.json') && this.read(join(this.folder, name))) || []);
  }

  private read(path: string): Unsent | undefined {
    try {
      return readRecord<Unsent>(path, FORMAT);
    } catch {
      return undefined;
    }
  }

  /** An earlier place stands. A damaged one becomes the trace's start, since twice is better than never. */
  add(unsent: Unsent): void {
    const path = this.pathOf(unsent);
    if (this.read(path)) return;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const record = { ...unsent, format: FORMAT };
    try {
      // Not synced, because a call waits for this.
      writeFileSync(path, JSON.stringify(record), { mode: 0o600, flag: 'wx' });
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error;
      writeFileSync(path, JSON.stringify({ ...record, from: 0 }));
    }
  }

  async update(unsent: Unsent): Promise<void> {
    await writeFileAtomic(this.pathOf(unsent), JSON.stringify({ ...unsent, format: FORMAT }), {
      mode: 0o600,
    });
  }

  remove(unsent: Omit<Unsent, 'from'>): void {
    rmSync(this.pathOf(unsent), { force: true });
  }
}
