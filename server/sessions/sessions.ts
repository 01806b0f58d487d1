// The list of open sessions. It starts them, stores their state as it changes, and ends each when its agent goes, its
// time runs out or a person says so. Labels spread between sessions that can pass data to each other.
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Scope } from '../protocol/decision';
import type { SessionIdentity, TraceEvent } from '../protocol/trace';
import { HostKnowledge } from '../sandbox/host-knowledge';
import { type ProcessFacts, processesNaming } from '../sandbox/processes';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { newId } from '../support/ids';
import { logError } from '../support/log';
import { count } from '../support/text';
import { KnownWrites } from '../workspace/checkpoint/known-writes';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import { watchProcess } from './agent-process';
import type { Binding } from './binding';
import { nameOfKnownToken, openConversation } from './conversations';
import { CHECKED_AT_TEARDOWN, remainsIn, Sandboxes } from './sandboxes';
import { Session } from './session';
import { conversationName, SessionRecords, sessionTokenName } from './session-records';
import { fromNow, joinRestrictions, newState, type SessionState } from './state';
import { DELEGATION_MS } from './subagents';
import { TreeCopy } from '../workspace/checkpoint/tree-copy';
import { makeSandboxesFolder } from '../sandbox/sandboxes-folder';

/** Where its process is not known, an agent that has made no call for this long is taken to be gone. */
export const ABANDONED_AFTER_MS = 12 * 3_600_000;
/** How long the processes of a daemon that was killed get to follow it. */
const DYING_MS = 1000;
const MAX_SESSIONS = 1000;

export interface SessionRequest {
  workspace: Workspace;
  agent: string;
  /** The client's own id for a conversation, by which it finds the session. With it, only `sessionToken` of the fields below counts. */
  key?: string;
  /** The session token that the client's agent was started with. Its restrictions apply, but its session is left for the agent. */
  sessionToken?: string;
  task?: string;
  scope?: Scope;
  /** How long the session lasts, in milliseconds. */
  lasts?: number;
  parent?: Session;
  /** The session whose sandbox it shares. */
  share?: Session;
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
  readonly records: SessionRecords;
  /** Who else writes while their commands run. */
  readonly knownWrites = new KnownWrites();
  /** Is called when a session has expired or lost its agent. */
  onLost = (session: Session, reason: string): Promise<unknown> => this.end(session, reason);
  private readonly open = new Map<Session, Binding>();
  /** A session leaves the list as soon as it starts to end, and its teardown may take longer. */
  private readonly teardowns = new Set<Promise<unknown>>();

  private readonly hostKnowledge = new HostKnowledge();
  /** By workspace. */
  private readonly treeCopies = new Map<string, TreeCopy>();

  constructor(
    private readonly folders: Folders,
    private readonly record: (identity: SessionIdentity, event: TraceEvent) => Promise<void>,
  ) {
    this.records = new SessionRecords(folders.state);
  }

  get all(): Session[] {
    return [...this.open.keys()];
  }

  withId(id: string | null): Session | undefined {
    return this.all.find((session) => session.id === id);
  }

  get(id: string): Session {
    const session = this.withId(id);
    if (!session) throw new Refusal(`there is no open session ${id}`);
    return session;
  }

  /** The open session of a conversation, by the agent's own id for that. */
  find(agent: string, key: string): Session | undefined {
    const name = conversationName(agent, key);
    return this.all.find((session) => this.bindingOf(session).conversation === name);
  }

  bindingOf(session: Session): Readonly<Binding> {
    return this.open.get(session) ?? {};
  }

  /** Whether two sessions can pass on what they know: they share a sandbox, or are one conversation in two workspaces. */
  areJoined(one: Session, other: Session): boolean {
    const [its, others] = [one, other].map((session) => {
      const { visitor, conversation } = this.bindingOf(session);
      return visitor ?? conversation;
    });
    return one.sandboxes === other.sandboxes || (its !== undefined && its === others);
  }

  newIdentity(given: Pick<SessionIdentity, 'workspace' | 'agent' | 'task' | 'parent'>): SessionIdentity {
    const ids = { session: newId('session'), conversation: newId('conversation'), sandbox: newId('sandbox') };
    return { ...ids, user: userName(), ...given };
  }

