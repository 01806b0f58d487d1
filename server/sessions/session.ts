import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Grant } from '../protocol/grants';
import { Refusal } from '../support/errors';
import { ReadCopies } from '../workspace/read-copies';
import type { Workspace } from '../workspace/workspace';
import { Attachments } from './attachments';
import { NewsQueue } from './news';
import { CHECKED, type Sandboxes } from './sandboxes';
import { haltOf, hasPassed, type SessionState } from './state';
import { bindSubagent, type Subagent } from './subagents';

/** How long commands that were killed get to have their changes judged, before their files go. */
const SETTLING_MS = 5000;
const WINDOW_MS = { min: 60_000, hour: 3_600_000 };

export class Session {
  /** The prompt that the agent is working on. */
  prompt: string | null = null;
  lastActive = Date.now();
  /** What its sandbox sees in the place of each secret, by the secret's name. */
  readonly placeholders = new Map<string, string>();
  /** What must be looked at before each further command starts. */
  readonly beforeCommand = new Set<() => Promise<void>>();
  readonly news = new NewsQueue();
  readonly attachments = new Attachments();
  readonly readCopies = new ReadCopies();
  private readonly ending = new AbortController();
  private readonly uses = new Map<string, { total: number; times: number[] }>();
  /** For each file that the session created, when it last wrote it. */
  private readonly created = new Map<string, number>();
  private readonly commands = new Set<Promise<unknown>>();
  /** The subagents that have run a command, each with the timer that ends its processes. */
  private readonly owners = new Map<string, NodeJS.Timeout>();

  constructor(
    readonly state: SessionState,
    readonly workspace: Workspace,
    readonly sandboxes: Sandboxes,
    /** Makes a change of `state` last. */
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

  /** The name under which a sandbox runs a command. A subagent's processes end as it expires. */
  ownerFor(subagent: Subagent | undefined): string {
    if (!subagent) return this.id;
    const { id, expires } = subagent.delegation;
    const expire = (): void => {
      this.owners.delete(id);
      this.sandboxes.stop(id);
    };
    if (!this.owners.has(id))
      this.owners.set(id, setTimeout(expire, Date.parse(expires) - Date.now() + 1).unref());
    return id;
  }

  get tempFolder(): string {
    return join(this.sandboxes.folder, 'tmp');
  }

  makeTempFolder(): string {
    if (!this.halt && !this.ended.aborted) mkdirSync(this.tempFolder, { recursive: true, mode: 0o700 });
    return this.tempFolder;
  }

  /** Those in force. */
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

  /** Notes that an access goes ahead: its labels stay with the session, and it counts against its limits. */
  recordUse({ labels, limitKeys }: { labels: string[]; limitKeys: string[] }): void {
    const now = Date.now();
    for (const key of limitKeys) {
      const use = this.uses.get(key) ?? { total: 0, times: [] };
      use.total++;
      use.times.push(now);
      while ((use.times[0] ?? now) < now - WINDOW_MS.hour) use.times.shift();
      this.uses.set(key, use);
    }
    const added = labels.filter((label) => !this.state.labels.includes(label));
    if (added.length === 0) return;
    this.state.labels.push(...added);
    this.save();
  }

  used(key: string, per: 'min' | 'hour' | 'session'): number {
    const use = this.uses.get(key);
    if (!use || per === 'session') return use?.total ?? 0;
    const since = Date.now() - WINDOW_MS[per];
    return use.times.length - 1 - use.times.findLastIndex((time) => time <= since);
  }

  /** Whether the session created this file and nobody else has changed it. */
  owns(path: string): boolean {
    const written = this.created.get(path);
    if (written === undefined) return false;
    const stat = lstatSync(path, { throwIfNoEntry: false });
    return !stat || stat.isDirectory() || Math.floor(stat.ctimeMs) <= written;
  }

  /** Notes that the session has just written these paths, and owns them. */
  own(paths: string[]): void {
    const now = Date.now();
    for (const path of paths) this.created.set(path, now);
  }

  tellLater(holder: string | null, news: Promise<string>): () => void {
    return this.news.add(holder, news);
  }

  /** Waits for the news of the agent, or of its subagent `holder`, and marks it as heard. */
  async takeNews(holder: string | null, signal: AbortSignal | undefined): Promise<string[]> {
    return (await this.news.waitFor(holder, signal)).deliver();
  }

  /** Keeps the sandbox's files until a command is through the gate. */
  async during<Result>(command: Promise<Result>): Promise<Result> {
    this.commands.add(command);
    try {
      return await command;
    } finally {
      this.commands.delete(command);
    }
  }

  /** Withdraws what waits, revokes what it holds, kills its processes and leaves its sandbox. */
  async end(): Promise<{ problems: string[]; checked: string[]; revoked: string[] }> {
    const revoked = this.grants.map(({ id }) => id);
    this.state.grants = [];
    this.ending.abort();
    this.placeholders.clear();
    for (const owner of [this.id, ...this.owners.keys()]) this.sandboxes.stop(owner);
    for (const timer of this.owners.values()) clearTimeout(timer);
    await Promise.race([Promise.allSettled(this.commands), delay(SETTLING_MS, null, { ref: false })]);
    const unsettled = this.commands.size > 0 ? ['A command could not be ended.'] : [];
    const remains = await this.sandboxes.leave(this.id);
    const held = [
      ...this.grants.map(({ id }) => `${id} is still in force.`),
      ...[...this.placeholders.keys()].map((name) => `The secret ${name} still has a placeholder.`),
    ];
    const checked = [...(remains ? CHECKED : []), 'grants', 'placeholders'];
    return { problems: [...(remains ?? unsettled), ...held], checked, revoked };
  }
}
