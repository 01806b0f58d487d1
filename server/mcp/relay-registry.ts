// An agent's call of an MCP tool can reach Airlock twice: first through the agent's hook, then through
// `airlock mcp`. The hook leaves such a call alone and only announces it here. When it then comes through
// `airlock mcp`, it is judged once, in the session of the agent that the hook saw making it.
import { isDeepStrictEqual } from 'node:util';
import type { CallRequest, Gate, Session } from '../gate';

/** A server that one `airlock mcp` process serves. */
export interface ServedServer {
  root: string;
  server: string;
  /** Undefined where the connection named none. */
  agent: string | undefined;
  /** The identities of its client's process and of that one's ancestors. */
  lineage: string[];
  /** What the server called itself when its client greeted it. */
  title?: string;
}

/** A call of a tool, as its agent made it. */
export interface McpToolCall {
  server: string;
  tool: string;
  args: Record<string, unknown>;
}

/** The session, and perhaps the subagent, that a hook saw making a call. */
export interface CallOrigin extends Pick<CallRequest, 'subagent'> {
  session: Session;
}

const MAX_ANNOUNCED = 200;

/** Agents replace the punctuation in a tool's name, each in its own way. */
const withoutPunctuation = (name: string): string => name.replace(/[^a-z\d]/gi, '_');

export class RelayRegistry {
  private readonly connected = new Set<ServedServer>();
  private readonly announced: (McpToolCall & CallOrigin)[] = [];

  constructor(private readonly gate: Pick<Gate, 'agentProcessOf' | 'openSessions'>) {}

  /** Remembers an `airlock mcp` process that has shown the credential, until `closed` aborts. */
  connect(served: ServedServer, closed: AbortSignal): void {
    if (closed.aborted) return;
    this.connected.add(served);
    closed.addEventListener('abort', () => this.connected.delete(served));
  }

  /**
   * Whether an agent's calls to this server reach the gate through `airlock mcp`, so that a hook can leave them
   * alone. Another run of that agent may have an unwrapped server of the same name, so the connection must come
   * from this one's process or, where that is not known, name the agent.
   */
  isRelayed(session: Session, server: string): boolean {
    return this.serving(session).some((one) => one.server === server);
  }

  /** Lists the servers for which `isRelayed` holds. */
  serving(session: Session): ServedServer[] {
    const { agent } = session.state.identity;
    const identity = this.processOf(session);
    return [...this.connected].filter(
      (one) =>
        one.root === session.workspace.root &&
        (identity === undefined
          ? one.agent === agent
          : (one.agent ?? agent) === agent && one.lineage.includes(identity)),
    );
  }

  /** A hook announces a call that it leaves alone, so that the labels and scope of the agent's session apply to it. */
  announce(use: McpToolCall, origin: CallOrigin): void {
    if (this.announced.push({ ...use, ...origin }) > MAX_ANNOUNCED) this.announced.shift();
  }

  /**
   * Finds who announced this call, whose arguments may have gained their defaults since. Where the agent has
   * changed them more than that, the call belongs to the latest session of the client's own process.
   */
  takeOrigin(served: ServedServer, { server, tool, args }: McpToolCall): CallOrigin | undefined {
    const index = this.announced.findLastIndex(
      (one) =>
        one.session.workspace.root === served.root &&
        one.server === server &&
        withoutPunctuation(one.tool) === withoutPunctuation(tool) &&
        (!one.session.ended.aborted || one.session.halt) &&
        this.mayServe(served, one.session) &&
        Object.entries(one.args).every(([name, value]) => isDeepStrictEqual(value, args[name])),
    );
    if (index >= 0) return this.announced.splice(index, 1)[0];
    const [session] = this.gate.openSessions
      .filter(({ workspace }) => workspace.root === served.root)
      .filter(({ state }) => served.agent === undefined || served.agent === state.identity.agent)
      .filter((one) => this.processOf(one) === served.lineage[0])
      .sort((a, b) => b.lastActive - a.lastActive);
    return session && { session };
  }

  private processOf(session: Session): string | undefined {
    return this.gate.agentProcessOf(session)?.identity;
  }

  /** Gives false where the connection is known to belong to another process than the session's agent. */
  private mayServe({ lineage }: ServedServer, session: Session): boolean {
    const identity = this.processOf(session);
    return identity === undefined || lineage.includes(identity);
  }
}
