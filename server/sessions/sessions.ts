import { readdirSync, rmSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import type { SessionIdentity, TraceEvent } from '../protocol/trace';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { fileNameFor, newId } from '../support/ids';
import { readRecord, writeRecord } from '../support/records';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import { Session, type SessionState } from './session';

const FORMAT = 1;
/** An agent that is killed sends no farewell, so its session ends after this long without a call. */
export const ABANDONED_AFTER_MS = 12 * 3_600_000;
const FORGOTTEN_AFTER_MS = 30 * 24 * 3_600_000;

/** The daemon's binding of an agent's own id for a conversation. */
interface Conversation {
  conversation: string;
  /** Null once its session has ended. */
  state: SessionState | null;
}

export interface SessionRequest {
  workspace: Workspace;
  agent: string;
  task?: string;
  /** The agent's own id for the conversation, by which its later calls find the session. */
  key?: string;
}

/** The name of the account that the daemon, and so every client, runs as. */
export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run as a user id that has no entry in /etc/passwd.
    return `uid-${process.getuid?.()}`;
  }
}

export class Sessions {
  private readonly byId = new Map<string, { session: Session; path: string | null }>();
  private readonly byPath = new Map<string, Session>();

  constructor(
    private readonly folders: Folders,
    private readonly record: (identity: SessionIdentity, event: TraceEvent) => Promise<void>,
  ) {}

  get all(): Session[] {
    return [...this.byId.values()].map(({ session }) => session);
  }

  get(id: string): Session {
    const session = this.byId.get(id)?.session;
    if (!session) throw new Refusal(`there is no open session ${id}`);
    return session;
  }

  /** The open session of a conversation, also where an earlier daemon started it. */
  find(agent: string, key: string): Session | undefined {
    const path = this.pathOf(agent, key);
    const open = this.byPath.get(path);
    if (open) return open;
    const state = readRecord<Conversation>(path, FORMAT)?.state;
    if (!state) return undefined;
    // The workspace stays fixed, but a grant must not wake up long after its session went quiet.
    if (statSync(path).mtimeMs < Date.now() - ABANDONED_AFTER_MS) state.grants = [];
    return this.add(state, workspaceAt(state.identity.workspace), path);
  }

  async start({ workspace, agent, task, key }: SessionRequest): Promise<Session> {
    const path = key === undefined ? null : this.pathOf(agent, key);
    const earlier = path === null ? undefined : readRecord<Conversation>(path, FORMAT);
    const identity: SessionIdentity = {
      session: newId('session'),
      workspace: workspace.root,
      user: userName(),
      agent,
      task: task ?? null,
      conversation: earlier?.conversation ?? newId('conversation'),
      sandbox: newId('sandbox'),
      parent: null,
    };
    const state: SessionState = { identity, labels: [], grants: [] };
    this.store(path, identity, state);
    const session = this.add(state, workspace, path);
    try {
      await this.record(identity, { type: 'session', ...identity });
    } catch (error) {
      this.remove(session);
      if (path !== null) rmSync(path, { force: true });
      throw error;
    }
    return session;
  }

  /** Stands for a session that may have ended, so that a person can still apply what it proposed. */
  standIn(identity: SessionIdentity): Session {
    const open = this.byId.get(identity.session)?.session;
    return open ?? this.make({ identity, labels: [], grants: [] }, workspaceAt(identity.workspace), null);
  }

  async end(session: Session, reason: string): Promise<string[]> {
    const bound = this.byId.get(session.id);
    if (!bound) return [];
    const { identity } = session.state;
    this.remove(session);
    const ended = session.end();
    this.store(bound.path, identity, null);
    const problems = await ended;
    await this.record(identity, { type: 'teardown', reason, problems });
    return problems;
  }

  /** As the daemon exits. A conversation goes on under the next daemon, though its processes do not. */
  async close(): Promise<void> {
    for (const { session, path } of this.byId.values()) {
      await (path === null ? this.end(session, 'the daemon stopped') : session.end());
    }
  }

  forgetOldConversations(): void {
    const folder = join(this.folders.state, 'conversations');
    for (const name of unlessMissing(() => readdirSync(folder)) ?? []) {
      if (statSync(join(folder, name)).mtimeMs < Date.now() - FORGOTTEN_AFTER_MS) rmSync(join(folder, name));
    }
  }

  private pathOf(agent: string, key: string): string {
    return join(this.folders.state, 'conversations', `${fileNameFor(`${agent}\n${key}`)}.json`);
  }

  private store(path: string | null, { conversation }: SessionIdentity, state: SessionState | null): void {
    if (path !== null) writeRecord(path, FORMAT, { conversation, state } satisfies Conversation);
  }

  private make(state: SessionState, workspace: Workspace, path: string | null): Session {
    const folder = join(this.folders.state, 'sandboxes', state.identity.sandbox);
    const session: Session = new Session(state, workspace, folder, this.folders.home, () => {
      if (!session.ended.aborted) this.store(path, state.identity, state);
    });
    return session;
  }

  private add(state: SessionState, workspace: Workspace, path: string | null): Session {
    const session = this.make(state, workspace, path);
    this.byId.set(session.id, { session, path });
    if (path !== null) this.byPath.set(path, session);
    return session;
  }

  private remove(session: Session): void {
    this.byPath.delete(this.byId.get(session.id)?.path ?? '');
    this.byId.delete(session.id);
  }
}
