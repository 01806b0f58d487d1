import { existsSync, rmSync } from 'node:fs';
import { ACTIONS, type Action } from '../../protocol/decision';
import { HALT_RULE, wasPaused } from '../../protocol/scope';
import { type CallDetails, OUTCOMES, type StoredEvent } from '../../protocol/trace';
import { isStoppingStatus, refusedAccesses } from '../../trace-view/account';
import { belongsToCall, kindOf } from '../../trace-view/event-kinds';
import { Refusal } from '../../support/errors';
import { sha256 } from '../../support/ids';
import { addToAlertGroups } from '../alerts/groups';
import {
  actIn,
  CallFold,
  callOf,
  type EventOf,
  firstOutcome,
  identityIn,
  leavesUndone,
  noteFooting,
  titleIn,
} from '../fold';
import { COURSE, NOTICE, PROMPT, resultOfRow, type Row, RowFile } from './row-file';
import { emptySummary, readSummary, type Summary, writeSummary } from './summary';
import { type Line, parseEvent, readEvents, readLines, sizeOf, type TraceFiles } from '../trace-files';

/** Subagents past this many share the last lane. */
const MAX_LANES = 32;

export const keyOf = (kind: 'call' | 'prompt', id: string): number =>
  Number.parseInt(sha256(`${kind} ${id}`).slice(0, 13), 16);

export const actionFlag = (action: Action): number => 1 << ACTIONS.indexOf(action);

/**
 * Finds a session's calls without reading its whole trace. It follows the events file, never the other way
 * round, so it costs an append nothing and is made again when in doubt. Only the daemon opens it.
 */
export class SessionIndex {
  readonly rows: RowFile;
  summary: Summary;

  private constructor(
    readonly files: TraceFiles,
    workspace: string,
    session: string,
  ) {
    this.rows = new RowFile(files.rows);
    const stored = readSummary(files.summary);
    const usable = stored?.rows === this.rows.length && stored.indexed <= sizeOf(files.events);
    this.summary = usable ? stored : emptySummary(workspace, session);
  }

  /** Brings the index up to date and lends it to `use`. */
  static with<T>(files: TraceFiles, workspace: string, session: string, use: (index: SessionIndex) => T): T {
    if (!existsSync(files.events)) throw new Refusal(`this workspace has no trace of session ${session}`);
    const index = new SessionIndex(files, workspace, session);
    try {
      index.catchUp();
      return use(index);
    } finally {
      index.rows.close();
    }
  }

  findCall(call: string): [row: Row, number: number] | undefined {
    return this.rows.find(keyOf('call', call));
  }

  /** Returns the number of a call's row. */
  locate(call: string): number {
    const [, number] = this.findCall(call) ?? [];
    if (number === undefined)
      throw new Refusal(`session ${this.summary.session.session} has no call ${call}`);
    return number;
  }

  firstEvent(row: Row): StoredEvent {
    const [event] = readEvents(this.files.events, row.from, row.to);
    return event ?? this.outdated();
  }

  details(row: Row): CallDetails {
    return this.fold(row).details();
  }

  private fold(row: Row): CallFold {
    let fold: CallFold | undefined;
    let id = '';
    let mention = '';
    for (const { bytes } of readLines(this.files.events, row.from, row.to)) {
      const event = bytes.includes(mention) ? parseEvent(bytes) : undefined;
      if (fold && event && callOf(event) === id) fold.add(event);
      if (fold || event?.type !== 'call') continue;
      const { title, started, updated, ended, frozen, act, counts, ...identity } = this.summary.session;
      fold = new CallFold(identity, event);
      id = event.call;
      mention = `"call":${JSON.stringify(id)}`;
    }
    if (row.flags & COURSE.abandoned) fold?.abandon();
    return fold ?? this.outdated();
  }

  private outdated(): never {
    rmSync(this.files.summary, { force: true });
    throw new Refusal('this trace was changed after it was written; run `airlock trace verify`');
  }

  private catchUp(): void {
    const { files, summary } = this;
    if (summary.indexed === sizeOf(files.events)) return;
    // The summary is absent while rows change, so a crash in between leads to a fresh index.
    rmSync(files.summary, { force: true });
    if (summary.indexed === 0) this.rows.clear();
    for (const line of readLines(files.events, summary.indexed)) {
      const event = parseEvent(line.bytes);
      if (event) this.add(event, line);
      summary.indexed = line.to;
    }
    summary.rows = this.rows.length;
    writeSummary(files.summary, summary);
  }

