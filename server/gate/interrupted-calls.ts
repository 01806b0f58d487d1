// A change is traced before it is made, and its outcome after. A daemon that dies in between leaves the trace
// open, and the next one finishes or rolls back the landing. This then writes down which of the two it was.
import type { TraceEvent } from '../protocol/trace';
import { yieldToEventLoop } from '../support/event-loop';
import { logError } from '../support/log';
import type { EventOf } from '../trace/fold';
import { findUnfinished, sessionsActiveSince, type UnfinishedCall } from '../trace/unfinished';
import { displayPath } from '../workspace/files/entries';
import type { Landed, Landings } from '../workspace/history/landings';
import type { Services } from './services';

const LANDED = "Its changes landed, and then Airlock's daemon died before it could say so.";
const ROLLED_BACK = "Airlock's daemon died while it was landing these changes, so they were rolled back.";
const NEVER_LANDED = "Airlock's daemon died during this call. What had not landed by then never did.";

function concludeCall(
  { call: begun, time, pending, isPartial, hadEnded }: UnfinishedCall,
  workspace: string,
  landings: Landings,
  rolledBack: Set<string>,
): TraceEvent[] {
  const { call, action, level, host } = begun;
  const landed = landings.of(workspace).find((one) => one.call === call && !one.undoes && one.time >= time);
  if (landed) {
    const paths = new Set(landings.allChanges(landed).map(({ path }) => displayPath(workspace, path)));
    const accesses = pending.map((access) => ({
      ...access,
      outcome: !isPartial || paths.has(access.target) ? ('executed' as const) : ('denied' as const),
    }));
    return [
      { type: 'accesses', call, accesses },
      { type: 'outcome', call, outcome: isPartial ? 'modified' : 'executed', note: LANDED },
    ];
  }
  if (rolledBack.has(call)) return [{ type: 'outcome', call, outcome: 'failed', note: ROLLED_BACK }];
  // An agent's own tool, or a command that is not staged, writes without Airlock. Nobody knows how far it got.
  const isKnown = !hadEnded && action === 'run' && level === 'staged' && !host;
  return isKnown ? [{ type: 'outcome', call, outcome: 'failed', note: NEVER_LANDED }] : [];
}

function concludeUndo(undo: EventOf<'undo'>, landed: Landed[]): TraceEvent[] {
  const isOwn = ({ session, call }: Landed): boolean =>
    undo.rewind ? call === undo.rewind : session === undo.session;
  if (undo.failed || landed.some((one) => isOwn(one) && one.time >= Date.parse(undo.time))) return [];
  const { hash, seq, time, session, format, ...announced } = undo;
  return [{ ...announced, failed: "Airlock's daemon died, and the files stay as they were" }];
}

/** `since` is when the dead daemon started, and `rolledBack` the calls whose journals were taken back. */
export async function recordInterruptedCalls(
  { folders, traces, history }: Pick<Services, 'folders' | 'traces' | 'history'>,
  since: number,
  rolledBack: Set<string>,
): Promise<void> {
  for (const { workspace, session } of sessionsActiveSince(folders.state, since)) {
    await yieldToEventLoop();
    try {
      const { calls, undos } = traces.read(workspace, session, (index) => findUnfinished(index, since));
      const events = [
        ...calls.flatMap((call) => concludeCall(call, workspace, history.landings, rolledBack)),
        ...undos.flatMap((undo) => concludeUndo(undo, history.landings.of(workspace))),
      ];
      if (events.length > 0) await traces.append(workspace, session, ...events);
    } catch (error) {
      // One trace that cannot be read or written must not keep the daemon from starting.
      logError(error);
    }
  }
}
