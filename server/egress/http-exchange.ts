import { type ClientRequest, type IncomingMessage, request as sendRequest, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import type { ProxyContext } from './proxy-context';
import { type ConnectionPermit, ConnectionDenial, type Traffic, type ConnectionRequest } from './gatekeeper';
import { describeDenial, httpRefusal } from './handshakes';
import { requestHeaders, responseHeaders } from './headers';
import type { ServerConnection } from './server-connection';
import { proxyCredentials, asDenial } from './outside';
import { closeGracefully, closeTogether } from './socket-pairs';
import { SecretSwap } from './swap';
import { OWN_SERVER_PERMIT } from './own-servers';

/** A request as it is judged and sent. */
export interface ParsedRequest {
  connectionRequest: ConnectionRequest;
  url: URL;
  connection: ServerConnection;
}

/** A request to upgrade is answered on the bare socket. */
export type Reply = ServerResponse | Socket;

export function answerDenial(reply: Reply, denial: ConnectionDenial, timeout: number): void {
  if (!(reply instanceof ServerResponse)) return closeGracefully(reply, timeout, httpRefusal(denial));
  if (reply.headersSent) return void reply.destroy();
  const { phrase, body } = describeDenial(denial);
  reply
    .writeHead(denial.status, phrase, { 'Content-Type': 'text/plain; charset=utf-8', Connection: 'close' })
    .end(body);
}

/** One request and its response. */
export class HttpExchange {
  private outgoing: ClientRequest | undefined;
  private swap: SecretSwap | null = null;
  private status: number | null = null;
  /** The server's socket, with its counts from before this request. */
  private serverSocket: { socket: Socket; sent: number; received: number } | undefined;

  constructor(
    private readonly context: ProxyContext,
    private readonly request: IncomingMessage,
    private readonly reply: Reply,
    private readonly parsed: ParsedRequest,
  ) {}

  async run(departure: () => AbortSignal): Promise<void> {
    const { request, reply, parsed, context } = this;
    const client = request.socket;
    const abandon = (): void => void this.outgoing?.destroy();
    let permit: ConnectionPermit | undefined;
    try {
      client.once('close', abandon);
      permit = parsed.connection.connectToOwnServer
        ? OWN_SERVER_PERMIT
        : await context.gate.admit({
            ...parsed.connectionRequest,
            departure,
            resolve: () => parsed.connection.resolve(),
            traffic: () => this.traffic(),
            cut: () => void client.destroy(),
          });
      if (!client.destroyed) await this.forward(permit);
      if (!request.complete) {
        // The server has answered an upload early, and the rest would go out unrecorded.
        abandon();
        request.unpipe().resume();
      }
      permit.end();
    } catch (error) {
      abandon();
      const { status, message } = asDenial(error);
      const denial = new ConnectionDenial(status, this.swap?.conceal(message) ?? message);
      // Once the server has answered, a broken transfer is a matter between client and server, and is not
      // recorded as a denial.
      permit?.end(
        client.destroyed || (this.status !== null && !(error instanceof ConnectionDenial))
          ? undefined
          : denial,
      );
      answerDenial(reply, denial, context.limits.opening);
    } finally {
      client.off('close', abandon);
    }
  }

  private traffic(): Traffic {
    const { serverSocket, status } = this;
    if (!serverSocket) return { address: null, status, sent: 0, received: 0 };
    const { bytesWritten, bytesRead } = serverSocket.socket;
    return {
      address: this.parsed.connection.address,
      status,
      sent: (bytesWritten ?? serverSocket.sent) - serverSocket.sent,
      received: bytesRead - serverSocket.received,
    };
  }

  private async forward({ addresses, secrets }: ConnectionPermit): Promise<void> {
    const { request, reply } = this;
    const { url, connection } = this.parsed;
    const isUpgrade = !(reply instanceof ServerResponse);
    const swap = (this.swap = secrets.length > 0 ? new SecretSwap(secrets) : null);
    const path = swap?.path(url.pathname + url.search) ?? url.pathname + url.search;
    const host = request.headers.host ?? url.host;
    const headers = requestHeaders(request, host, swap, isUpgrade);
    const { forwarder } = connection;
    const credentials = forwarder && proxyCredentials(forwarder);
    if (credentials) headers.push(['Proxy-Authorization', credentials]);
    connection.addresses = addresses;

    const outgoing = (this.outgoing = sendRequest({
      agent: connection,
      method: request.method,
      path: forwarder ? url.origin + path : path,
      headers: headers.flat(),
      maxHeaderSize: 256 * 1024,
    }));
    outgoing.once(
      'socket',
      (socket) => (this.serverSocket = { socket, sent: socket.bytesWritten, received: socket.bytesRead }),
    );
    const answered = new Promise<{ response: IncomingMessage; server?: Socket }>((resolve, reject) => {
      outgoing.on('error', reject).once('response', (response) => resolve({ response }));
      outgoing.once('close', () => reject(new Error('the server closed the connection')));
      if (!isUpgrade) return;
      outgoing.once('upgrade', (response, server, early) => {
        server.unshift(early);
        resolve({ response, server });
      });
    });
    if (isUpgrade) outgoing.end();
    else request.pipe(outgoing);

    const { response, server } = await answered.catch((error: unknown) => {
      // The server dropped an idle connection just then. Clients know to try again when theirs is dropped too.
      if (outgoing.reusedSocket) request.socket.destroy();
      throw error;
    });
    this.status = response.statusCode ?? null;
    await (server && isUpgrade ? this.relayWebSocket(response, reply, server) : this.relay(response));
  }

  private head(response: IncomingMessage, headers: [string, string][]): Buffer {
    const lines = [
      `HTTP/1.1 ${response.statusCode} ${this.phrase(response)}`,
      ...headers.map((header) => header.join(': ')),
    ];
    return Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1');
  }

  private phrase({ statusMessage = '' }: IncomingMessage): string {
    return this.swap?.conceal(statusMessage) ?? statusMessage;
  }

  private async relay(response: IncomingMessage): Promise<void> {
    const { request, reply, swap } = this;
    const { statusCode = 502, headers: stated } = response;
    const hasBody =
      request.method !== 'HEAD' && ![204, 304].includes(statusCode) && stated['content-length'] !== '0';
    const filters = swap && hasBody ? swap.body(stated['content-encoding']) : [];
    const headers = responseHeaders(response, swap, filters.length > 0);
    if (reply instanceof ServerResponse) {
      reply.sendDate = false;
      reply.writeHead(statusCode, this.phrase(response), headers.flat());
      // The headers are sent at once, because a stream of events may stay silent for long.
      if (stated['content-length'] === undefined) reply.flushHeaders();
    } else {
      reply.write(this.head(response, [...headers, ['Connection', 'close']]));
    }
    await pipeline([response, ...filters, reply]);
    if (!(reply instanceof ServerResponse)) closeGracefully(reply, this.context.limits.opening);
  }

  private async relayWebSocket(response: IncomingMessage, client: Socket, server: Socket): Promise<void> {
    client.write(this.head(response, responseHeaders(response, this.swap, false)));
    closeTogether(
      client,
      server.on('error', () => {}),
      this.context.limits.idle,
    );
    (this.swap ? server.pipe(this.swap.frames()) : server).pipe(client);
    client.pipe(server);
    if (!client.destroyed) await new Promise((resolve) => client.once('close', resolve));
  }
}
