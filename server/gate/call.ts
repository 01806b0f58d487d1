import { sep } from 'node:path';
import { escapePath } from '../policy/path-pattern';
import type { Policy } from '../policy/policy';
import type { Decision, GrantScope, Level } from '../protocol/decision';
import type { Outcome, TracedAccess, TraceEvent } from '../protocol/trace';
import { detectEnforcement } from '../sandbox/level';
import type { Session } from '../sessions/session';
import { newId } from '../support/ids';
import type { Origin } from '../workspace/landings';
import type { AgentRule } from './agent-rules';
import { grantsFor } from './grants';
import { Judge, type Verdict } from './judge';
import type { Services } from './services';

/** What an adapter knows about any call. */
export interface CallRequest {
  /** The agent's name for the tool. */
  tool: string;
  /** Without file contents. */
  args: Record<string, unknown>;
  cwd: string;
  subagent?: { id: string; kind: string };
  /** Aborts when the caller stops waiting. */
  signal?: AbortSignal;
  /** Told as a review opens, for a caller that can show it. */
  waiting?(review: string): void;
  /** For a command. */
  agentRules?: AgentRule[];
  /** Places outside the workspace where the agent keeps its own notes for this conversation. */
  ownFiles?: { action: 'read' | 'write'; path: string }[];
}

export interface Denied {
  allowed: false;
  /** For the agent. */
  reason: string;
}

/** What the gate tells an adapter: no, or go ahead in this way. */
export type Ruling<How = object> = Denied | ({ allowed: true; note?: string } & How);

export function traced(verdict: Verdict, outcome: Outcome): TracedAccess {
  const { action, target, effect, rule, source } = verdict;
  return { action, target, effect, outcome, rule, source };
}

/** A decision's reason, with where to find its rule and with no full stop. */
export function explain({ reason, rule, source }: Decision): string {
  const origin = [rule && `rule ${rule}`, source].filter(Boolean).join(', ');
  const clause = reason.replace(/\.$/, '');
  return origin ? `${clause} (${origin})` : clause;
}

/** One call on its way through the gate: who makes it, and how it is judged and recorded. */
export class Call {
  readonly level: Level;

  constructor(
    readonly services: Services,
    readonly session: Session,
    readonly request: CallRequest,
    readonly id = newId('call'),
  ) {
    this.level = detectEnforcement(services.folders.state).level;
  }

  get root(): string {
    return this.session.workspace.root;
  }

  get agent(): string {
    const { agent } = this.session.state.identity;
    return this.request.subagent ? `${agent}/${this.request.subagent.kind}` : agent;
  }

  get holder(): string | null {
    return this.request.subagent?.id ?? null;
  }

  get origin(): Origin {
    return { workspace: this.root, session: this.session.id, call: this.id, agent: this.agent };
  }

  get policy(): Policy {
    return this.services.policies.get(this.session.workspace).policy;
  }

  /** A judge for this moment. After any wait, make a new one. */
  judge(moreGrants: GrantScope[] = []): Judge {
    const { session } = this;
    const { identity, labels } = session.state;
    const ownFiles = (this.request.ownFiles ?? []).map(({ action, path }) => ({
      id: 'agent-files',
      action,
      pattern: escapePath(path.replaceAll(sep, '/')),
    }));
    const unrecorded = [...ownFiles, ...moreGrants.map((scope) => ({ ...scope, id: 'approved' }))];
    return new Judge({
      policy: this.policy,
      workspace: session.workspace,
      folders: this.services.folders,
      asker: {
        agent: this.agent,
        user: identity.user,
        task: identity.task ?? undefined,
        labels,
        time: new Date(),
        level: this.level,
        tempFolder: session.tempFolder,
        grants: [...grantsFor(this), ...unrecorded],
        owns: (path) => session.owns(path),
        used: (key, per) => session.used(key, per),
      },
    });
  }

  record(...events: TraceEvent[]): Promise<void> {
    return this.services.traces.append(this.root, this.session.id, ...events);
  }

  /** Records the call itself, and what else is known by then. */
  attempt(
    { action, target, effect, rule, source, reason, risk }: Verdict,
    ...events: TraceEvent[]
  ): Promise<void> {
    const { tool, args } = this.request;
    const who = { agent: this.agent, subagent: this.holder, prompt: this.session.prompt, level: this.level };
    const decision = { effect, rule, source, reason, risk, policy: this.policy.hash };
    return this.record(
      { type: 'call', call: this.id, ...who, tool, action, target, args, ...decision },
      ...events,
    );
  }

  outcome(outcome: Outcome, note?: string): TraceEvent {
    return { type: 'outcome', call: this.id, outcome, note };
  }

  /** Ends a call that was recorded already. */
  async deny(why: string): Promise<Denied> {
    const reason = `Airlock denied this call: ${why}`;
    await this.record(this.outcome('denied', reason));
    return { allowed: false, reason };
  }

  /** Records and ends a call that the policy denies. */
  async refuse(verdict: Verdict, ...events: TraceEvent[]): Promise<Denied> {
    await this.attempt(verdict, ...events);
    return this.deny(
      `${explain(verdict)}. Another tool or route will be refused too; ask the user if you need it.`,
    );
  }
}
