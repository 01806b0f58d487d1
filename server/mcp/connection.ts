import { Call, type CallRequest } from '../gate/call';
import type { Gate } from '../gate/gate';
import { sessionOfConnection } from '../gate/mcp/sessions';
import { type McpOpening, OWN_SERVER } from '../protocol/mcp';
import { Refusal } from '../support/errors';
import { noteRelayed, type Served, takeMaker, type ToolUse } from './relayed';

/** One `airlock mcp` process, and its session. */
export class McpConnection {
  private constructor(
    readonly gate: Gate,
    readonly opening: McpOpening,
    readonly session: Call['session'],
    readonly closed: AbortSignal,
    private readonly served: Served,
  ) {}

  static async open(gate: Gate, opening: McpOpening, closed: AbortSignal): Promise<McpConnection> {
    const { secrets, policies } = gate.services;
    const server = opening.server?.name ?? OWN_SERVER;
    const session = await sessionOfConnection(gate.services, opening, server);
    secrets.of(session.workspace.root).note(policies.get(session.workspace).policy, opening.env);
    const served = {
      root: session.workspace.root,
      server,
      agent: opening.agent,
      lineage: opening.key.split(','),
    };
    noteRelayed(gate, served, closed);
    return new McpConnection(gate, opening, session, closed, served);
  }

  /** Starts a call in this session or, where a hook announced `use`, in that of the hook's agent. */
  begin(
    request: Omit<CallRequest, 'cwd'> & { cwd?: string },
    use?: ToolUse,
  ): Promise<{ call: Call; news: string[] }> {
    const { ended, halt } = this.session;
    if (ended.aborted && !halt) throw new Refusal('this session has ended. Restart the MCP server.');
    const found = use && !halt ? takeMaker(this.gate, this.served, use) : undefined;
    // Terms that a person set for this connection give way only to a halt.
    const maker = !this.opening.session || found?.session.halt ? found : undefined;
    const signal = request.signal ? AbortSignal.any([request.signal, this.closed]) : this.closed;
    return this.gate.begin(maker?.session ?? this.session, {
      cwd: this.opening.cwd,
      subagent: maker?.subagent,
      ...request,
      signal,
    });
  }

  /** The same call, for the request that continues it. */
  resume({ services, session, request, id }: Call, now: Pick<CallRequest, 'signal' | 'waiting'>): Call {
    return new Call(services, session, { ...request, ...now }, id);
  }

  /** A session that it only joined stays open. */
  async end(): Promise<void> {
    if (!this.opening.session) await this.gate.end(this.session, 'its MCP client left');
  }
}
