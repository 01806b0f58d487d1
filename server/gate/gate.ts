import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ProcessFacts } from '../sandbox/processes';
import { isAlive, ticketOf } from '../sessions/agent-process';
import { type Arrival, knownTicket, openConversation } from '../sessions/conversations';
import type { Session } from '../sessions/session';
import { Refusal, unlessMissing } from '../support/errors';
import { newId } from '../support/ids';
import { canonicalise } from '../workspace/paths/canonical';
import { findWorkspace, type Workspace } from '../workspace/workspace';
import { Call, type CallRequest } from './call';
import { Escapes } from './agent-calls/escapes';
import { HandedCalls } from './agent-calls/handed';
import type { Services } from './services';
import { Tickets } from './run/run-tickets';

/** What is known of the agent that sent a message. */
export interface Sender {
  ticket?: string;
  process?: ProcessFacts;
}

/** What adapters see of the gate: sessions, and the calls that an agent's own tools carry out. */
export class Gate {
  readonly tickets = new Tickets();
  readonly handed = new HandedCalls();
  readonly escapes: Escapes;

  constructor(readonly services: Services) {
    this.escapes = new Escapes(services);
    services.sessions.onLost = (session, reason) => this.end(session, reason);
  }

  /**
   * The session of an agent's conversation; null where no policy governs its workspace. An agent that works
   * outside any governed workspace gets a session in the one that its `target` reaches into.
   */
  async sessionFor(
    agent: string,
    key: string,
    cwd: string,
    target?: string,
    sender: Sender = {},
  ): Promise<Session | null> {
    let session = await this.conversation({ agent, key }, cwd, sender);
    if (!session && target !== undefined) {
      let folder = canonicalise(target, cwd, { followLast: true }).path;
      while (!unlessMissing(() => statSync(folder).isDirectory())) folder = dirname(folder);
      const root = this.workspaceOf(folder)?.root;
      if (root)
        session = await this.conversation({ agent, key: `${key} in ${root}`, visitor: key }, root, sender);
    }
    if (session && sender.process) this.services.sessions.follow(session, sender.process);
    return session;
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
    this.escapes.resume(session);
    session.prompt = newId('prompt');
    await this.services.traces.append(session.workspace.root, session.id, {
      type: 'prompt',
      prompt: session.prompt,
      text,
    });
  }

  async end(session: Session, reason: string): Promise<string[]> {
    // A trace that cannot be written must not keep a session alive.
    await this.handed.settle(session, () => true).catch((error: unknown) => console.error(error));
    return this.services.sessions.end(session, reason);
  }

  private async conversation(
    who: Pick<Arrival<null>, 'agent' | 'key' | 'visitor'>,
    cwd: string,
    sender: Sender,
  ): Promise<Session | null> {
    const { sessions, policies } = this.services;
    const governed = (workspace: Workspace | null): Workspace | null =>
      workspace && policies.get(workspace).status.governed ? workspace : null;
    // Where two processes have one conversation open, the later one has a session of its own.
    const second = {
      ...who,
      key: `${who.key} of ${sender.process?.identity}`,
      visitor: who.visitor ?? who.key,
    };
    const open = sessions.find(who.agent, second.key) ?? sessions.find(who.agent, who.key);
    const bound = open ? sessions.bindingOf(open) : {};
    const isNewProcess = sender.process?.identity !== bound.agent?.identity;
    const presented =
      sender.ticket ?? (sender.process && isNewProcess ? ticketOf(sender.process) : undefined);
    const ticket = presented === undefined ? undefined : knownTicket(sessions, presented);
    if (!open)
      return openConversation(sessions, {
        ...who,
        ticket,
        claims: true,
        place: (last) => governed(last ?? this.workspaceOf(cwd)),
      });
    const stranger = sender.process && isNewProcess && ticket === undefined && !open.halt && bound.agent;
    if (stranger && isAlive(stranger)) {
      if (bound.ticket ?? open.state.scopes.length > 0)
        throw new Refusal(
          'another process has this conversation open, in a session that the user started for it',
        );
      return this.conversation(second, cwd, sender);
    }
    if (!stranger && (ticket === undefined || ticket === bound.ticket || open.state.frozen)) {
      const isHeld = bound.ticket ?? open.halt ?? open.state.scopes.length > 0;
      return isHeld || governed(open.workspace) ? open : null;
    }
    await this.end(open, 'its conversation went on in another session');
    return this.conversation(who, cwd, sender);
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
