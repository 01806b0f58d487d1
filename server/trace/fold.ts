import { type Decision, type Effect, type Level, STRICTNESS } from '../protocol/decision';
import { wasPaused } from '../protocol/scope';
import type {
  CallDetails,
  Outcome,
  SessionIdentity,
  StoredEvent,
  TracedAccess,
  TracedCall,
  TracedDiff,
} from '../protocol/trace';
import { oneLine } from '../support/text';
import { explainResult, isStoppingStatus, resultOf } from '../trace-view/account';
import { describeNotice } from '../trace-view/wording';

export type EventOf<Type extends StoredEvent['type']> = Extract<StoredEvent, { type: Type }>;

/** This identity is used until a trace's `session` event has been read. */
export function unknownIdentity(workspace: string, session: string): SessionIdentity {
  return { session, workspace, user: '', agent: '', task: null, conversation: '', sandbox: '', parent: null };
}

export function identityIn(event: EventOf<'session'>): SessionIdentity {
  const { session, workspace, user, agent, task, conversation, sandbox, parent } = event;
  return { session, workspace, user, agent, task, conversation, sandbox, parent };
}

/** A session is named by the first text that it has of these two: its task, and a prompt. */
export function titleIn(event: StoredEvent): string | null {
  const text = event.type === 'session' ? event.task : event.type === 'prompt' ? event.text : null;
  return oneLine(text?.replace(/\s+/g, ' ').trim() ?? '') || null;
}

/** The level and the policy that a session had last. */
export interface Footing {
  level: Level | null;
  policy: string | null;
}

export function noteFooting(footing: Footing, event: StoredEvent): void {
  if (event.type === 'call') footing.level = event.level;
  if (event.type === 'call' || event.type === 'policy') footing.policy = event.policy;
}

/** With no session open, a person's act gets one of its own, which is named after the event. This words that act. */
export function actIn({ agent, task }: SessionIdentity, event: StoredEvent): string | null {
  return agent === 'airlock' && task === event.type ? describeNotice(event) : null;
}

/** Whether the changes are taken back after this event. One that failed leaves them as they were before it. */
export const leavesUndone = ({ failed, redo }: EventOf<'undo'>): boolean =>
  failed === undefined ? !redo : Boolean(redo);

const isSameDecision = (one: TracedAccess, other: TracedAccess): boolean =>
  one.effect === other.effect && one.rule === other.rule && one.source === other.source;

type EventAboutCall = Extract<StoredEvent, { call: string | null }>;

export const callOf = (event: { type: string; call?: string | null }): string | null => event.call ?? null;

export const firstOutcome = (effect: Effect): Outcome => (effect === 'deny' ? 'denied' : 'pending');

/** Gathers the events of one call into what is known about it. */
export class CallFold {
  private readonly call: Omit<CallDetails, 'accesses' | 'diffs' | 'result' | 'explanation'>;
  private wasAbandoned = false;
  private readonly accesses = new Map<string | number, TracedAccess>();
  private connections = 0;
  private readonly diffs = new Map<string, TracedDiff>();
  private readonly asked = new Map<string, number>();

  constructor({ workspace: _, ...identity }: SessionIdentity, event: EventOf<'call'>) {
    const { type: _type, hash: _hash, seq: _seq, format: _format, call: id, time, ...fields } = event;
    const { effect, rule, source, reason, risk, policy } = event;
    this.call = {
      id,
      time,
      ...identity,
      ...fields,
      parent: event.delegation?.parent ?? identity.parent,
      outcome: firstOutcome(event.effect),
      admission: { effect, rule, source, reason, risk, policy },
      stopped: null,
      withheld: [],
      finished: null,
      answers: [],
      approver: null,
      waited: 0,
      note: null,
      status: null,
      output: null,
      undone: false,
    };
  }

  add(event: StoredEvent): void {
    if ('call' in event) this.addEventAboutCall(event);
  }

  /** Notes that its session has ended, so that it will get no outcome if it has none. */
  abandon(): void {
    this.wasAbandoned ||= this.call.outcome === 'pending';
  }

