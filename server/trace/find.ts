import { basename } from 'node:path';
import { type Action, isFileAction } from '../protocol/decision';
import type {
  CallDetails,
  Outcome,
  Result,
  SessionIdentity,
  StoredEvent,
  TracedCall,
} from '../protocol/trace';
import { Refusal } from '../support/errors';
import { isWithin } from '../support/paths';
import { belongsToCall } from '../trace-view/event-kinds';
import { readHead } from './chain';
import { CallFold, callOf, type Footing, identityIn, noteFooting, unknownIdentity } from './fold';
import { hostIn, hostOf, liesIn, plainPath, touchesOf } from '../protocol/words/targets';
import { FORMAT, type ListedTrace, listTraces, readEvents, traceFiles, workspaceFolder } from './trace-files';

export interface Query {
  session?: string;
  task?: string;
  /** Milliseconds since 1970. */
  since?: number;
  until?: number;
  /** A file, or a folder and all beneath it. */
  path?: string;
  /** A host, and all beneath it. */
  host?: string;
  action?: Action;
  /** Calls with this outcome on record, and those that are shown with this word. */
  outcome?: Outcome;
  result?: Result;
}

export const narrowsCalls = ({ path, host, action, outcome, result }: Query): boolean =>
  [path, host, action, outcome, result].some((value) => value !== undefined);

export interface FoundTrace extends ListedTrace {
  identity: SessionIdentity;
  started: number;
}

/** The traces that may hold what the query asks for, oldest first. Only the first event of each is read. */
export function findTraces(state: string, workspace: string, query: Query): FoundTrace[] {
  let traces = listTraces(workspaceFolder(state, workspace));
  if (query.session !== undefined) {
    const { folder } = traceFiles(state, workspace, query.session);
    traces = traces.filter((trace) => trace.folder === folder);
    if (traces.length === 0) throw new Refusal(`this workspace has no trace of session ${query.session}`);
  }
  return traces
    .map((trace) => {
      const [first] = readEvents(trace.events);
      const identity =
        first?.type === 'session' && first.format === FORMAT
          ? identityIn(first)
          : unknownIdentity(workspace, readHead(trace)?.session ?? basename(trace.folder));
      return { ...trace, identity, started: first ? Date.parse(first.time) : trace.updated };
    })
    .filter(({ identity }) => query.task === undefined || identity.task === query.task)
    .filter(({ started, updated }) => overlaps(query, started, updated))
    .sort((a, b) => a.started - b.started);
}

/** File times are coarser than the clock. */
const FILE_TIME_SLACK_MS = 2000;

function overlaps({ since = -Infinity, until = Infinity }: Query, started: number, updated: number): boolean {
  return started <= until && updated + FILE_TIME_SLACK_MS >= since;
}

export function inPeriod({ since = 0, until = Infinity }: Query, time: string): boolean {
  const moment = Date.parse(time);
  return moment >= since && moment <= until;
}

export function matchesCall(workspace: string, query: Query, call: TracedCall): boolean {
  if (!inPeriod(query, call.time) || (query.result && call.result !== query.result)) return false;
  if (query.outcome && call.outcome !== query.outcome && call.result !== query.outcome) return false;
  const touches = touchesOf(call);
  if (query.action && !touches.some(({ action }) => action === query.action)) return false;
  if (query.path !== undefined) {
    const folders = [plainPath(workspace, query.path), ...(isWithin(query.path, workspace) ? ['.'] : [])];
    const isInside = (path: string): boolean => folders.some((folder) => liesIn(path, folder));
    const files = touches.filter(({ action }) => isFileAction(action));
    if (!files.some(({ target }) => isInside(plainPath(workspace, target)))) return false;
  }
  if (query.host === undefined) return true;
  const host = hostIn(query.host);
  return touches.some(
    (touch) =>
      touch.action === 'net' &&
      (`.${hostOf(touch)}`.endsWith(`.${host}`) || touch.connection?.address === host),
  );
}

/** A trace's matching calls, oldest first. Each event that is not part of a call goes to `other`. */
export function readCalls(
  trace: FoundTrace,
  query: Query,
  other?: (event: StoredEvent) => void,
  each?: (event: StoredEvent) => void,
): CallDetails[] {
  const folds = new Map<string, CallFold>();
  let { identity } = trace;
  for (const event of readEvents(trace.events)) {
    const call = callOf(event);
    if (event.type === 'session') identity = identityIn(event);
    if (event.type === 'call') folds.set(event.call, new CallFold(identity, event));
    else if (call !== null) folds.get(call)?.add(event);
    if (event.type === 'teardown') for (const fold of folds.values()) fold.abandon();
    if (!belongsToCall(event)) other?.(event);
    each?.(event);
  }
  return [...folds.values()]
    .map((fold) => fold.details())
    .filter((call) => matchesCall(identity.workspace, query, call));
}

/** What a query selects of one trace. */
export interface Selection extends Footing {
  calls: CallDetails[];
  /** All its events that are not part of a call. */
  others: StoredEvent[];
  /**
   * Those of the others that are in the period, except prompts. Where the query narrows calls, only the alerts about
   * those calls.
   */
  notices: StoredEvent[];
}

/** Returns null where the query narrows calls, and this trace has none of them. */
export function readSelection(trace: FoundTrace, query: Query): Selection | null {
  const others: StoredEvent[] = [];
  const footing: Footing = { level: null, policy: null };
  const calls = readCalls(
    trace,
    query,
    (event) => others.push(event),
    (event) => noteFooting(footing, event),
  );
  const narrow = narrowsCalls(query);
  if (narrow && calls.length === 0) return null;
  const ids = new Set(calls.map(({ id }) => id));
  const notices = others.filter((event) => {
    if (event.type === 'prompt' || !inPeriod(query, event.time)) return false;
    return !narrow || (event.type === 'alert' && event.calls.some((call) => ids.has(call)));
  });
  return { calls, others, notices, ...footing };
}

/** Returns the matching calls of all the traces, oldest first. Only sessions that overlap are in memory together. */
export function* findCalls(
  traces: FoundTrace[],
  query: Query,
  other?: (event: StoredEvent) => void,
): Generator<CallDetails> {
  let waiting: CallDetails[][] = [];
  for (const [index, trace] of traces.entries()) {
    waiting.push(readCalls(trace, query, other));
    const next = traces[index + 1]?.started ?? Infinity;
    const due = waiting.flatMap((calls) => {
      const later = calls.findIndex(({ time }) => Date.parse(time) > next);
      return calls.splice(0, later < 0 ? calls.length : later);
    });
    waiting = waiting.filter((calls) => calls.length > 0);
    yield* due.sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time));
  }
}
