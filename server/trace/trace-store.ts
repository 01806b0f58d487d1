import type { Notifications } from '../protocol/messages';
import type { CallDetails, TracedCall, TracedSession, TraceEvent } from '../protocol/trace';
import { Refusal } from '../support/errors';
import { extendChain, readHead, syncChain } from './chain';
import { callOf, inBrief } from './fold';
import { Recent } from './recent';
import { Redactor } from './redact';
import { redactEvents } from './redact-events';
import { SessionIndex } from './session-index';
import { listTraces, traceFiles, workspaceFolder } from './trace-files';

export interface TraceSettings {
  redact: string[];
  /** Milliseconds. */
  keep: number;
  /** Bytes. */
  size: number;
  otlp: string | null;
  secrets: string[];
}

type Change = Notifications['trace/changed'];

/** A change to files or permissions follows these, so they must survive a power cut. */
const SYNCED = new Set<TraceEvent['type']>(['answer', 'accesses', 'undo', 'grant']);

/** The one writer of traces, and the daemon's way to read them. */
export class TraceStore {
  /** The last append of each session that has one under way, by its folder. */
  private readonly queues = new Map<string, Promise<void>>();
  private readonly redactors = new Recent<string, Redactor>(16);
  private readonly synced = new Recent<string, true>(256);
  private readonly listeners: ((change: Change) => void)[] = [];

  constructor(
    private readonly state: string,
    private readonly settingsFor: (workspace: string) => TraceSettings,
  ) {}

  /** Resolves once the events are written, in the order of the calls; or rejects, and none is. */
  async append(workspace: string, session: string, ...events: TraceEvent[]): Promise<void> {
    const files = traceFiles(this.state, workspace, session);
    const time = new Date().toISOString();
    const earlier = this.queues.get(files.folder);
    const redacting = redactEvents(events, this.redactor(workspace));
    const written = Promise.allSettled([earlier, redacting]).then(async () => {
      extendChain(files, { workspace, session, time, events: await redacting });
      if (events.some(({ type }) => SYNCED.has(type))) {
        await syncChain(files, !this.synced.has(files.folder));
        this.synced.set(files.folder, true);
      }
    });
    this.queues.set(files.folder, written);
    try {
      await written;
    } finally {
      if (this.queues.get(files.folder) === written) this.queues.delete(files.folder);
    }
    const calls = [...new Set(events.flatMap((event) => callOf(event) ?? []))];
    for (const listener of this.listeners) listener({ workspace, session, calls });
  }

  redactor(workspace: string): Redactor {
    const { redact: patterns, secrets } = this.settingsFor(workspace);
    const key = JSON.stringify([patterns, secrets]);
    const redactor = this.redactors.get(key) ?? new Redactor({ patterns, secrets });
    this.redactors.set(key, redactor);
    return redactor;
  }

  /** The last active first. */
  sessions(workspace: string, limit = Infinity): TracedSession[] {
    return listTraces(workspaceFolder(this.state, workspace))
      .filter(({ size }) => size > 0)
      .slice(0, limit)
      .flatMap((files) => readHead(files)?.session ?? [])
      .map((session) => this.read(workspace, session, (index) => index.summary.session));
  }

  /** Oldest first; with `limit`, the last ones. */
  calls(workspace: string, session: string, limit = Infinity): TracedCall[] {
    return this.read(workspace, session, (index) => {
      const calls: TracedCall[] = [];
      for (const [row] of index.rows.backwards()) {
        if (calls.length >= limit) break;
        if (row.state >= 0) calls.push(inBrief(index.details(row)));
      }
      return calls.reverse();
    });
  }

  call(workspace: string, session: string, call: string): CallDetails {
    return this.read(workspace, session, (index) => {
      const [row] = index.findCall(call) ?? [];
      if (!row) throw new Refusal(`session ${session} has no call ${call}`);
      return index.details(row);
    });
  }

  /** Lends `use` the session's index, up to date. */
  read<T>(workspace: string, session: string, use: (index: SessionIndex) => T): T {
    return SessionIndex.with(traceFiles(this.state, workspace, session), workspace, session, use);
  }

  onAppend(listener: (change: Change) => void): void {
    this.listeners.push(listener);
  }

  /** Waits for the appends that are under way. */
  async close(): Promise<void> {
    await Promise.allSettled(this.queues.values());
  }
}
