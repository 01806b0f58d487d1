// A session is one agent's, or one terminal's, stretch of work in one workspace. `state` is the part that is
// stored and passes on to the conversation's next session. Every other field lives in memory until `dispose`.
import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Draft } from '../drafts/draft';
import type { Grant } from '../protocol/grants';
import type { ConfinedAgent } from '../sandbox/linux/confinement/confined-agent';
import { Refusal } from '../support/errors';
import { ReadCopies } from '../workspace/read-copies';
import type { Workspace } from '../workspace/workspace';
import { Attachments } from './attachments';
import { LimitCounts } from './limit-counts';
import { NewsQueue } from './news';
import { CHECKED_AT_TEARDOWN, type Sandboxes } from './sandboxes';
import { haltOf, hasPassed, type SessionState, type Subagent } from './state';
import { bindSubagent } from './subagents';

/** How long commands that were killed get to have their changes judged, before their files are removed. */
const LAST_COMMANDS_MS = 5000;

export class Session {
  /** The id of the prompt that the agent is working on. */
  prompt: string | null = null;
  /** That prompt's text, whose start names the session in a review. */
  promptText: string | null = null;
  lastActive = Date.now();
  /** The draft that takes its writes, and its agent's process where that is confined to the draft. */
  draft: Draft | undefined;
  confinedAgent: ConfinedAgent | undefined;
  /** The hash of the policy that the session's trace last named. */
  recordedPolicy: string | null = null;
  /** What its sandbox sees in the place of each secret, by the secret's name. */
  readonly placeholders = new Map<string, string>();
  /** The value of each secret that has been read, by its source as JSON. */
  readonly secretValues = new Map<string, string>();
  /** The commands that are fetching a secret's value at this moment, by the same key. */
  readonly secretFetches = new Map<string, Promise<void>>();
  /** Work that must be done before each further command starts. */
  readonly beforeCommand = new Set<() => Promise<void>>();
  readonly news = new NewsQueue();
  readonly limitCounts = new LimitCounts();
  readonly readCopies = new ReadCopies();
  readonly attachments = new Attachments();
  private readonly ending = new AbortController();
  /** For each file that the session created, when it last wrote it. */
  private readonly createdFiles = new Map<string, number>();
  private readonly runningCommands = new Set<Promise<unknown>>();
  /** The subagents that have run a command, each with the timer that ends its processes. */
  private readonly subagentExpiries = new Map<string, NodeJS.Timeout>();

  constructor(
    readonly state: SessionState,
    readonly workspace: Workspace,
    readonly sandboxes: Sandboxes,
    /** Stores `state`. Call it after each change that must outlive the daemon. */
    readonly save: () => void,
  ) {
    sandboxes.users.add(this.id);
  }

  get id(): string {
    return this.state.identity.session;
  }

  /** Aborts when the session ends. */
  get ended(): AbortSignal {
    return this.ending.signal;
  }

  /** Why all its calls are denied, where it is frozen or has expired. */
  get halt(): string | null {
    return haltOf(this.state);
  }

  isParentOf(other: Session): boolean {
    return other.state.identity.parent === this.id;
  }

  /** The subagent that the agent knows by this id. Its first call gives it an identity. */
  subagent(named: { id: string; kind: string }): Subagent {
    const known = this.state.subagents.find(({ key }) => key === named.id);
    if (known) return known;
    const bound = bindSubagent(this.state, named, this.prompt);
    this.save();
    return bound;
  }

  /** The name under which a sandbox runs a command. A subagent's processes are killed as it expires. */
  processOwnerFor(subagent: Subagent | undefined): string {
    if (!subagent) return this.id;
    const { id, expires } = subagent.delegation;
    const expire = (): void => {
      this.subagentExpiries.delete(id);
      this.sandboxes.stop(id);
    };
    if (!this.subagentExpiries.has(id))
      this.subagentExpiries.set(id, setTimeout(expire, Date.parse(expires) - Date.now() + 1).unref());
    return id;
  }

  get tempFolder(): string {
    return this.confinedAgent?.tempFolder ?? join(this.sandboxes.folder, 'tmp');
  }

  makeTempFolder(): string {
    if (!this.halt && !this.ended.aborted) mkdirSync(this.tempFolder, { recursive: true, mode: 0o700 });
    return this.tempFolder;
  }

  /** The session's own grants that have not expired. */
  get grants(): Grant[] {
    return this.state.grants.filter(({ expires }) => !hasPassed(expires));
  }

  revoke(grant: string): void {
    this.state.grants = this.grants.filter(({ id }) => id !== grant);
  }

  grant(grant: Grant): void {
    if (this.ended.aborted) throw new Refusal(`${this.id} is frozen or has ended`);
    this.state.grants = [...this.grants, grant];
  }

  /**
   * Notes that an access goes ahead: its labels stay with the session, and it counts against its limits.
   * Returns a function that takes the count back. A label is never taken back.
   */
  recordUse({ labels, limitKeys }: { labels: string[]; limitKeys: string[] }): () => void {
    const added = labels.filter((label) => !this.state.labels.includes(label));
    if (added.length > 0) {
      this.state.labels.push(...added);
      this.save();
    }
    return this.limitCounts.add(limitKeys);
  }

  /** Whether the session created this file and nobody else has changed it. */
  owns(path: string): boolean {
    const written = this.createdFiles.get(path);
    if (written === undefined) return false;
    const stat = lstatSync(path, { throwIfNoEntry: false });
    return !stat || stat.isDirectory() || Math.floor(stat.ctimeMs) <= written;
  }

  /** Notes that the session has just written these paths, and owns them. */
  own(paths: string[]): void {
    const now = Date.now();
    for (const path of paths) this.createdFiles.set(path, now);
  }

  /** Giving a file a new time changes it, but not whose it is. Each path comes with its change time before that. */
  keepOwning(retimed: Map<string, number>): void {
    const isOwn = ([path, changed]: [string, number]): boolean =>
      Math.floor(changed) <= (this.createdFiles.get(path) ?? -1);
    this.own([...retimed].filter(isOwn).map(([path]) => path));
  }

  /** Makes `dispose` wait for a command, whose changes are in the sandbox's files until they are judged. */
  async during<Result>(command: Promise<Result>): Promise<Result> {
    this.runningCommands.add(command);
    try {
      return await command;
    } finally {
      this.runningCommands.delete(command);
    }
  }

  /** Withdraws the session's reviews, revokes its grants, forgets its secrets, kills its processes and leaves its sandbox. */
  async dispose(): Promise<{ problems: string[]; checked: string[]; revoked: string[] }> {
    const revoked = this.grants.map(({ id }) => id);
    this.state.grants = [];
    this.ending.abort();
    this.placeholders.clear();
    this.secretValues.clear();
    for (const owner of [this.id, ...this.subagentExpiries.keys()]) this.sandboxes.stop(owner);
    for (const timer of this.subagentExpiries.values()) clearTimeout(timer);
    const deadline = delay(LAST_COMMANDS_MS, null, { ref: false });
    await Promise.race([Promise.allSettled(this.runningCommands), deadline]);
    const stillRunning = this.runningCommands.size > 0 ? ['A command could not be ended.'] : [];
    const remains = await this.sandboxes.leave(this.id);
    const stillInForce = [
      ...this.grants.map(({ id }) => `${id} is still in force.`),
      ...[...this.placeholders.keys()].map((name) => `The secret ${name} still has a placeholder.`),
    ];
    const checked = [...(remains ? CHECKED_AT_TEARDOWN : []), 'grants', 'placeholders'];
    return { problems: [...(remains ?? stillRunning), ...stillInForce], checked, revoked };
  }
}
