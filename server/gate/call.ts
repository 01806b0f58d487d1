import { sep } from 'node:path';
import { escapePath } from '../policy/matching/path-pattern';
import type { Policy } from '../policy/policy';
import { joinScopes } from '../policy/scope';
import type { Decision, GrantScope, Level, Scope } from '../protocol/decision';
import { HALT_RULE } from '../protocol/scope';
import type { Outcome, TracedAccess, TraceEvent } from '../protocol/trace';
import { holdEnforcement } from '../sandbox/level';
import { NO_NEWS, type UnheardNews } from '../sessions/news';
import type { Session } from '../sessions/session';
import { hasPassed } from '../sessions/state';
import type { Subagent } from '../sessions/subagents';
import { Refusal } from '../support/errors';
import { newId } from '../support/ids';
import type { Origin } from '../workspace/history/landings';
import type { AgentRule } from '../judge/agent-rules';
import { freeze } from './controls/freeze';
import { grantsFor } from './controls/grants';
import { type Asker, Judge, type Verdict } from '../judge/judge';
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
  /** Set where a person applies the kept changes of an earlier call, which no halt prevents. */
  byPerson?: boolean;
  /** A reason to review each of a command's changes, even one that the policy allows. */
  askBecause?: string;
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
  readonly subagent: Subagent | undefined;
  /** Set where its changes are on disk already. They may be the user's own, so a halt does not put them back. */
  hasWritten = false;
  /** For a path that it reads or changes: other paths whose restrictions hold there too, as for a link. */
  otherNames = new Map<string, string[]>();

  constructor(
    readonly services: Services,
    readonly session: Session,
    readonly request: CallRequest,
    readonly id = newId('call'),
    readonly news: UnheardNews = NO_NEWS,
  ) {
    this.subagent = request.subagent && session.subagent(request.subagent);
    this.level = holdEnforcement(services.folders.state).level;
  }

  /** The same call, with more known about it or with another caller waiting for it. */
  with(changes: Partial<CallRequest>): Call {
    return new Call(this.services, this.session, { ...this.request, ...changes }, this.id, this.news);
  }

  /** A new call by the same caller, which has an entry of its own in the trace. */
  another(changes: Partial<CallRequest> = {}): Call {
    return new Call(this.services, this.session, { ...this.request, ...changes }, newId('call'), this.news);
  }

  get home(): string {
    return this.services.folders.home;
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

  /** Whose its processes are, in the sandbox. */
  get owner(): string {
    return this.session.ownerFor(this.subagent);
  }

  get origin(): Origin {
    return { workspace: this.root, session: this.session.id, call: this.id, agent: this.agent };
  }

  get policy(): Policy {
    return this.services.policies.get(this.session.workspace).policy;
  }

  /** The prompt that it serves. A subagent goes on working for the one that started it. */
  get prompt(): string | null {
    return (this.subagent ?? this.session).prompt;
  }

  /** Why it is denied whatever it asks. */
  get halt(): string | null {
    if (this.request.byPerson || this.hasWritten) return null;
    const isLate = hasPassed(this.subagent?.delegation.expires ?? null);
    return this.session.halt ?? (isLate ? 'This subagent has expired. Report what you have.' : null);
  }

  /** Those of its session and of its subagent. A rule's `scope` also holds a subagent that started before it. */
  get scopes(): Scope[] {
    const { scopes, identity } = this.session.state;
    if (!this.subagent) return scopes;
    const { kind, scopes: own } = this.subagent.delegation;
    const ruled = this.judgeAs({ agent: identity.agent, grants: [] }).access({
      action: 'delegate',
      target: kind,
      cwd: this.root,
    });
    return joinScopes(scopes, own, ruled.scopes ?? []);
  }

  /** A judge for this moment. After any wait, make a new one. `counted`: limits that hold this very use already. */
  judge(moreGrants: GrantScope[] = [], counted: string[] = []): Judge {
    const ownFiles = (this.request.ownFiles ?? []).map(({ action, path }) => ({
      id: 'agent-files',
      action,
      pattern: escapePath(path.replaceAll(sep, '/')),
    }));
    const withOwnFiles = (scope: Scope): Scope =>
      ownFiles.reduce(
        (wider, { action, pattern }) => ({ ...wider, [action]: [...(wider[action] ?? []), pattern] }),
        scope,
      );
    return this.judgeAs(
      {
        agent: this.agent,
        grants: [
          ...grantsFor(this),
          ...ownFiles,
          ...moreGrants.map((scope) => ({ ...scope, id: 'approved' })),
        ],
        scopes: this.scopes.map(withOwnFiles),
        halt: this.halt,
      },
      counted,
    );
  }

  private judgeAs(who: Pick<Asker, 'agent' | 'grants' | 'scopes' | 'halt'>, counted: string[] = []): Judge {
    const { session } = this;
    const { identity, labels } = session.state;
    return new Judge({
      policy: this.policy,
      workspace: session.workspace,
      folders: this.services.folders,
      otherNames: this.otherNames,
      asker: {
        ...who,
        user: identity.user,
        task: identity.task ?? undefined,
        labels,
        time: new Date(),
        level: this.level,
        tempFolder: session.tempFolder,
        owns: (path) => session.owns(path),
        used: (key, per) => session.used(key, per) - Number(counted.includes(key)),
      },
    });
  }

  /** Every denial is recorded, however it came about, so this is where one freezes the session. */
  record(...events: TraceEvent[]): Promise<void> {
    const recorded = this.services.traces.append(this.root, this.session.id, ...events);
    const decisions = events.flatMap((event): Pick<Decision, 'effect' | 'rule' | 'source'>[] =>
      event.type === 'accesses' ? event.accesses : event.type === 'call' ? [event] : [],
    );
    for (const decision of decisions) this.freezeIfRuled(decision);
    return recorded;
  }

  freezeIfRuled({ effect, rule, source }: Pick<Decision, 'effect' | 'rule' | 'source'>): void {
    if (effect !== 'deny' || rule === null || this.halt || this.request.byPerson) return;
    if (!this.policy.freezing.some((one) => one.name === rule && one.source === source)) return;
    freeze(this.services, [this.session], `it broke rule ${rule} (${source})`, [this.id]).catch(
      (error: unknown) => console.error(error),
    );
  }

  /** Records the call itself, and what else is known by then. */
  async attempt(verdict: Verdict & { host?: boolean }, ...events: TraceEvent[]): Promise<void> {
    const { action, target, effect, rule, source, reason, risk } = verdict;
    const { halt } = this;
    if (halt && effect !== 'deny') {
      // It was judged before the session stopped, or not at all.
      await this.refuse({ ...verdict, effect: 'deny', rule: HALT_RULE, source: null, reason: halt });
      throw new Refusal(halt);
    }
    const { tool, args } = this.request;
    const who = { agent: this.agent, subagent: this.holder, prompt: this.prompt, level: this.level };
    const how = { delegation: this.subagent?.delegation, host: verdict.host || undefined };
    const decision = { effect, rule, source, reason, risk, policy: this.policy.hash };
    await this.record(
      { type: 'call', call: this.id, ...who, ...how, tool, action, target, args, ...decision },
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
