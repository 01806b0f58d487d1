import { programFiles, References, ServerProcess } from '../gate';
import { messageLines, type WrappedServer } from '../protocol/mcp';
import { describeError, Refusal } from '../support/errors';
import { newId } from '../support/ids';
import { oneLine } from '../support/text';
import type { McpConnection } from './connection';
import { type Id, type Message, type Params, parseMessage, type Reply } from './messages';
import { waitingFor } from './results';

const MAX_PENDING = 1000;
const IN_PLACE =
  'this server has no staging here, so its writes are found only while a tool call runs, and put back if denied.';
const START_ADVICE =
  'In the sandbox it has only the workspace, its own package and a few variables. Before the `--`, add `--read PATH` for another file or folder, and `--env NAME` for a variable. If it downloads itself, as npx does, run `airlock init` to allow your registry, or install it first.';

/** The client's end of a relay. Each promise resolves once there is room for more. */
export interface Downstream {
  send(message: Message): Promise<void>;
  log(text: string): Promise<void>;
}

/** Sends requests to the wrapped server, and matches its responses to them. */
export class Upstream {
  /** Resolves once the server has ended, with what a person should know of that. */
  readonly over: Promise<{ status: number; why: string }>;
  private readonly pending = new Map<Id, { resolve(reply: Reply): void; reject(error: Error): void }>();
  private hasAnswered = false;
  private hasEnded = false;

  private constructor(
    private readonly connection: McpConnection,
    private readonly server: WrappedServer,
    readonly process: ServerProcess,
    private readonly client: Downstream,
  ) {
    this.over = this.listen();
  }

  /**
   * Starts the server, or gives the reason why it may not start. `client` gets the server's own requests and
   * notifications.
   */
  static async start(
    connection: McpConnection,
    server: WrappedServer,
    client: Downstream,
  ): Promise<Upstream | string> {
    const { opening, gate } = connection;
    const files = programFiles(server, opening, gate.folders.home, connection.session.workspace.root);
    const call = await connection.startCall({
      tool: 'mcp',
      args: { server: server.name },
      ownFiles: files.map((path) => ({ action: 'read', path })),
      waiting: (review) => void client.log(`${waitingFor(review)}\n`),
    });
    const process = await ServerProcess.start(call, server, opening);
    if (!process.allowed) return process.reason;
    if (!process.isStaged) void client.log(`Airlock: ${IN_PLACE}\n`);
    return new Upstream(connection, server, process, client);
  }

  send(message: Omit<Message, 'jsonrpc'>): void {
    this.process.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  /** Rejects where `signal` aborts first, and tells the server. */
  request(
    method: string,
    params: Params | undefined,
    signal: AbortSignal,
    id: Id = newId('airlock'),
  ): Promise<Reply> {
    signal.throwIfAborted();
    if (this.hasEnded) throw new Refusal('the server has ended');
    if (this.pending.size >= MAX_PENDING)
      throw new Refusal(`more than ${MAX_PENDING} requests wait for the server`);
    const cancel = (): void => {
      this.send({ method: 'notifications/cancelled', params: { requestId: id } });
      this.pending.get(id)?.reject(new Refusal('the client cancelled it'));
    };
    signal.addEventListener('abort', cancel);
    return new Promise<Reply>((resolve, reject) => {
      this.pending.set(id, { resolve, reject });
      this.send({ id, method, params });
    }).finally(() => {
      this.pending.delete(id);
      signal.removeEventListener('abort', cancel);
    });
  }

  /** Replaces secrets with references, except in the fields that the client only hands back. */
  async conceal<T extends Record<string, unknown> | undefined>(fields: T): Promise<T> {
    if (!fields) return fields;
    const { session, gate } = this.connection;
    const known = gate.knownSecrets(session);
    const { _meta, requestState, nextCursor, progressToken, ...rest } = fields;
    const concealed = await References.of(session).conceal(rest, this.server.name, known);
    return { ...fields, ...concealed };
  }

  private async receive(line: string): Promise<void> {
    const message = parseMessage(line);
    if (!message) return this.client.log(`Airlock: this is not an MCP message: ${oneLine(line)}\n`);
    const { jsonrpc, id, method, result, error } = message;
    if (method !== undefined)
      return this.client.send({ jsonrpc, id, method, params: await this.conceal(message.params) });
    this.hasAnswered = true;
    this.pending.get(id ?? NaN)?.resolve(error ? { error } : { result });
  }

  private async passLog(): Promise<void> {
    for await (const text of this.process.stderr.setEncoding('utf8')) await this.client.log(text as string);
  }

  private async listen(): Promise<{ status: number; why: string }> {
    const logged = this.passLog().catch(() => {});
    const problems: string[] = [];
    try {
      for await (const line of messageLines(this.process.stdout)) await this.receive(line);
    } catch (error) {
      problems.push(`It was stopped: ${describeError(error)}.`);
    }
    this.hasEnded = true;
    const { status, notes } = await this.process
      .stop()
      .catch((error: unknown) => ({ status: 125, notes: [describeError(error)] }));
    await logged;
    const advice = status !== 0 && !this.hasAnswered && problems.length === 0 ? [START_ADVICE] : [];
    const why = [
      `the server ${this.server.name} ended with status ${status}.`,
      ...problems,
      ...notes,
      ...advice,
    ].join(' ');
    for (const request of this.pending.values()) request.reject(new Refusal(why));
    return { status: problems.length > 0 ? 125 : status, why };
  }
}
