import { AcceptedDefinitions } from '../gate';
import type { WrappedServer } from '../protocol/mcp';
import { describeError } from '../support/errors';
import type { McpConnection } from './connection';
import {
  ERROR,
  errorReply,
  type Id,
  isModern,
  type Message,
  type Params,
  parseMessage,
  type Reply,
} from './messages';
import { RelayedCalls } from './relayed-calls';
import { reportProgress } from './results';
import type { Retries } from './retries';
import { ToolFilter } from './tool-filter';
import { type Downstream, Upstream } from './upstream';

/** Progress must grow, so Airlock's own reports take steps too small to disturb a server's figures. */
const PROGRESS_STEP = 1e-6;
const REFUSED = 77;
const FAILED = 125;

interface Started {
  upstream: Upstream;
  definitions: ToolFilter;
  calls: RelayedCalls;
}

/** Passes messages between a client and a wrapped server. It looks into `tools/list` and `tools/call` alone. */
export class Relay {
  /** Resolves once the server has ended, and every request has its answer. */
  readonly over: Promise<{ status: number; why: string }>;
  private readonly started: Promise<Started | { status: number; why: string }>;
  private readonly open = new Map<Id, { cancellation: AbortController; answered: Promise<void> }>();
  /** The last progress figure that was sent for each open request's token. */
  private readonly progress = new Map<unknown, number>();
  /**
   * The requests that wait to hear of changed tools. Null stands for a client of an earlier revision, which is
   * always told.
   */
  private readonly listeners = new Set<Id | null>();

  /** `keepAliveDuring` marks the work that the daemon must not exit in the middle of. */
  constructor(
    private readonly connection: McpConnection,
    server: WrappedServer,
    private readonly client: Downstream,
    private readonly keepAliveDuring: <T>(work: Promise<T>) => Promise<T>,
    private readonly retries: Retries<Reply>,
  ) {
    this.started = this.start(server).catch((error: unknown) => ({
      status: FAILED,
      why: describeError(error),
    }));
    this.over = this.started.then(async (started) => {
      const ending = 'upstream' in started ? await started.upstream.over : started;
      await Promise.all([...this.open.values()].map(({ answered }) => answered));
      return ending;
    });
  }

  receive(line: string): void {
    const message = parseMessage(line);
    if (!message)
      return void this.reply(null, errorReply(ERROR.request, 'each line must be one JSON-RPC message'));
    const { id, method, params } = message;
    if (method === 'notifications/cancelled' && this.open.has(params?.requestId as Id))
      return this.open.get(params?.requestId as Id)?.cancellation.abort();
    if (method === undefined || id === undefined || id === null) {
      // A call without an id would reach the server unjudged.
      if (method === undefined || method.startsWith('notifications/'))
        void this.started.then((started) => 'upstream' in started && started.upstream.send(message));
      return;
    }
    // A request that comes again while it is open gets the one answer.
    if (this.open.has(id)) return;
    const cancellation = new AbortController();
    const signal = AbortSignal.any([cancellation.signal, this.connection.closed]);
    const answered = this.answer(id, method, params, signal)
      .catch((error: unknown) => errorReply(ERROR.internal, describeError(error)))
      .then((reply) => {
        this.open.delete(id);
        this.listeners.delete(id);
        return signal.aborted ? undefined : this.reply(id, reply);
      });
    this.open.set(id, { cancellation, answered });
  }

  async stop(): Promise<void> {
    const started = await this.started;
    if ('upstream' in started) await started.upstream.process.stop().catch(() => {});
    await this.over;
  }

  private async start(server: WrappedServer): Promise<Started | { status: number; why: string }> {
    const { gate, session } = this.connection;
    const acceptedDefinitions = new AcceptedDefinitions(
      gate.folders.state,
      session.workspace.repository,
      server.name,
    );
    const upstream = await Upstream.start(this.connection, server, {
      log: (text) => this.client.log(text),
      send: (message) => this.send(message),
    });
    if (typeof upstream === 'string') return { status: REFUSED, why: upstream };
    const definitions = new ToolFilter(this.connection, server.name, upstream, acceptedDefinitions, () =>
      this.toolsChanged(),
    );
    return {
      upstream,
      definitions,
      calls: new RelayedCalls(this.connection, server.name, upstream, definitions, this.retries),
    };
  }

  private async answer(
    id: Id,
    method: string,
    given: Params | undefined,
    signal: AbortSignal,
  ): Promise<Reply> {
    const started = await this.started;
    if (!('upstream' in started)) return errorReply(ERROR.internal, started.why);
    const { upstream, definitions, calls } = started;
    const params = given ?? {};
    if (method === 'tools/call') return this.keepAliveDuring(this.call(calls, id, params, signal));

    const wanted = params.notifications as { toolsListChanged?: unknown } | undefined;
    if (method === 'subscriptions/listen' && wanted?.toolsListChanged === true) this.listeners.add(id);
    const reply = await upstream.request(method, given, signal, id);
    if (method === 'tools/list') return definitions.filter(reply, params);
    // Some agents name a server's tools after this, and not after the name in their settings.
    const { title, name } = (reply.result?.serverInfo ?? {}) as { title?: unknown; name?: unknown };
    this.connection.served.title ??= [title, name].find(
      (one): one is string => typeof one === 'string' && one !== '',
    );
    if (method === 'initialize' && reply.result && !isModern(params)) {
      this.listeners.add(null);
      const { tools } = (reply.result.capabilities ?? {}) as { tools?: { listChanged?: boolean } };
      if (tools) tools.listChanged = true;
    }
    return { result: await upstream.conceal(reply.result), error: await upstream.conceal(reply.error) };
  }

  private async call(calls: RelayedCalls, id: Id, params: Params, signal: AbortSignal): Promise<Reply> {
    const progressToken = params._meta?.progressToken;
    const progress = reportProgress((message) => {
      if (progressToken === undefined) return;
      void this.send({
        jsonrpc: '2.0',
        method: 'notifications/progress',
        params: { progressToken, progress: 0, message },
      });
    });
    if (progressToken !== undefined) this.progress.set(progressToken, -PROGRESS_STEP);
    try {
      return await calls.answer({ id, params, signal, waiting: (review) => progress.waiting(review) });
    } finally {
      progress.stop();
      this.progress.delete(progressToken);
    }
  }

  private send(message: Message): Promise<void> {
    const { method, params } = message;
    const last = method === 'notifications/progress' ? this.progress.get(params?.progressToken) : undefined;
    if (params && last !== undefined) {
      const progress = Math.max(Number(params.progress) || 0, last + PROGRESS_STEP);
      this.progress.set(params.progressToken, (params.progress = progress));
    }
    return this.client.send(message);
  }

  private reply(id: Id | null, reply: Reply): Promise<void> {
    return this.client.send({ jsonrpc: '2.0', id, ...reply });
  }

  private toolsChanged(): void {
    for (const id of this.listeners) {
      const params = id === null ? undefined : { _meta: { 'io.modelcontextprotocol/subscriptionId': id } };
      void this.client.send({ jsonrpc: '2.0', method: 'notifications/tools/list_changed', params });
    }
  }
}
