import { ruleKey } from '../policy/rule';
import { isFileAction, STRICTNESS } from '../protocol/decision';
import type { PastDecision } from '../protocol/language';
import { isReview, type CallDetails, type TracedAccess, type TracedCall } from '../protocol/trace';
import { findTraces, type Query, readCalls } from '../trace/find';
import { withoutDetails } from '../trace/fold';

/** The editor and a trust prompt look at the latest sessions only, up to about this many calls. */
export const ENOUGH_CALLS = 10_000;

/** A traced call, with as much more as is known of it. */
export interface PastCall extends TracedCall {
  args?: CallDetails['args'];
  /** How a person answered its reviews, if one did. */
  answer?: 'approved' | 'denied';
}

/** One access of a call. */
export interface PastAccess extends Pick<
  TracedAccess,
  'action' | 'target' | 'effect' | 'rule' | 'source' | 'outcome' | 'kind' | 'connection'
> {
  call: PastCall;
  /**
   * This is set where the call's record shows the decision of one of its accesses, which may be stricter than the
   * call's own.
   */
  isUpperBound?: boolean;
}

export function accessesOf(call: PastCall): PastAccess[] {
  const { action, target, effect, rule, source, outcome } = call;
  const accesses = call.accesses.map((access) => ({ ...access, call }));
  // No rule decides that a draft or a turn is reviewed.
  if (isReview(call)) return accesses;
  // Without its arguments, a call could not be judged again as it was.
  if (call.audit === 'none' && !isFileAction(action))
    return accesses.filter((one) => isFileAction(one.action));
  if (accesses.some((access) => access.action === action && access.target === target)) return accesses;
  const isUpperBound = accesses.some(
    (access) => STRICTNESS[access.effect] > 0 && access.effect === effect && access.rule === rule,
  );
  return [{ action, target, effect, rule, source, outcome, call, isUpperBound }, ...accesses];
}

export function decisionOf({ call, action, target, effect, rule }: PastAccess): PastDecision {
  return {
    session: call.session,
    call: call.id,
    time: call.time,
    agent: call.agent,
    action,
    target,
    effect,
    rule,
  };
}

function pastCall(details: CallDetails): PastCall {
  const answers = details.answers.filter(({ approver }) => approver !== null).map(({ answer }) => answer);
  const isApproved =
    answers.length > 0 && answers.every((answer) => answer === 'approved') && !details.undone;
  return {
    ...withoutDetails(details),
    args: details.action === 'tool' ? details.args : undefined,
    answer: isApproved ? 'approved' : answers.includes('denied') ? 'denied' : undefined,
  };
}

/** What agents did in one workspace. A trace is read again only once it has grown. */
export class History {
  private traces = new Map<string, { size: number; calls: PastCall[] }>();
  private known: PastAccess[] = [];

  constructor(
    private readonly state: string,
    private readonly root: string,
    private readonly query: Query = {},
    /** Older sessions are left out once there are this many calls. */
    private readonly enough = Infinity,
  ) {}

  /**
   * Returns the accesses session by session, oldest first. It is the same array until a trace grows, so callers can
   * cache by it.
   */
  accesses(): PastAccess[] {
    const traces: typeof this.traces = new Map();
    let total = 0;
    let hasChanged = false;
    for (const trace of findTraces(this.state, this.root, this.query).reverse()) {
      if (total >= this.enough) break;
      let read = this.traces.get(trace.folder);
      if (read?.size !== trace.size) {
        read = { size: trace.size, calls: readCalls(trace, this.query).map(pastCall) };
        hasChanged = true;
      }
      traces.set(trace.folder, read);
      total += read.calls.length;
    }
    if (hasChanged || traces.size !== this.traces.size) {
      this.known = [...traces.values()].reverse().flatMap(({ calls }) => calls.flatMap(accessesOf));
    }
    this.traces = traces;
    return this.known;
  }
}

/** Groups accesses by the key of the rule that decided them. A call counts once for each rule. */
export function decisionsByRule(accesses: PastAccess[]): Map<string, PastAccess[]> {
  const byRule = new Map<string, PastAccess[]>();
  for (const access of accesses) {
    if (access.rule === null || access.source === null || access.isUpperBound) continue;
    const key = ruleKey(access.source.replace(/:\d+$/, ''), access.rule);
    const decided = byRule.get(key) ?? [];
    if (decided.at(-1)?.call !== access.call) decided.push(access);
    byRule.set(key, decided);
  }
  return byRule;
}