  private add(event: StoredEvent, { from, to }: Line): void {
    const { summary } = this;
    const time = Date.parse(event.time);
    const row = { key: 0, from, to, started: time, ended: time, asked: 0, answered: 0, flags: 0, lane: 0 };
    summary.session.started ||= event.time;
    summary.session.updated = event.time;
    summary.session.title ??= titleIn(event);
    summary.session.act ??= actIn(summary.session, event);
    noteFooting(summary, event);
    const kind = kindOf(event);
    if (kind.row !== 'notice' && kind.row !== 'alert') summary.active = time;
    this.updateCall(event, to);
    if (event.type === 'call')
      return this.addCall(event, { ...row, state: OUTCOMES.indexOf(firstOutcome(event.effect)) });
    if (event.type === 'prompt') {
      summary.prompt = event.prompt;
      return this.push({ ...row, key: keyOf('prompt', event.prompt), state: PROMPT });
    }
    if (event.type === 'session') Object.assign(summary.session, identityIn(event), { ended: false });
    if (event.type === 'alert') addToAlertGroups(summary.alerts, event);
    if (event.type === 'alert' && event.kind === 'frozen') summary.session.frozen = true;
    if (event.type === 'teardown') this.end();
    if (kind.row === 'notice' || kind.row === 'alert') this.push({ ...row, state: NOTICE });
  }

  private push(row: Row): void {
    this.rows.set(this.rows.length, row);
  }

  private addCall(event: EventOf<'call'>, row: Row): void {
    const { summary } = this;
    if (event.prompt !== null && event.prompt !== summary.prompt) {
      // A subagent may still work for an earlier prompt, whose heading is then repeated.
      const [heading] = this.rows.find(keyOf('prompt', event.prompt)) ?? [];
      if (heading) this.push(heading);
      summary.prompt = event.prompt;
    }
    // A conversation that is frozen or has expired may go on trying.
    if (event.rule !== HALT_RULE) summary.session.ended = false;
    summary.session.counts.attempted++;
    const flags = actionFlag(event.action) | (wasPaused(event) ? COURSE.unjudged : 0);
    const added = { ...row, key: keyOf('call', event.call), flags, lane: this.laneOf(event) };
    this.count(added, 1);
    this.push(added);
  }

  private laneOf({ subagent, agent }: EventOf<'call'>): number {
    const { lanes } = this.summary;
    const lane = lanes.findIndex((each) => each.subagent === subagent);
    if (lane >= 0) return lane;
    if (lanes.length < MAX_LANES - 1) lanes.push({ subagent, name: agent });
    else lanes[MAX_LANES - 1] = { subagent, name: 'other subagents' };
    return lanes.length - 1;
  }

  private count(row: Row, change: number): void {
    const result = resultOfRow(row);
    if (result) this.summary.session.counts[result] += change;
  }

  /** Changes a call's row, and the counts with it. */
  private change(row: Row, number: number, edit: () => void): void {
    this.count(row, -1);
    edit();
    this.count(row, 1);
    this.rows.set(number, row);
  }

  private end(): void {
    this.summary.session.ended = true;
    this.rows.forEach((row, number) => {
      if (OUTCOMES[row.state] === 'pending') this.change(row, number, () => (row.flags |= COURSE.abandoned));
    });
  }

  private updateCall(event: StoredEvent, to: number): void {
    const call = event.type === 'call' ? null : callOf(event);
    const found = call === null ? undefined : this.findCall(call);
    if (!found) return;
    const [row, number] = found;
    const time = Date.parse(event.time);
    this.change(row, number, () => {
      row.to = to;
      if (belongsToCall(event)) row.ended = time;
      if (event.type === 'review') Object.assign(row, { asked: time, answered: 0 });
      if (event.type === 'answer') row.answered ||= time;
      if (event.type === 'accesses') this.addAccesses(row, event);
      if (event.type === 'outcome') addOutcome(row, event);
      if (event.type === 'undo') setFlag(row, COURSE.undone, leavesUndone(event));
    });
  }

  private addAccesses(row: Row, event: EventOf<'accesses'>): void {
    for (const { action } of event.accesses) row.flags |= actionFlag(action);
    // A change that was refused may land later. Only then is the whole call read again, which a long one could not
    // afford for each of its connections.
    const mayReplaceRefusal =
      (row.flags & COURSE.refusedAccess) !== 0 && event.accesses.some(({ action }) => action !== 'net');
    if (mayReplaceRefusal) {
      const recorded = this.fold(row).recordedAccesses();
      setFlag(row, COURSE.refusedAccess, refusedAccesses({ accesses: recorded }).length > 0);
    } else if (refusedAccesses(event).length > 0) row.flags |= COURSE.refusedAccess;
  }
}

function setFlag(row: Row, flag: number, isSet: boolean): void {
  row.flags = isSet ? row.flags | flag : row.flags & ~flag;
}

function addOutcome(row: Row, { outcome, status, stopped, withheld }: EventOf<'outcome'>): void {
  row.state = OUTCOMES.indexOf(outcome);
  if (status !== undefined) row.flags |= COURSE.ran | (status === 0 ? 0 : COURSE.badStatus);
  if (stopped !== undefined || isStoppingStatus(status)) row.flags |= COURSE.stopped;
  if (withheld) setFlag(row, COURSE.withheld, withheld.length > 0);
}
