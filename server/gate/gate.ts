import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Judge } from '../judge/judge';
import type { McpOpening } from '../protocol/mcp';
import type { ProcessFacts } from '../sandbox/processes';
import { isAlive, ticketOf } from '../sessions/agent-process';
import { type Arrival, knownTicket, openConversation } from '../sessions/conversations';
import type { Session } from '../sessions/session';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { newId } from '../support/ids';
import { logError } from '../support/log';
import { canonicalise } from '../workspace/paths/canonical';
import { findWorkspace, type Workspace } from '../workspace/workspace';
import { Call, type CallRequest } from './call';
import { Escapes } from './agent-calls/escapes';
import { HandedCalls } from './agent-calls/handed';
import { sessionOfConnection } from './mcp/sessions';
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

  /** Starts a call, once the outcomes of the agent's earlier ones are known. */
  async startCall(session: Session, request: CallRequest): Promise<Call> {
    session.lastActive = Date.now();
    const call = new Call(this.services, session, request);
    await this.handed.confirmUnreported(session, (earlier) => earlier.holder === call.holder);
    await session.news.waitFor(call.holder, request.signal);
    return call;
  }

  /** For a question to the policy that is no call, and so is neither counted nor recorded. */
  judgeFor(session: Session, request: CallRequest): Judge {
    return new Call(this.services, session, request).judge();
  }

  get folders(): Folders {
    return this.services.folders;
  }

  get openSessions(): Session[] {
    return this.services.sessions.all;
  }

  /** The open session of a conversation, by the agent's own id for that conversation. */
  findSession(agent: string, key: string): Session | undefined {
    return this.services.sessions.find(agent, key);
  }

  sessionOfMcpConnection(opening: McpOpening, server: string): Promise<Session> {
    return sessionOfConnection(this.services, opening, server);
  }

  /** The process of the session's agent, which is known on Linux only. */
  agentProcessOf(session: Session): Pick<ProcessFacts, 'pid' | 'identity'> | undefined {
    return this.services.sessions.bindingOf(session).agent;
  }

  /** Whether a pause lets the session's calls go unjudged. It never does for a frozen or scoped session. */
  isPaused({ workspace, halt, state }: Session): boolean {
    return !!this.services.pauses.inForce(workspace.root) && !halt && state.scopes.length === 0;
  }

  /** Learns the policy's secrets from a caller's variables. Call it before anything of that caller is recorded. */
  learnSecrets({ workspace }: Session, env: Record<string, string>): void {
    const { secrets, policies } = this.services;
    secrets.of(workspace.root).learnFromPolicy(policies.get(workspace).policy, env);
  }

  /** Every value that is known to be secret in the session's workspace. */
  knownSecrets({ workspace }: Session): string[] {
    const { secrets, policies } = this.services;
    return secrets.of(workspace.root).values(policies.get(workspace).policy);
  }

  async prompted(session: Session, text: string): Promise<void> {
    await this.handed.confirmUnreported(session, ({ holder }) => holder === null);
    this.escapes.resume(session);
    session.prompt = newId('prompt');
    session.promptText = text;
    await this.services.traces.append(session.workspace.root, session.id, {
      type: 'prompt',
      prompt: session.prompt,
      text,
    });
  }

  async end(session: Session, reason: string): Promise<string[]> {
    // A trace that cannot be written must not keep a session alive.
    await this.handed.confirmUnreported(session, () => true).catch(logError);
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