  async start(request: SessionRequest): Promise<Session> {
    const { workspace, agent, key, task, scope, lasts, parent, share } = request;
    if (key !== undefined) {
      const ticket = request.sessionToken ? nameOfKnownToken(this, request.sessionToken) : undefined;
      return openConversation<never>(this, {
        agent,
        key,
        sessionToken: ticket,
        claims: false,
        place: (last) => last ?? workspace,
      });
    }
    for (const other of [parent, share].filter((one) => one !== undefined)) {
      if (other.halt) throw new Refusal(`${other.id} is frozen or has expired`);
      if (other.workspace.root !== workspace.root)
        throw new Refusal(`${other.id} belongs to another workspace, ${other.workspace.root}`);
    }
    const time = lasts ?? (parent && DELEGATION_MS);
    const terms = joinRestrictions(parent?.state, share && { ...share.state, expires: null }, {
      scopes: scope ? [scope] : [],
      expires: time === undefined ? null : fromNow(time),
    });
    if (share && terms.scopes.length > share.state.scopes.length) {
      throw new Refusal(
        `sessions in one sandbox can pass files to each other, so this one cannot have another scope than ${share.id}`,
      );
    }
    const identity = this.newIdentity({
      workspace: workspace.root,
      agent,
      task: task ?? parent?.state.identity.task ?? null,
      parent: parent?.id ?? null,
    });
    if (share) identity.sandbox = share.state.identity.sandbox;
    return this.add(newState(identity, terms), workspace, {}, share?.sandboxes);
  }

  /** Makes a session token. The first conversation that presents it gets to work in this session. */
  issueSessionToken(session: Session): string {
    const ticket = this.records.issueToken(session.state);
    const binding = this.open.get(session);
    if (binding) binding.sessionToken = sessionTokenName(ticket);
    return ticket;
  }

  /** The session is open at once, so that a conversation's next call finds it. */
  async add(
    state: SessionState,
    workspace: Workspace,
    binding: Binding,
    shared?: Sandboxes,
  ): Promise<Session> {
    if (this.open.size >= MAX_SESSIONS)
      throw new Refusal(
        `${count(MAX_SESSIONS, 'session')} are open, which is the most. End some with \`airlock session end\`, or all with \`airlock daemon stop\``,
      );
    const session = this.make(state, workspace, shared);
    this.open.set(session, binding);
    try {
      this.records.markOpen(state.identity);
      await this.announce(session);
    } catch (error) {
      this.open.delete(session);
      session.sandboxes.users.delete(session.id);
      this.records.markClosed(session.id);
      throw error;
    }
    if (state.expires !== null) {
      const expire = (): void => this.lose(session, 'it expired');
      binding.expiry = setTimeout(expire, Date.parse(state.expires) - Date.now() + 1).unref();
    }
    return session;
  }

  /** Stores and records who a session is, and what restricts it. */
  async announce(session: Session): Promise<void> {
    const { identity, scopes, expires, labels } = session.state;
    this.saveAndShareLabels(session);
    await this.record(identity, {
      type: 'session',
      ...identity,
      ...(scopes.length > 0 && { scopes }),
      ...(expires !== null && { expires }),
      ...(labels.length > 0 && { labels }),
    });
  }

  /** Ends the session when this process does. */
  follow(session: Session, agent: ProcessFacts): void {
    const binding = this.open.get(session);
    if (!binding || binding.agent?.identity === agent.identity) return;
    binding.agent?.unwatch();
    const unwatch = watchProcess(agent, () => this.lose(session, 'its agent is gone'));
    binding.agent = { pid: agent.pid, identity: agent.identity, unwatch };
  }

  /** Gives the session or, if it has ended, a stand-in for it, so that a person can still apply what it proposed. */
  standIn(identity: SessionIdentity): Session {
    return this.withId(identity.session) ?? this.make(newState(identity), workspaceAt(identity.workspace));
  }

  /** Makes a session that is never open. A frozen or expired conversation's calls are refused in its trace. */
  stopped(state: SessionState): Session {
    return this.make(state, workspaceAt(state.identity.workspace));
  }

  /** Gives the session, and every session that `isTied` leads to from it, step by step. */
  reach(session: Session, isTied: (from: Session, to: Session) => boolean): Session[] {
    const found = new Set([session]);
    for (const from of found) for (const to of this.all) if (isTied(from, to)) found.add(to);
    return [...found];
  }

