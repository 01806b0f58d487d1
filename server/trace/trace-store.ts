// Writes every trace. An append redacts its events, waits for the session's earlier appends, extends the hash chain
// and derives alerts. The index, the removal of old traces and the export catch up later, so that no call waits for
// them.
import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import type { Notifications } from '../protocol/messages';
import type { CallDetails, TracedCall, TracedSession, TraceEvent } from '../protocol/trace';
import { describeError, Refusal } from '../support/errors';
import { KeyedMutex } from '../support/keyed-mutex';
import { logWarning } from '../support/log';
import { kindOf } from '../trace-view/event-kinds';
import { Alerts } from './alerts/alerts';
import { type Entry, extendChain, readHead, syncChain } from './chain';
import { callOf, withoutDetails } from './fold';
import { SpanSender } from './export/otlp';
import {
  copyOfPolicy,
  type PolicyCopy,
  type PolicyText,
  readPolicyCopy,
  writePolicyCopy,
} from './policy-copies';
import { Redactor } from './redaction/redact';
import { redactEvents } from './redaction/redact-events';
import { removeOldTraces } from './retention';
import { SessionIndex } from './panel/session-index';
import { listTraces, sizeOf, type TraceFiles, traceFiles, workspaceFolder } from './trace-files';

export interface TraceSettings {
  redact: string[];
  /** This is in milliseconds. */
  keep: number;
  /** This is in bytes. */
  size: number;
  otlp: string | null;
  secrets: string[];
}

type Change = Notifications['trace/changed'];

/** How long after an append the index and retention catch up. */
const UPKEEP_DELAY_MS = 1000;
const HOUR_MS = 3_600_000;

/** Logs the failure of work that no caller waits on. */
function logBackgroundFailure(error: unknown): void {
  logWarning(`trace: ${describeError(error)}`);
}

/** The one writer of traces, and the daemon's way to read them. */
export class TraceStore {
  /** The appends to one session take turns. The key is its folder. */
  private readonly appendLocks = new KeyedMutex<string>();
  /** Each append that has yet to finish, with its session's folder. */
  private readonly appendsUnderWay = new Map<Promise<unknown>, string>();
  private readonly redactors = new LRUCache<string, Redactor>({ max: 16 });
  private readonly synced = new LRUCache<string, true>({ max: 256 });
  /** Redacted policies, by workspace and hash. */
  private readonly policyCopies = new LRUCache<string, Promise<PolicyCopy>>({ max: 8 });
  /** The writing of each copy, by its trace's folder and its hash. */
  private readonly copiesWritten = new LRUCache<string, Promise<void>>({ max: 256 });
  private readonly emitter = new EventEmitter<{
    append: [Change];
    expire: [workspace: string, session: string];
  }>();
  private readonly alerts: Alerts;
  private readonly sender: SpanSender;
  /** Sessions whose index is behind, by their folder. */
  private readonly outdatedIndexes = new Map<string, Pick<Entry, 'workspace' | 'session'>>();
  private upkeep: NodeJS.Timeout | undefined;
  private readonly sweepLock = new Mutex();
  private lastSweep = { time: 0, bytesSince: 0 };

  constructor(
    private readonly state: string,
    private readonly settingsFor: (workspace: string) => TraceSettings,
  ) {
    this.alerts = new Alerts(state, (...alert) => void this.append(...alert).catch(logBackgroundFailure));
    this.sender = new SpanSender(state, (workspace) => settingsFor(workspace).otlp, logBackgroundFailure);
  }

  /** Resolves once the events are written, in the order of the calls; or rejects, and none is. */
  async append(workspace: string, session: string, ...events: TraceEvent[]): Promise<void> {
    const files = traceFiles(this.state, workspace, session);
    const time = new Date().toISOString();
    // Redaction starts at once, so that it copies the events as they are now. Its failure is met in the lock.
    const redacting = redactEvents(events, this.redactor(workspace));
    redacting.catch(() => {});
    const written = this.appendLocks.runExclusive(files.folder, async () =>
      this.write(files, { workspace, session, time, events: await redacting }),
    );
    this.appendsUnderWay.set(written, files.folder);
    const calls = await written.finally(() => this.appendsUnderWay.delete(written));
    this.emitter.emit('append', { workspace, session, calls });
  }

  /** Keeps a copy of a policy with a session's trace, once. No call waits for it. */
  keepPolicy(
    workspace: string,
    session: string,
    { hash, texts }: { hash: string; texts: PolicyText[] },
  ): void {
    const files = traceFiles(this.state, workspace, session);
    const key = `${files.folder} ${hash}`;
    if (this.copiesWritten.has(key)) return;
    const copy =
      this.policyCopies.get(`${workspace} ${hash}`) ?? copyOfPolicy(texts, this.redactor(workspace));
    this.policyCopies.set(`${workspace} ${hash}`, copy);
    this.copiesWritten.set(
      key,
      copy.then((made) => writePolicyCopy(files, hash, made)).catch(logBackgroundFailure),
    );
  }

  async keptPolicy(workspace: string, session: string, hash: string): Promise<PolicyCopy | undefined> {
    const files = traceFiles(this.state, workspace, session);
    await this.copiesWritten.get(`${files.folder} ${hash}`);
    return readPolicyCopy(files, hash);
  }

