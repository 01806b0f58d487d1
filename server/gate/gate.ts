import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Session } from '../sessions/session';
import { Refusal, unlessMissing } from '../support/errors';
import { newId } from '../support/ids';
import { canonicalise } from '../workspace/canonical';
import { findWorkspace, type Workspace } from '../workspace/workspace';
import { Call, type CallRequest } from './call';
import { HandedCalls } from './handed';
import type { Services } from './services';
import { Tickets } from './tickets';

/** What adapters see of the gate: sessions, and the calls that an agent's own tools carry out. */
export class Gate {
  readonly tickets = new Tickets();
  readonly handed = new HandedCalls();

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
    await this.handed.settle(session, (earlier) => earlier.holder === call.holder);
    const news = await session.takeNews(call.holder, request.signal);
    return { call, news };
  }

  async prompted(session: Session, text: string): Promise<void> {
    await this.handed.settle(session, ({ holder }) => holder === null);
    session.prompt = newId('prompt');
    await this.services.traces.append(session.workspace.root, session.id, {
      type: 'prompt',
      prompt: session.prompt,
      text,
    });
  }

  async end(session: Session, reason: string): Promise<string[]> {
    await this.handed.settle(session, () => true);
    return this.services.sessions.end(session, reason);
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
