// A `Call` says who asks, from where, and under which id the trace knows the call. It never changes: whoever
// learns more about a call makes a copy with `with` or `knowing`. What does change belongs to its session.
import { sep } from 'node:path';
import type { AgentRule } from '../judge/agent-rules';
import { type Asker, Judge, type Verdict } from '../judge/judge';
import { escapePath } from '../policy/matching/path-pattern';
import type { Policy } from '../policy/policy';
import { joinScopes } from '../policy/scope';
import type { Decision, GrantScope, Level, Scope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import { HALT_RULE } from '../protocol/scope';
import type { Outcome, TraceEvent } from '../protocol/trace';
import type { WorkspaceSecrets } from '../secrets/store';
import type { UnheardNews } from '../sessions/news';
import type { Session } from '../sessions/session';
import { hasPassed, type Subagent } from '../sessions/state';
import { Refusal } from '../support/errors';
import { newId } from '../support/ids';
import { logError } from '../support/log';
import type { Origin } from '../workspace/history/landings';
import { type Audited, CallAudit } from './audit';
import { type Denied, explain, NO_OTHER_ROUTE } from './ruling';
import type { Services } from './services';
import { WorkspaceFiles } from './workspace-files';
import type { Shell } from '../protocol/run';

/** What an adapter knows about any call. */
export interface CallRequest {
  /** The agent's name for the tool. */
  tool: string;
  /** The tool's arguments, without file contents. */
  args: Record<string, unknown>;
  cwd: string;
  /** The language of the call's command, where that is not Bash. */
  shell?: Shell;
  subagent?: { id: string; kind: string };
  /** Aborts when the caller stops waiting. */
  signal?: AbortSignal;
  /** Is called as a review opens, for a caller that can show it. */
  waiting?(review: string): void;
  /** Set where a person applies the shelved changes of an earlier call, which no freeze or expiry prevents. */
  byPerson?: boolean;
  /** A reason to review each of a command's changes, even one that the policy allows. */
  askBecause?: string;
  /** Set where a person can be asked only at the terminal that the command will take, so a push is asked about first. */
  asksBeforePush?: boolean;
  /** The rules of the agent's own settings that apply to a command. */
  agentRules?: AgentRule[];
  /** Places outside the workspace where the agent stores its own notes for this conversation. */
  ownFiles?: { action: 'read' | 'write'; path: string }[];
}

/** What the gate has found out about a call. */
interface CallFacts {
  level: Level;
  audit: CallAudit;
  /** Set where its changes are on disk already. They may be the user's own, so a freeze does not put them back. */
  hasWritten?: boolean;
  /** For a path that it reads or changes: other paths whose restrictions apply there too, as for a hard link. */
  otherNames?: Map<string, string[]>;
  /** The linked worktrees that its command adds. For this call alone, they are parts of the workspace already. */
  newWorktrees?: string[];
}

/** Assumptions under which a call is judged, beside what its session says. */
export interface Assumptions {
  /** Grants that apply to this judgement only. */
  grants?: (GrantScope & { id?: string })[];
  /** By a limited rule's key: uses to add to the session's count or, where negative, to leave out of it. */
  uses?: ReadonlyMap<string, number>;
}

type RuledDecision = Pick<Decision, 'effect' | 'rule' | 'source'>;

export class Call {
  readonly subagent: Subagent | undefined;

  constructor(
    /** Only the modules that open reviews, apply pauses or run the proxy use this. Others use the getters below. */
    readonly services: Services,
    readonly session: Session,
    readonly request: Readonly<CallRequest>,
    readonly id = newId('call'),
    private readonly facts: CallFacts = {
      level: services.levels.detectAndRecord().level,
      audit: new CallAudit(session.workspace.root, request.cwd),
    },
  ) {
    this.subagent = request.subagent && session.subagent(request.subagent);
  }

  /** The same call, with more in its request or with another caller waiting for it. */
  with(changes: Partial<CallRequest>): Call {
    return new Call(this.services, this.session, { ...this.request, ...changes }, this.id, this.facts);
  }

  /** The same call, with more known about the files that it touches. */
  knowing(facts: Omit<CallFacts, 'level' | 'audit'>): Call {
    return new Call(this.services, this.session, this.request, this.id, { ...this.facts, ...facts });
  }

  /** A new call by the same caller, which has an entry of its own in the trace. */
  another(changes: Partial<CallRequest> = {}): Call {
    return new Call(this.services, this.session, { ...this.request, shell: undefined, ...changes });
  }

  get level(): Level {
    return this.facts.level;
  }

  /** Why no command can run at the call's level now, with what to do about it. Null where one can. */
  whyCommandsCannotRun(): string | null {
    return this.services.levels.whyCommandsCannotRun(this.level);
  }

  get home(): string {
    return this.services.folders.home;
  }

  get root(): string {
    return this.session.workspace.root;
  }

  get files(): WorkspaceFiles {
    return new WorkspaceFiles(this.services, this.root, this.session.draft?.files);
  }

  get secrets(): WorkspaceSecrets {
    return this.services.secrets.of(this.root);
  }

  get redactor(): ReturnType<Services['traces']['redactor']> {
    return this.services.traces.redactor(this.root);
  }

  get newWorktrees(): string[] {
    return this.facts.newWorktrees ?? [];
  }

  get policy(): Policy {
    return this.services.policies.get(this.session.workspace, this.newWorktrees).policy;
  }

  get agent(): string {
    const { agent } = this.session.state.identity;
    return this.request.subagent ? `${agent}/${this.request.subagent.kind}` : agent;
  }

  /** The agent's id for the subagent that makes the call, or null for the agent itself. Grants and news go by it. */
  get holder(): string | null {
    return this.request.subagent?.id ?? null;
  }

  /** The name under which the sandbox runs this call's processes, so that it can kill them together. */
  get processOwner(): string {
    return this.session.processOwnerFor(this.subagent);
  }

  get origin(): Origin {
    return { workspace: this.root, session: this.session.id, call: this.id, agent: this.agent };
  }

  /** The prompt that it serves. A subagent goes on working for the one that started it. */
  get prompt(): string | null {
    return (this.subagent ?? this.session).prompt;
  }

  get news(): UnheardNews {
    return this.session.news.unheardBy(this.holder, this.request.signal);
  }

  /** Why the call is denied whatever it asks, where its session is frozen or it comes too late. */
  get halt(): string | null {
    if (this.request.byPerson || this.facts.hasWritten) return null;
    const isLate = hasPassed(this.subagent?.delegation.expires ?? null);
    return this.session.halt ?? (isLate ? 'This subagent has expired. Report what you have.' : null);
  }

  /** Whether it comes from a subagent or a child session, which inherits no grant. */
  get isDelegated(): boolean {
    return this.holder !== null || this.session.state.identity.parent !== null;
  }

  /** The grants that it may use. The lunch switch is not among them, because that only answers reviews of edits. */
  get grants(): Grant[] {
    const own = this.session.grants.filter(({ holder }) => holder === this.holder);
    const shared = this.isDelegated ? [] : this.services.repositoryGrants.usable(this.session.workspace);
    return own.concat(shared.filter(({ lunch }) => !lunch));
  }

  /** A text that differs between two moments if a person has changed what the call may do in between. */
  get permissionsStamp(): string {
    return JSON.stringify([this.halt, this.policy.hash, this.grants.map(({ id }) => id)]);
  }

  /** The scopes of its session and its subagent. A rule's `scope` also confines a subagent that started before it. */
  get scopes(): Scope[] {
    const { scopes, identity } = this.session.state;
    if (!this.subagent) return scopes;
    const { kind, scopes: own } = this.subagent.delegation;
    const delegation = { action: 'delegate', target: kind, cwd: this.root } as const;
    const ruled = this.judgeAs({ agent: identity.agent, grants: [] }).access(delegation);
    return joinScopes(scopes, own, ruled.scopes ?? []);
  }

  /** Makes a judge for this moment. After any wait, make a new one. */
  judge(grants: Assumptions['grants'] = [], uses?: Assumptions['uses']): Judge {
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
    const assumed = grants.map((grant) => ({ ...grant, id: grant.id ?? 'approved' }));
    const who = {
      agent: this.agent,
      grants: [...this.grants, ...ownFiles, ...assumed],
      scopes: this.scopes.map(withOwnFiles),
      halt: this.halt,
    };
    return this.judgeAs(who, uses);
  }

  private judgeAs(
    who: Pick<Asker, 'agent' | 'grants' | 'scopes' | 'halt'>,
    uses?: Assumptions['uses'],
  ): Judge {
    const { session } = this;
    const { identity, labels } = session.state;
    return new Judge({
      policy: this.policy,
      workspace: session.workspace,
      folders: this.services.folders,
      otherNames: this.facts.otherNames,
      shell: this.request.shell,
      draft: session.draft?.files,
      asker: {
        ...who,
        user: identity.user,
        task: identity.task ?? undefined,
        labels,
        time: new Date(),
        level: this.level,
        tempFolder: session.tempFolder,
        owns: (path) => session.owns(path),
        used: (key, per) => session.limitCounts.used(key, per) + (uses?.get(key) ?? 0),
      },
    });
  }

  private auditJudge(): Judge | null {
    return this.policy.lowersAudit ? this.judgeAs({ agent: this.agent, grants: [] }) : null;
  }

  /** For a call that stands in for an earlier one, whose entry in the trace is open: records no more than that did. */
  auditAs(earlier: Audited): void {
    this.facts.audit.open(earlier, this.auditJudge());
  }

  /** Appends to the trace. Every denial is recorded, however it came about, so this is where one freezes the session. */
  record(...events: TraceEvent[]): Promise<void> {
    const audited = this.facts.audit.filter(events, () => this.auditJudge(), this.session.draft);
    const { traces } = this.services;
    // A command's accesses are judged later than the command, and so perhaps by another policy.
    const policy = events.some(({ type }) => type === 'call' || type === 'accesses')
      ? this.policy
      : undefined;
    const stamped = audited.map((event) =>
      event.type === 'accesses' ? { ...event, policy: policy?.hash } : event,
    );
    const recorded = traces.append(this.root, this.session.id, ...stamped);
    if (policy) recorded.then(() => traces.keepPolicy(this.root, this.session.id, policy)).catch(() => {});
    const decisions = events.flatMap((event): RuledDecision[] =>
      event.type === 'accesses'
        ? event.accesses.filter(({ inferred }) => !inferred)
        : event.type === 'call'
          ? [event]
          : [],
    );
    for (const decision of decisions) this.freezeIfRuled(decision);
    return recorded;
  }

  /** Freezes the session if this is a denial by a rule that says `freeze`. */
  freezeIfRuled({ effect, rule, source }: RuledDecision): void {
    if (effect !== 'deny' || rule === null || this.halt || this.request.byPerson) return;
    if (!this.policy.freezing.some((one) => one.name === rule && one.source === source)) return;
    this.services
      .freezeSession(this.session, `it broke rule ${rule} (${source})`, this.id)
      .catch((error: unknown) => logError(error, this.id));
  }

  /** Opens the call's entry in the trace, together with whatever else is known by then. */
  async attempt(verdict: Verdict & { host?: boolean }, ...events: TraceEvent[]): Promise<void> {
    const { action, target, effect, rule, source, reason, risk } = verdict;
    const { halt } = this;
    if (halt && effect !== 'deny') {
      // The call was judged before the session stopped, or not at all.
      await this.refuse({ ...verdict, effect: 'deny', rule: HALT_RULE, source: null, reason: halt });
      throw new Refusal(halt);
    }
    const { tool, args, shell } = this.request;
    const who = { agent: this.agent, subagent: this.holder, prompt: this.prompt, level: this.level };
    const how = {
      delegation: this.subagent?.delegation,
      host: verdict.host || undefined,
      shell: shell === 'bash' ? undefined : shell,
    };
    // A draft's own review is what lands its files, and a command on the host writes in place.
    const draft = this.request.byPerson || verdict.host ? undefined : this.session.draft?.id;
    const decision = { effect, rule, source, reason, risk, policy: this.policy.hash };
    await this.record(
      { type: 'call', call: this.id, ...who, ...how, draft, tool, action, target, args, ...decision },
      ...events,
    );
  }

  outcome(outcome: Outcome, note?: string): TraceEvent {
    return { type: 'outcome', call: this.id, outcome, note };
  }

  /** Ends a call whose entry in the trace is open already. */
  async deny(why: string): Promise<Denied> {
    const reason = `Airlock denied this call: ${why}`;
    await this.record(this.outcome('denied', reason));
    return { allowed: false, reason, news: this.news };
  }

  /** Records and ends a call that the policy denies. */
  async refuse(verdict: Verdict, ...events: TraceEvent[]): Promise<Denied> {
    await this.attempt(verdict, ...events);
    return this.deny(`${explain(verdict)}. ${NO_OTHER_ROUTE}`);
  }
}
