import { setTimeout as delay } from 'node:timers/promises';
import type { TracedAccess } from '../../protocol/trace';
import { logError } from '../../support/log';
import { count, oneLine } from '../../support/text';
import type { Call } from '../call';
import type { Missed } from '../withheld/missed';

/** Each write to the trace is synced, so connections that have ended are gathered for this long. */
const BATCH_MS = 200;
/** A server's side of a connection closes a moment after the command that made it. */
const CLOSING_MS = 100;
const MAX_NOTES = 10;
const MAX_LISTED = 50;

/** One command's connections: what is recorded of them, and what the agent and a reviewer are told. */
export class ConnectionLog {
  isRunning = true;
  anyRefused = false;
  private readonly announced = new Map<string, Promise<void>>();
  private readonly notes = new Set<string>();
  private readonly explanations = new Map<RegExp, Missed>();
  private readonly open = new Set<Promise<void>>();
  private omittedNotes = 0;
  private batch: TracedAccess[] = [];
  private timer: NodeJS.Timeout | undefined;
  private written = Promise.resolve();

  constructor(readonly call: Call) {}

  /** The hosts and ports that the command reached. */
  get reached(): string[] {
    const all = [...this.announced.keys()];
    return all.length > MAX_LISTED
      ? [...all.slice(0, MAX_LISTED), `and ${all.length - MAX_LISTED} more`]
      : all;
  }

  /** Records the first contact with a host and port, before anything is sent there. */
  announce(access: TracedAccess): Promise<void> {
    let recorded = this.announced.get(access.target);
    if (!recorded) {
      recorded = this.call.record({ type: 'accesses', call: this.call.id, accesses: [access] });
      this.announced.set(access.target, recorded);
      recorded.catch(() => this.announced.delete(access.target));
    }
    return recorded;
  }

  /** Counts a connection as open until the function that this returns is called. */
  noteOpen(): () => void {
    let release: () => void;
    const closed = new Promise<void>((resolve) => (release = resolve));
    this.open.add(closed);
    return () => {
      this.open.delete(closed);
      release();
    };
  }

  add(access: TracedAccess): void {
    this.anyRefused ||= access.outcome === 'denied';
    this.batch.push(access);
    this.timer ??= setTimeout(() => void this.flush(), BATCH_MS);
  }

  tell(note: string): void {
    const line = oneLine(note, 1000);
    if (this.notes.size < MAX_NOTES) this.notes.add(line);
    else if (!this.notes.has(line)) this.omittedNotes++;
  }

  /** Keeps a note that is worth telling only if the command fails with output that fits the pattern. */
  tellIfFailed(pattern: RegExp, missed: Missed): void {
    this.explanations.set(pattern, missed);
  }

  explain(failure: string): Missed[] {
    return [...this.explanations].flatMap(([pattern, missed]) => (pattern.test(failure) ? missed : []));
  }

  takeNotes(): string[] {
    const notes = [...this.notes];
    if (this.omittedNotes > 0)
      notes.push(`The trace lists ${count(this.omittedNotes, 'more connection')} that did not go through.`);
    this.notes.clear();
    this.omittedNotes = 0;
    return notes;
  }

  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const accesses = this.batch.splice(0);
    if (accesses.length === 0) return this.written;
    const recorded = this.call.record({ type: 'accesses', call: this.call.id, accesses });
    return (this.written = recorded.catch((error: unknown) => logError(error, this.call.id)));
  }

  /** The command has ended, though a process that it started may go on connecting. */
  async stop(): Promise<void> {
    this.isRunning = false;
    if (this.open.size > 0) await Promise.race([Promise.all(this.open), delay(CLOSING_MS)]);
    await this.flush();
  }
}
