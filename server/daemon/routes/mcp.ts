import type { Duplex } from 'node:stream';
import { ErrorCodes, ResponseError } from 'vscode-jsonrpc/node';
import { agents } from '../../agents';
import { confineOpening, type Draft, type Gate } from '../../gate';
import { McpConnection } from '../../mcp/connection';
import { callOwnTool } from '../../mcp/own-tools';
import { Relay } from '../../mcp/relay';
import type { RelayRegistry } from '../../mcp/relay-registry';
import { reportProgress } from '../../mcp/results';
import { Retries } from '../../mcp/retries';
import type { Downstream } from '../../mcp/upstream';
import {
  CALL,
  ENDED,
  LINE,
  LOG,
  MCP_PROTOCOL,
  mcpLink,
  type McpOpening,
  notify,
  OPEN,
  PROGRESS,
  type ToolResult,
} from '../../protocol/mcp';
import { describeError, Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import type { Lifetime } from '../lifetime';
import { acceptUpgrade } from '../upgrade';

function throwAsResponse(error: unknown): never {
  throw new ResponseError(ErrorCodes.InternalError, describeError(error));
}

/** Serves one `airlock mcp` process, which has shown the credential or is confined to `draft`. */
export function serveMcp(
  socket: Duplex,
  gate: Gate,
  relays: RelayRegistry,
  lifetime: Lifetime,
  draft?: Draft,
): void {
  acceptUpgrade(socket, MCP_PROTOCOL);
  const link = mcpLink(socket);
  const closed = new AbortController();
  const working = new Set<Promise<unknown>>();
  const callIdFields = agents.flatMap(({ mcpCallIdField }) => mcpCallIdField ?? []);
  const retries = new Retries<ToolResult>(callIdFields);
  let relay: Relay | undefined;
  let opened: Promise<McpConnection> | undefined;

  /** Keeps the daemon, and the session, from ending in the middle of `work`. */
  function keepAliveDuring<T>(work: Promise<T>): Promise<T> {
    const release = lifetime.keepAliveFor('calls');
    working.add(work);
    return work.finally(() => {
      working.delete(work);
      release();
    });
  }

  const client: Downstream = {
    send: (message) => notify(link, LINE, { line: JSON.stringify(message) }),
    log: (text) => notify(link, LOG, { text }),
  };
  async function open(sent: McpOpening): Promise<McpConnection> {
    const opening = draft ? confineOpening(draft, sent) : sent;
    const connection = await McpConnection.open(gate, relays, opening, closed.signal, draft);
    if (opening.server)
      relay = new Relay(connection, opening.server, client, keepAliveDuring, new Retries(callIdFields));
    void relay?.over.then((ending) => notify(link, ENDED, ending));
    return connection;
  }

  link.onRequest(OPEN, async (opening) => {
    await (opened ??= open(opening)).catch(throwAsResponse);
  });
  link.onNotification(LINE, ({ line }) => relay?.receive(line));
  link.onRequest(CALL, async ({ id, tool, args, meta }, token) => {
    const connection = await (opened ?? throwAsResponse(new Refusal('no session is open')));
    const cancelled = new AbortController();
    if (token.isCancellationRequested) cancelled.abort();
    token.onCancellationRequested(() => cancelled.abort());
    const progress = reportProgress(
      (message) => void notify(link, PROGRESS, { id, message }),
      'Airlock: working',
    );
    const request = { signal: cancelled.signal, waiting: (review: string) => progress.waiting(review) };
    return keepAliveDuring(
      retries.once(meta, [tool, args], cancelled.signal, () => callOwnTool(connection, tool, args, request)),
    )
      .catch(throwAsResponse)
      .finally(() => progress.stop());
  });

  async function end(): Promise<void> {
    await Promise.allSettled(working);
    const connection = await opened?.catch(() => undefined);
    await relay?.stop();
    await connection?.end();
  }
  socket.once('close', () => {
    closed.abort();
    keepAliveDuring(end()).catch((error: unknown) => logError(error));
  });
  link.listen();
}