  /** Ends a session and its children. Returns what could not be cleaned up. */
  async end(session: Session, reason: string, { left } = { left: true }): Promise<string[]> {
    const binding = this.open.get(session);
    if (!binding) return [];
    const children = this.all.filter((other) => session.isParentOf(other));
    const work = [
      this.tearDown(session, reason),
      ...children.map((one) => this.end(one, 'its parent ended')),
    ];
    this.open.delete(session);
    clearTimeout(binding.expiry);
    binding.agent?.unwatch();
    const problems = Promise.all(work);
    try {
      if (binding.conversation && left)
        this.records.saveConversation(binding.conversation, session.state, {
          ticket: binding.sessionToken,
          left,
        });
    } catch (error) {
      // Nothing is lost by this, since its restrictions were stored each time that they changed.
      logError(error);
    }
    return (await problems).flat();
  }

  /** Disposes of a session, only once, and records that. A frozen session stays in the list afterwards. */
  tearDown(session: Session, reason: string): Promise<string[]> {
    const binding = this.open.get(session);
    if (!binding) return Promise.resolve([]);
    const teardown = (binding.teardown ??= session.dispose().then(async (findings) => {
      await this.record(session.state.identity, { type: 'teardown', reason, ...findings });
      this.records.markClosed(session.id);
      return findings.problems;
    }));
    this.teardowns.add(teardown);
    return teardown.finally(() => this.teardowns.delete(teardown));
  }

  /** Ends every session as the daemon exits. A conversation goes on under the next daemon, in a new session. */
  async close(): Promise<void> {
    await Promise.allSettled(this.all.map((one) => this.end(one, 'the daemon stopped', { left: false })));
    await Promise.allSettled(this.teardowns);
    await Promise.allSettled([...this.treeCopies.values()].map((copy) => copy.clear()));
  }

  /** As a daemon starts, once stale sandboxes are cleared: checks and records the end of the last one's sessions. */
  async recover(): Promise<void> {
    this.records.forgetOld();
    const deadline = Date.now() + DYING_MS;
    for (const identity of this.records.leftOpen()) {
      const folder = this.folderOf(identity);
      while (processesNaming(folder).length > 0 && Date.now() < deadline) await delay(50);
      const running = processesNaming(folder).map((pid) => `Process ${pid} of its sandbox is still running.`);
      const problems = [...running, ...remainsIn(folder)];
      // Its workspace may be gone, which must not keep the daemon from starting.
      await this.record(identity, {
        type: 'teardown',
        reason: 'its daemon died',
        problems,
        checked: CHECKED_AT_TEARDOWN,
      }).catch(logError);
      this.records.markClosed(identity.session);
    }
  }

  private lose(session: Session, reason: string): void {
    this.onLost(session, reason).catch(logError);
  }

  /** Gives its labels to its parent, its children and those joined to it, and stores what changed. */
  private saveAndShareLabels(session: Session): void {
    const related = this.reach(
      session,
      (from, to) => from.isParentOf(to) || to.isParentOf(from) || this.areJoined(from, to),
    );
    const { labels } = joinRestrictions(...related.map(({ state }) => state));
    const touched = related.filter((one) => one === session || one.state.labels.length < labels.length);
    for (const { state } of touched) state.labels = [...labels];
    for (const one of touched) {
      const { conversation, visitor, sessionToken: ticket } = this.bindingOf(one);
      if (conversation) this.records.saveConversation(conversation, one.state, { ticket });
      if (visitor) this.records.tightenConversation(visitor, one.state);
      if (ticket) this.records.tightenToken(ticket, one.state);
    }
  }

  private folderOf({ sandbox }: SessionIdentity): string {
    return join(makeSandboxesFolder(this.folders.state), sandbox);
  }

  private make(state: SessionState, workspace: Workspace, shared?: Sandboxes): Session {
    const { identity } = state;
    const { root, gitFolder } = workspace;
    const folder = this.folderOf(identity);
    // A user's files are put back from it, so it is never in /tmp, from which macOS removes what is old.
    const treeCopy =
      this.treeCopies.get(root) ?? new TreeCopy(join(this.folders.state, 'sandboxes', newId('copy')));
    this.treeCopies.set(root, treeCopy);
    const place = { workspace: root, gitFolder, home: this.folders.home, folder, treeCopy };
    const sandboxes = shared ?? new Sandboxes({ id: identity.sandbox, ...place }, this.hostKnowledge);
    const session: Session = new Session(state, workspace, sandboxes, () => this.saveAndShareLabels(session));
    return session;
  }
}
