import type { Call, CallRequest, Draft, Gate, Session } from '../gate';
import { type McpOpening, OWN_SERVER } from '../protocol/mcp';
import { Refusal } from '../support/errors';
import type { McpToolCall, RelayRegistry, ServedServer } from './relay-registry';

/** One `airlock mcp` process, and its session. */
export class McpConnection {
  private constructor(
    readonly gate: Gate,
    private readonly relays: RelayRegistry,
    readonly opening: McpOpening,
    readonly session: Session,
    readonly closed: AbortSignal,
    readonly served: ServedServer,
  ) {}

  static async open(
    gate: Gate,
    relays: RelayRegistry,
    opening: McpOpening,
    closed: AbortSignal,
    draft?: Draft,
  ): Promise<McpConnection> {
    const server = opening.server?.name ?? OWN_SERVER;
    const session = await gate.sessionOfMcpConnection(opening, server, draft);
    gate.learnSecrets(session, opening.env);
    const served = {
      root: session.workspace.root,
      server,
      agent: opening.agent,
      lineage: opening.key.split(','),
    };
    relays.connect(served, closed);
    return new McpConnection(gate, relays, opening, session, closed, served);
  }

  /** Starts a call in this session or, where a hook announced `use`, in that of the hook's agent. */
  startCall(request: Omit<CallRequest, 'cwd'> & { cwd?: string }, use?: McpToolCall): Promise<Call> {
    const { ended, halt } = this.session;
    if (ended.aborted && !halt) throw new Refusal('this session has ended. Restart the MCP server.');
    const found = use && !halt ? this.relays.takeOrigin(this.served, use) : undefined;
    // A session that a person named for this connection is used, unless the agent's own session has been halted.
    const isUsable =
      found?.session.halt ??
      (!this.opening.session && (!this.session.draft || this.session.draft === found?.session.draft));
    const origin = isUsable ? found : undefined;
    const signal = request.signal ? AbortSignal.any([request.signal, this.closed]) : this.closed;
    return this.gate.startCall(origin?.session ?? this.session, {
      cwd: this.opening.cwd,
      subagent: origin?.subagent,
      ...request,
      signal,
    });
  }

  /** Ends the connection's own session. One that it only joined stays open. */
  async end(): Promise<void> {
    if (!this.opening.session) await this.gate.end(this.session, 'its MCP client left');
  }
}
