import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Grant } from '../protocol/grants';
import type { SessionIdentity } from '../protocol/trace';
import type { Workspace } from '../workspace/workspace';
import { Sandboxes } from './sandboxes';

/** What a session keeps when the daemon restarts. */
export interface SessionState {
  identity: SessionIdentity;
  labels: string[];
  grants: Grant[];
}

const WINDOW_MS = { min: 60_000, hour: 3_600_000 };

export class Session {
  readonly sandboxes: Sandboxes;
  /** The prompt that the agent is working on. */
  prompt: string | null = null;
  lastActive = Date.now();
  private readonly ending = new AbortController();
  private readonly uses = new Map<string, { total: number; times: number[] }>();
  /** For each file that the session created, when it last wrote it. */
  private readonly created = new Map<string, number>();
  private readonly news = new Map<Promise<string>, string | null>();

  constructor(
    readonly state: SessionState,
    readonly workspace: Workspace,
    private readonly folder: string,
    home: string,
    private readonly save: () => void,
  ) {
    const { root, gitFolder } = workspace;
    this.sandboxes = new Sandboxes({ id: state.identity.sandbox, workspace: root, gitFolder, home, folder });
  }

  get id(): string {
    return this.state.identity.session;
  }

  /** Aborts when the session ends. */
  get ended(): AbortSignal {
    return this.ending.signal;
  }

  get tempFolder(): string {
    return join(this.folder, 'tmp');
  }

  makeTempFolder(): string {
    mkdirSync(this.tempFolder, { recursive: true, mode: 0o700 });
    return this.tempFolder;
  }

  /** Those in force. */
  get grants(): Grant[] {
    return this.state.grants.filter(({ expires }) => expires === null || Date.parse(expires) > Date.now());
  }

  revoke(grant: string): void {
    this.state.grants = this.grants.filter(({ id }) => id !== grant);
    this.save();
  }

  grant(grant: Grant): void {
    this.state.grants.push(grant);
    this.save();
  }

  /** Notes that an access goes ahead: its labels stay with the session, and it counts against its limits. */
  carryOut({ labels, limitKeys }: { labels: string[]; limitKeys: string[] }): void {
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

  /** Holds the next call of the agent, or of its subagent `holder`, until `news` is known. Returns a way to drop it. */
  tellLater(holder: string | null, news: Promise<string>): () => void {
    this.news.set(news, holder);
    return () => this.news.delete(news);
  }

  async takeNews(holder: string | null, signal: AbortSignal | undefined): Promise<string[]> {
    const waiting = [...this.news].flatMap(([news, its]) => (its === holder ? [news] : []));
    const texts = await Promise.all(waiting);
    signal?.throwIfAborted();
    for (const news of waiting) this.news.delete(news);
    return texts;
  }

  /** Withdraws what waits and tears the sandbox down. Returns what could not be cleaned up. */
  end(): Promise<string[]> {
    this.ending.abort();
    return this.sandboxes.close();
  }
}