  /** Gives the calls that the entry is about. */
  private async write(files: TraceFiles, entry: Entry): Promise<string[]> {
    const { workspace, session, events } = entry;
    const { size, otlp } = this.settingsFor(workspace);
    if (events.some(({ type }) => type === 'call') && sizeOf(files.events) >= size) {
      throw new Refusal(
        "this session's trace alone fills `trace.size`; start a new session, or raise the limit",
      );
    }
    const { from, to } = extendChain(files, entry);
    this.lastSweep.bytesSince += to - from;
    this.outdatedIndexes.set(files.folder, { workspace, session });
    this.upkeep ??= setTimeout(() => this.updateIndexesAndRetention(), UPKEEP_DELAY_MS).unref();
    // The events are on record, so nothing from here on may fail the call but the sync.
    try {
      if (otlp !== null) this.sender.add({ workspace, session, from });
      const alerts = this.alerts.about(files, entry, from);
      if (alerts.length > 0) extendChain(files, { ...entry, events: alerts });
    } catch (error) {
      logBackgroundFailure(error);
    }
    if (events.some((event) => kindOf(event).isSynced)) {
      await syncChain(files, !this.synced.has(files.folder));
      this.synced.set(files.folder, true);
    }
    return [...new Set(events.flatMap((event) => callOf(event) ?? []))];
  }

  private updateIndexesAndRetention(): void {
    this.upkeep = undefined;
    for (const [folder, { workspace, session }] of this.outdatedIndexes) {
      this.outdatedIndexes.delete(folder);
      try {
        this.read(workspace, session, () => {});
        const { time, bytesSince } = this.lastSweep;
        const due = Date.now() - time > HOUR_MS || bytesSince > this.settingsFor(workspace).size / 50;
        if (due) this.sweep(workspace).catch(logBackgroundFailure);
      } catch (error) {
        logBackgroundFailure(error);
      }
    }
  }

  /** Applies `keep` and `size`, which are the user's or the machine's and so the same in every workspace. */
  async sweep(workspace: string): Promise<void> {
    const { keep, size } = this.settingsFor(workspace);
    this.lastSweep = { time: Date.now(), bytesSince: 0 };
    await this.sweepLock.runExclusive(() =>
      removeOldTraces(this.state, {
        keep,
        size,
        isLive: (head, { folder, updated }) =>
          [...this.appendsUnderWay.values()].includes(folder) ||
          (Date.now() - updated < HOUR_MS &&
            !this.read(head.workspace, head.session, (index) => index.summary.session.ended)),
        removed: (head) => {
          this.sender.outbox.remove(head);
          this.emitter.emit('expire', head.workspace, head.session);
        },
      }),
    );
  }

  redactor(workspace: string): Redactor {
    const { redact: patterns, secrets } = this.settingsFor(workspace);
    const key = JSON.stringify([patterns, secrets]);
    const redactor = this.redactors.get(key) ?? new Redactor({ patterns, secrets });
    this.redactors.set(key, redactor);
    return redactor;
  }

  /** Lists the sessions, the last active one first. */
  sessions(workspace: string, limit = Infinity): TracedSession[] {
    return listTraces(workspaceFolder(this.state, workspace))
      .filter(({ size }) => size > 0)
      .slice(0, limit)
      .flatMap((files) => readHead(files)?.session ?? [])
      .map((session) => this.read(workspace, session, (index) => index.summary.session));
  }

  /** False for a session whose trace has been removed by age. */
  has(workspace: string, session: string): boolean {
    return existsSync(traceFiles(this.state, workspace, session).events);
  }

  /** Lists a session's calls, oldest first. With `limit`, it lists only the last ones. */
  calls(workspace: string, session: string, limit = Infinity): TracedCall[] {
    return this.read(workspace, session, (index) => {
      const calls: TracedCall[] = [];
      for (const [row] of index.rows.backwards()) {
        if (calls.length >= limit) break;
        if (row.state >= 0) calls.push(withoutDetails(index.details(row)));
      }
      return calls.reverse();
    });
  }

  call(workspace: string, session: string, call: string): CallDetails {
    return this.read(workspace, session, (index) => index.details(index.rows.get(index.locate(call))));
  }

  /** Lends `use` the session's index, up to date. */
  read<T>(workspace: string, session: string, use: (index: SessionIndex) => T): T {
    return SessionIndex.with(traceFiles(this.state, workspace, session), workspace, session, use);
  }

  onAppend(listener: (change: Change) => void): void {
    this.emitter.on('append', listener);
  }

  /** A session's trace was removed, and whatever else is saved for that session should go too. */
  onExpire(listener: (workspace: string, session: string) => void): void {
    this.emitter.on('expire', listener);
  }

  /** Finishes what is under way, and leaves no timer. */
  async close(): Promise<void> {
    await Promise.allSettled(this.appendsUnderWay.keys());
    await Promise.all(this.copiesWritten.values());
    clearTimeout(this.upkeep);
    this.upkeep = undefined;
    this.alerts.close();
    await Promise.all([this.sweepLock.waitForUnlock(), this.sender.close()]);
  }
}
