import { type Effect, STRICTNESS } from '../protocol/decision';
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

type EventAboutCall = Extract<StoredEvent, { call: string | null }>;

export const callOf = (event: { type: string; call?: string | null }): string | null => event.call ?? null;

export const firstOutcome = (effect: Effect): Outcome => (effect === 'deny' ? 'denied' : 'pending');

/** Gathers the events of one call into what is known about it. */
export class CallFold {
  private readonly call: Omit<CallDetails, 'accesses' | 'diffs'>;
  private readonly accesses = new Map<string | number, TracedAccess>();
  private connections = 0;
  private readonly diffs = new Map<string, TracedDiff>();
  private readonly asked = new Map<string, number>();

  constructor({ workspace: _, ...identity }: SessionIdentity, event: EventOf<'call'>) {
    const { type: _type, hash: _hash, seq: _seq, format: _format, call: id, time, ...fields } = event;
    this.call = {
      id,
      time,
      ...identity,
      ...fields,
      parent: event.delegation?.parent ?? identity.parent,
      outcome: firstOutcome(event.effect),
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
        const { answer, approver, reason, time } = event;
        const waited = Date.parse(time) - (this.asked.get(event.review) ?? Date.parse(time));
        this.asked.delete(event.review);
        call.answers.push({ answer, approver, reason, time, waited });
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
          this.accesses.set(key, access);
        }
        for (const diff of event.diffs ?? []) this.diffs.set(diff.path, diff);
        return;
      case 'outcome':
        call.outcome = event.outcome;
        call.finished = event.outcome === 'pending' ? null : event.time;
        call.note = event.note ?? call.note;
        call.status = event.status ?? call.status;
        call.output = event.output ?? call.output;
        return;
      case 'undo':
        call.undone = event.failed === undefined ? !event.redo : Boolean(event.redo);
        return;
      default:
        // A new event that names a call does not compile until it has a case above.
        event satisfies never;
    }
  }

  details(): CallDetails {
    const call = { ...this.call };
    const accesses = [...this.accesses.values()].map((access) =>
      access.outcome === 'pending' ? { ...access, outcome: call.outcome } : access,
    );
    for (const { effect, rule, source } of accesses) {
      if (STRICTNESS[effect] > STRICTNESS[call.effect]) Object.assign(call, { effect, rule, source });
    }
    return { ...call, accesses, diffs: [...this.diffs.values()] };
  }
}

/** A call without its arguments, output and diffs. */
export function withoutDetails(details: CallDetails): TracedCall {
  const { args, approver, waited, note, status, output, diffs, ...rest } = details;
  const { answers, finished, undone, subagent, prompt, ...call } = rest;
  return undone ? { ...call, undone } : call;
}
