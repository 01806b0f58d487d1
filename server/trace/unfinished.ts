// Finds the calls and undos that a daemon had recorded as begun, and died before it could finish.
import { OUTCOMES, type TracedAccess } from '../protocol/trace';
import { readHead } from './chain';
import { callOf, type EventOf } from './fold';
import { NOTICE, type Row } from './panel/row-file';
import type { SessionIndex } from './panel/session-index';
import { listTraces, readEvents, subfolders, tracesFolder } from './trace-files';

export interface UnfinishedCall {
  call: EventOf<'call'>;
  /** When it was last on record as about to change files, or else when it began. */
  time: number;
  /** The changes of files that have no outcome. */
  pending: TracedAccess[];
  /** Whether a person or a rule left out or altered any of its changes. */
  isPartial: boolean;
  /** This is set for a call that had ended before a person applied its shelved changes. */
  hadEnded: boolean;
}

export interface Unfinished {
  calls: UnfinishedCall[];
  /** The session's last undo, or all parts of its last rewind or revert. No later event says whether an undo succeeded. */
  undos: EventOf<'undo'>[];
}

export function sessionsActiveSince(state: string, time: number): { workspace: string; session: string }[] {
  return subfolders(tracesFolder(state))
    .flatMap((folder) => listTraces(folder))
    .filter(({ updated }) => updated >= time)
    .flatMap((files) => readHead(files) ?? []);
}

function unfinishedCall(index: SessionIndex, row: Row): UnfinishedCall[] {
  const call = index.firstEvent(row);
  if (call.type !== 'call') return [];
  const pending = new Map<string, TracedAccess>();
  const found = { call, time: Date.parse(call.time), isPartial: false, hadEnded: false };
  for (const event of readEvents(index.files.events, row.from, row.to)) {
    if (callOf(event) !== call.call) continue;
    if (event.type === 'answer' && event.answer === 'modified') found.isPartial = true;
    if (event.type === 'outcome' && event.outcome !== 'pending') {
      found.hadEnded = true;
      found.isPartial = false;
      pending.clear();
    }
    for (const access of event.type === 'accesses' ? event.accesses.filter(({ kind }) => kind) : []) {
      if (access.outcome === 'denied') found.isPartial = true;
      if (access.outcome !== 'pending') pending.delete(access.target);
      else pending.set(access.target, access);
      if (access.outcome === 'pending') found.time = Date.parse(event.time);
    }
  }
  return found.hadEnded && pending.size === 0 ? [] : [{ ...found, pending: [...pending.values()] }];
}

export function findUnfinished(index: SessionIndex, since: number): Unfinished {
  const found: Unfinished = { calls: [], undos: [] };
  for (const [row] of index.rows.backwards()) {
    if (row.ended < since) continue;
    const outcome = OUTCOMES[row.state];
    const [last] = found.undos;
    if (
      row.state === NOTICE &&
      (!last || ((last.rewind ?? last.revert) && row.started === Date.parse(last.time)))
    ) {
      const event = index.firstEvent(row);
      if (event.type === 'undo' && event.failed === (last ?? event).failed) found.undos.push(event);
    } else if (outcome && outcome !== 'executed') {
      found.calls.push(...unfinishedCall(index, row));
    }
  }
  return found;
}
