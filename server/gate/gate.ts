import type { Draft } from '../drafts/draft';
import type { Judge } from '../judge/judge';
import type { McpOpening } from '../protocol/mcp';
import type { ProcessFacts } from '../sandbox/processes';
import type { Session } from '../sessions/session';
import type { Folders } from '../support/folders';
import { newId } from '../support/ids';
import { logError } from '../support/log';
import { Call, type CallRequest } from './call';
import { Escapes } from './agent-calls/escapes';
import { HandedCalls } from './agent-calls/handed';
import { catchUp, endTurnInDraft, notePrompt } from './drafts/turns';
import { sessionOfConnection } from './mcp/sessions';
import type { Services } from './services';
import { RunTickets } from './run/run-tickets';
import { type Sender, SessionFinder } from './session-finder';
import { LandedTurns } from './turns/landed-turns';
import type { TurnEnding } from './turns/turn-end';
import { TurnWaits } from './turns/turn-waits';
import type { UnheardNews } from '../sessions/news';

/** What adapters see of the gate: sessions, and the calls that an agent's own tools carry out. */
export class Gate {
  readonly tickets = new RunTickets();
  readonly handed = new HandedCalls();
  readonly escapes: Escapes;
  readonly landedTurns: LandedTurns;
  private readonly finder: SessionFinder;

  constructor(readonly services: Services) {
    this.escapes = new Escapes(services);
    this.landedTurns = new LandedTurns(services);
    this.finder = new SessionFinder(services, (session, reason) => this.end(session, reason));
    services.sessions.onLost = (session, reason) => this.end(session, reason);
  }

  /**
   * The session of an agent's conversation; null where no policy governs its workspace. An agent that works
   * outside any governed workspace gets a session in the one that its `target` reaches into.
   */
  sessionFor(
    agent: string,
    key: string,
    cwd: string,
    target?: string,
    sender: Sender = {},
  ): Promise<Session | null> {
    return this.finder.find(agent, key, cwd, target, sender);
  }

  /** Starts a call, once the outcomes of the agent's earlier ones are known. */
  async startCall(session: Session, request: CallRequest): Promise<Call> {
    session.lastActive = Date.now();
    const call = new Call(this.services, session, request);
    await this.handed.confirmUnreported(session, (earlier) => earlier.holder === call.holder);
    await catchUp(call, this.handed, 'quick');
    session.attachments.of(TurnWaits).confirm();
    if (call.holder === null) for (const note of this.takeAnswers(session)) session.news.add(null, note);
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

  async sessionOfMcpConnection(opening: McpOpening, server: string, draft?: Draft): Promise<Session> {
    const session = await sessionOfConnection(this.services, opening, server);
    // The draft's reviews belong in the trace of the agent's own conversation, so this session is not listed in it.
    if (draft) Object.assign(session, { draft, confinedAgent: draft.agent });
    return session;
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

  /**
   * Notes that the user has sent the agent a new prompt, which starts a turn. It gives the answers to earlier turns
   * that the agent has yet to hear. Where they are not delivered with the prompt, its next call gets them.
   */
  async prompted(session: Session, text: string): Promise<UnheardNews> {
    await this.handed.confirmUnreported(session, ({ holder }) => holder === null);
    this.escapes.resume(session);
    const waits = session.attachments.of(TurnWaits);
    const unconfirmed = waits.prompted(text);
    const withdrawals = unconfirmed.map((note) => session.news.add(null, note));
    session.prompt = newId('prompt');
    session.promptText = text;
    await this.services.traces.append(session.workspace.root, session.id, {
      type: 'prompt',
      prompt: session.prompt,
      text,
    });
    const call = this.callOfTurn(session);
    if (session.draft) {
      session.confinedAgent?.revealed.clear();
      await catchUp(call, this.handed, 'whole');
      await notePrompt(call, session.draft, text);
    } else await this.landedTurns.prompted(call, text);
    return {
      deliver: () => {
        for (const withdraw of withdrawals) withdraw();
        const notes = [...unconfirmed, ...this.takeAnswers(session)];
        // Another hook may yet block this prompt, and then the next one must bring them again.
        if (notes.length > 0) waits.answered(notes);
        return notes;
      },
    };
  }

  /** Takes in that the agent has ended its turn with these words. It waits for the turn's review, if a person is there. */
  async turnEnded(session: Session, closing: string | undefined, signal: AbortSignal): Promise<TurnEnding> {
    const { draft } = session;
    if (session.halt) return {};
    const waits = session.attachments.of(TurnWaits);
    waits.confirm();
    const call = this.callOfTurn(session, AbortSignal.any([signal, session.ended, waits.signal]));
    await this.handed.confirmUnreported(session, () => true);
    await catchUp(call, this.handed, 'quick');
    const ending = await (draft
      ? endTurnInDraft(call, draft, closing)
      : this.landedTurns.ended(call, closing));
    if (ending.goOn) waits.answered(ending.goOn);
    return ending;
  }

  /** Ends a session, and gives what could not be cleaned up. */
  async end(session: Session, reason: string): Promise<string[]> {
    // A trace that cannot be written must not keep a session alive.
    await this.handed.confirmUnreported(session, () => true).catch(logError);
    return this.services.sessions.end(session, reason);
  }

  /** What people have answered to the reviews of its earlier turns, where no call was waiting for that. */
  private takeAnswers(session: Session): string[] {
    const { draft, confinedAgent } = session;
    if (!draft) return this.landedTurns.takeUnheard(session);
    return confinedAgent ? draft.takeUnheard() : [];
  }

  /** The start and the end of a turn are no calls, but what is found then may lead to one. */
  private callOfTurn(session: Session, signal?: AbortSignal): Call {
    return new Call(this.services, session, { tool: 'turn', args: {}, cwd: session.workspace.root, signal });
  }
}