  private addEventAboutCall(event: EventAboutCall): void {
    const { call } = this;
    switch (event.type) {
      case 'call':
        // The constructor has taken this in.
        return;
      case 'review':
        if (!this.asked.has(event.review)) this.asked.set(event.review, Date.parse(event.time));
        return;
      case 'answer': {
        const { answer, approver, reason, sentBack, time } = event;
        const waited = Date.parse(time) - (this.asked.get(event.review) ?? Date.parse(time));
        this.asked.delete(event.review);
        call.answers.push({ answer, approver, reason, sentBack, time, waited });
        call.waited += waited;
        call.approver = approver ?? call.approver;
        return;
      }
      case 'accesses':
        for (const access of event.accesses) {
          const key = access.connection ? this.connections++ : `${access.action} ${access.target}`;
          // That entry was recorded before dialling, and the connection says the same and more.
          if (access.connection)
            this.accesses.delete(`net ${access.connection.host}:${access.connection.port}`);
          // A change that is recorded again, as it lands, was still decided by the policy of the first time.
          const earlier = this.accesses.get(key);
          const policy = earlier && isSameDecision(earlier, access) ? earlier.policy : event.policy;
          this.accesses.set(key, policy && policy !== call.policy ? { policy, ...access } : access);
        }
        for (const diff of event.diffs ?? []) this.diffs.set(diff.path, diff);
        return;
      case 'outcome':
        call.outcome = event.outcome;
        call.finished = event.outcome === 'pending' ? null : event.time;
        call.note = event.note ?? call.note;
        call.status = event.status ?? call.status;
        call.stopped = event.stopped ?? call.stopped;
        call.withheld = event.withheld ?? call.withheld;
        call.output = event.output ?? call.output;
        return;
      case 'undo':
        call.undone = leavesUndone(event);
        return;
      default:
        // A new event that names a call does not compile until it has a case above.
        event satisfies never;
    }
  }

  /** Its accesses as they were last recorded. In `details`, those still pending have the call's outcome. */
  recordedAccesses(): TracedAccess[] {
    return [...this.accesses.values()];
  }

  details(): CallDetails {
    const call = { ...this.call };
    const accesses = this.recordedAccesses().map((access) =>
      access.outcome === 'pending' ? { ...access, outcome: call.outcome } : access,
    );
    let deciding: TracedAccess | undefined;
    for (const access of accesses)
      if (STRICTNESS[access.effect] > STRICTNESS[(deciding ?? call).effect]) deciding = access;
    if (deciding) Object.assign(call, decisionOf(deciding, accesses));
    const result = resultOf({
      outcome: call.outcome,
      isUnjudged: wasPaused(call.admission),
      hasRun: call.status !== null,
      hasBadStatus: Boolean(call.status),
      hasRefusal: call.withheld.length > 0 || accesses.some(({ outcome }) => outcome === 'denied'),
      wasStopped: call.stopped !== null || isStoppingStatus(call.status),
      wasAbandoned: this.wasAbandoned,
      isUndone: call.undone,
    });
    if (result === 'denied' && call.answers.at(-1)?.sentBack) call.sentBack = true;
    const details = Object.assign(call, { result, accesses, diffs: [...this.diffs.values()] });
    return Object.assign(details, { explanation: explainResult(details) });
  }
}

/** An access's decision with a reason of its own, since its call's reason is that of another decision. */
function decisionOf(access: TracedAccess, all: TracedAccess[]): Omit<Decision, 'risk'> {
  const { effect, rule, source, action } = access;
  const recorded = access.reason ?? all.find((one) => one.reason && isSameDecision(one, access))?.reason;
  const decider =
    rule === null ? (source === null ? 'Airlock' : `The default for ${action}`) : `Rule \`${rule}\``;
  const reason = recorded ?? `${decider} ${effect === 'deny' ? 'denies' : 'asks before'} this.`;
  return { effect, rule, source, reason };
}

/** A call without its arguments, output and diffs. */
export function withoutDetails(details: CallDetails): TracedCall {
  const { args, approver, waited, note, output, diffs, admission, stopped, ...rest } = details;
  const { answers, finished, undone, subagent, prompt, ...call } = rest;
  return undone ? { ...call, undone } : call;
}
