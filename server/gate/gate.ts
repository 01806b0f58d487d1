import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Session } from '../sessions/session';
import { Refusal, unlessMissing } from '../support/errors';
import { newId } from '../support/ids';
import { canonicalise, canonicalOrSame } from '../workspace/canonical';
import { findWorkspace, type Workspace } from '../workspace/workspace';
import { Call, type CallRequest } from './call';
import { confirmEdit } from './confirm-edit';
import type { ExpectedEdit } from './edit';
import type { Services } from './services';
import { Tickets } from './tickets';

/** How many of a session's calls are remembered by the agent's own id, for its reports on them. */
const REMEMBERED_CALLS = 100;

interface Handed {
  call: Call;
  edit?: ExpectedEdit;
}

/** What adapters see of the gate: sessions, and the calls that an agent's own tools carry out. */
export class Gate {
  readonly tickets = new Tickets();
  private readonly handed = new WeakMap<Session, Map<string, Handed>>();

  constructor(readonly services: Services) {}

  /**
   * The session of an agent's conversation; null where no policy governs its workspace. An agent that works
   * outside any governed workspace gets a session in the one that its `target` reaches into.
   */
  async sessionFor(agent: string, key: string, cwd: string, target?: string): Promise<Session | null> {
    const { sessions, policies } = this.services;
    const open = sessions.find(agent, key);
    const workspace = open?.workspace ?? this.workspaceOf(cwd);
    if (workspace && policies.get(workspace).status.governed)
      return open ?? sessions.start({ workspace, agent, key });
    if (target === undefined) return null;

    let folder = canonicalise(target, cwd, { followLast: true }).path;
    while (!unlessMissing(() => statSync(folder).isDirectory())) folder = dirname(folder);
    const reached = this.workspaceOf(folder);
    return reached && this.sessionFor(agent, `${key} in ${reached.root}`, reached.root);
  }

  /** Starts a call, once the agent's earlier ones are settled. `news` is what it has yet to hear of those. */
  async begin(session: Session, request: CallRequest): Promise<{ call: Call; news: string[] }> {
    session.lastActive = Date.now();
    const call = new Call(this.services, session, request);
    await this.settleEdits(session, (earlier) => earlier.holder === call.holder);
    const news = await session.takeNews(call.holder, request.signal);
    return { call, news };
  }

  /** Notes that the agent's tool goes ahead with the call that it knows as `id`. */
  handOver(id: string, call: Call, edit?: ExpectedEdit): void {
    const calls = this.handed.get(call.session) ?? new Map<string, Handed>();
    this.handed.set(call.session, calls.set(id, { call, edit }));
    for (const [old, handed] of calls) {
      if (calls.size <= REMEMBERED_CALLS) break;
      if (!handed.edit) calls.delete(old);
    }
  }

  /** Whether a person has just approved the edit of `path` that the agent's tool is about to make. */
  isApproved(session: Session, path: string): boolean {
    const edits = [...(this.handed.get(session)?.values() ?? [])].flatMap(({ edit }) => edit ?? []);
    return edits.some(
      (edit) => edit.pinned && edit.verdict.effect === 'ask' && edit.change.path === canonicalOrSame(path),
    );
  }

  /** The agent's report on a call. Returns what it must be told. */
  async finished(session: Session, id: string, error: string | undefined): Promise<string | undefined> {
    const handed = this.handed.get(session)?.get(id);
    this.handed.get(session)?.delete(id);
    if (handed?.edit) return confirmEdit(handed.edit, error === undefined);
    if (handed && error !== undefined) await handed.call.record(handed.call.outcome('failed', error));
    return undefined;
  }

  async prompted(session: Session, text: string): Promise<void> {
    await this.settleEdits(session, ({ holder }) => holder === null);
    session.prompt = newId('prompt');
    await this.services.traces.append(session.workspace.root, session.id, {
      type: 'prompt',
      prompt: session.prompt,
      text,
    });
  }

  async end(session: Session, reason: string): Promise<string[]> {
    await this.settleEdits(session, () => true);
    return this.services.sessions.end(session, reason);
  }

  /** A tool that refuses its arguments sends no report, so the disk must tell what became of its edit. */
  private async settleEdits(session: Session, isOver: (call: Call) => boolean): Promise<void> {
    for (const [id, { call, edit }] of this.handed.get(session) ?? []) {
      if (edit && isOver(call)) await this.finished(session, id, 'no report came');
    }
  }

  private workspaceOf(cwd: string): Workspace | null {
    const { home, config, machinePolicy } = this.services.folders;
    try {
      return findWorkspace(cwd, home);
    } catch (error) {
      // The home folder is no workspace. That matters only where a policy is meant to hold everywhere.
      if (error instanceof Refusal && !existsSync(join(config, 'policy.yaml')) && !existsSync(machinePolicy))
        return null;
      throw error;
    }
  }
}
