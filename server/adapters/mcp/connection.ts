import { Call, type CallRequest } from '../../gate/call';
import type { Gate } from '../../gate/gate';
import { noteSecrets } from '../../gate/secrets';
import { SESSION_VARIABLE } from '../../protocol/endpoint';
import { type McpOpening, OWN_SERVER } from '../../protocol/mcp';
import { Refusal } from '../../support/errors';
import { findWorkspace } from '../../workspace/workspace';
import { noteRelayed, takeMaker, type ToolUse } from './relayed';

/** One `airlock mcp` process, and its session. */
export class McpConnection {
  private constructor(
    readonly gate: Gate,
    readonly opening: McpOpening,
    readonly session: Call['session'],
    readonly closed: AbortSignal,
  ) {}

  static async open(gate: Gate, opening: McpOpening, closed: AbortSignal): Promise<McpConnection> {
    const { sessions, folders, policies } = gate.services;
    const { key, cwd, agent = 'mcp' } = opening;
    const session = opening.session
      ? sessions.get(opening.session)
      : (sessions.find(agent, key) ??
        (await sessions.start({
          workspace: findWorkspace(cwd, folders.home),
          agent,
          key,
          ticket: opening.env[SESSION_VARIABLE],
        })));
    noteSecrets(policies.get(session.workspace).policy, opening.env, folders.home);
    const server = opening.server?.name ?? OWN_SERVER;
    noteRelayed(gate, { root: session.workspace.root, server, agent: opening.agent }, closed);
    return new McpConnection(gate, opening, session, closed);
  }

  /** Starts a call in this session or, where a hook announced `use`, in that of the hook's agent. */
  begin(
    request: Omit<CallRequest, 'cwd'> & { cwd?: string },
    use?: ToolUse,
  ): Promise<{ call: Call; news: string[] }> {
    const { ended, halt, workspace } = this.session;
    if (ended.aborted && !halt) throw new Refusal('this session has ended. Restart the MCP server.');
    // Terms that a person set for this connection must not give way to another session's.
    const isHeld = halt ?? this.opening.session;
    const maker = use && !isHeld ? takeMaker(this.gate, workspace.root, use) : undefined;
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
