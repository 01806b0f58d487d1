import { Call, type CallRequest } from '../../gate/call';
import type { Gate } from '../../gate/gate';
import { noteSecrets } from '../../gate/secrets';
import { type McpOpening, OWN_SERVER } from '../../protocol/mcp';
import { Refusal } from '../../support/errors';
import { findWorkspace } from '../../workspace/workspace';
import { noteRelayed } from './relayed';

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
        (await sessions.start({ workspace: findWorkspace(cwd, folders.home), agent, key })));
    noteSecrets(policies.get(session.workspace).policy, opening.env, folders.home);
    const server = opening.server?.name ?? OWN_SERVER;
    noteRelayed(gate, { root: session.workspace.root, server, agent: opening.agent }, closed);
    return new McpConnection(gate, opening, session, closed);
  }

  begin(request: Omit<CallRequest, 'cwd'> & { cwd?: string }): Promise<{ call: Call; news: string[] }> {
    if (this.session.ended.aborted) throw new Refusal('this session has ended. Restart the MCP server.');
    const signal = request.signal ? AbortSignal.any([request.signal, this.closed]) : this.closed;
    return this.gate.begin(this.session, { cwd: this.opening.cwd, ...request, signal });
  }

  /** The same call, for the request that continues it. */
  resume({ services, request, id }: Call, now: Pick<CallRequest, 'signal' | 'waiting'>): Call {
    return new Call(services, this.session, { ...request, ...now }, id);
  }

  /** A session that it only joined stays open, and so does one that the next daemon can take up. */
  async end(): Promise<void> {
    if (this.opening.session || this.session.ended.aborted) return;
    await this.gate.end(this.session, 'its MCP client left');
  }
}
