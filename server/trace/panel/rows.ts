import type { Period, TraceEntry, TraceOverview, TraceRow } from '../../protocol/trace-panel';
import { isProblem, remarksOn } from '../../trace-view/account';
import { kindOf } from '../../trace-view/event-kinds';
import { TimelineBuilder } from '../../trace-view/timeline-data';
import { alertTitle, describeNotice } from '../../trace-view/wording';
import { callOf } from '../fold';
import { resultOfRow, type Row } from './row-file';
import { keyOf, type SessionIndex } from './session-index';
import { labelOf, shownCall } from '../../protocol/words/targets';

const LIVE_MS = 5 * 60_000;
/** A review that seems older than this was left by a daemon that died. */
const LONGEST_WAIT_MS = 12 * 3_600_000;
const LINE_LENGTH = 400;

export const isWaiting = (row: Row): boolean =>
  row.asked > 0 && row.answered === 0 && resultOfRow(row) === 'pending';

export function overviewOf(index: SessionIndex, period?: Period): TraceOverview {
  const { session, level, policy, alerts, lanes, active } = index.summary;
  const builder = new TimelineBuilder({ from: Date.parse(session.started), to: active }, period);
  let firstProblem: number | null = null;
  const waiting: [Row, number][] = [];
  index.rows.forEach((row, number) => {
    const result = resultOfRow(row);
    if (!result) return;
    if (firstProblem === null && isProblem(result)) firstProblem = number;
    builder.add(row.lane, result, number, row.started, row.ended);
    if (row.answered > 0 && row.asked > 0) builder.add(row.lane, 'waiting', number, row.asked, row.answered);
    if (isWaiting(row)) waiting.push([row, number]);
  });
  const live = !session.ended && Date.now() - active < (waiting.length > 0 ? LONGEST_WAIT_MS : LIVE_MS);
  const end = live && waiting.length > 0 ? Date.now() : active;
  for (const [row, number] of waiting) builder.add(row.lane, 'waiting', number, row.asked, end);
  const timeline = { ...builder.finish(lanes.map(({ name }) => name || session.agent)), to: end };
  return { session, level, policy, live, rows: index.rows.length, firstProblem, alerts, timeline };
}

export function entryAt(index: SessionIndex, number: number): TraceEntry {
  const row = index.rows.get(number);
  if (row.state >= 0) {
    const call = index.details(row);
    const [heading] = (call.prompt !== null && index.rows.find(keyOf('prompt', call.prompt))) || [];
    const asked = heading && index.firstEvent(heading);
    return {
      row: number,
      kind: 'call',
      call,
      label: labelOf(index.summary.session.workspace, call, 500),
      prompt: asked?.type === 'prompt' ? asked.text.slice(0, LINE_LENGTH) : null,
      lane: row.lane,
      from: row.started,
      to: row.ended,
    };
  }
  const event = index.firstEvent(row);
  const entry = { row: number, kind: 'other' as const, calls: [callOf(event) ?? []].flat() };
  if (event.type === 'prompt') return { ...entry, title: 'Prompt', text: event.text };
  if (event.type === 'alert')
    return { ...entry, title: alertTitle(event.kind), text: event.message, calls: event.calls };
  const lines = kindOf(event).notice?.details?.(event) ?? [];
  return { ...entry, title: 'Session', text: [describeNotice(event), ...lines].join('\n') };
}

export function rowAt(index: SessionIndex, number: number): TraceRow {
  const row = index.rows.get(number);
  if (row.state < 0) {
    const event = index.firstEvent(row);
    const shownAs = kindOf(event).row;
    const kind = shownAs === 'prompt' || shownAs === 'alert' ? shownAs : 'notice';
    const text = event.type === 'prompt' ? event.text : (describeNotice(event) ?? '');
    return { row: number, time: event.time, kind, text: text.slice(0, LINE_LENGTH) };
  }
  const call = index.details(row);
  const { time, result, sentBack, waited } = call;
  const { action, target } = shownCall(index.summary.session.workspace, call);
  return {
    row: number,
    time,
    kind: 'call',
    result,
    sentBack,
    action,
    target: target.slice(0, LINE_LENGTH),
    waited,
    waiting: isWaiting(row),
    remarks: remarksOn(call),
    lane: row.lane,
  };
}

export function labelsOf(index: SessionIndex, calls: string[]): [call: string, label: string][] {
  const wanted = new Set(calls.map((call) => keyOf('call', call)));
  const labels: [string, string][] = [];
  index.rows.forEach((row) => {
    const event = wanted.has(row.key) ? index.firstEvent(row) : undefined;
    if (event?.type === 'call') labels.push([event.call, labelOf(index.summary.session.workspace, event)]);
  });
  return labels;
}
