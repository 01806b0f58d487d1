import { type ClientRequest, type IncomingMessage, request as sendRequest, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import type { Setting } from './client';
import { type ConnectionPermit, ConnectionDenial, type Traffic, type ConnectionRequest } from './gatekeeper';
import { describeStop, httpRefusal } from './handshakes';
import { requestHeaders, responseHeaders } from './headers';
import type { Link } from './link';
import { proxyCredentials, unreachable } from './outside';
import { sendOff, tie } from './splice';
import { Swap } from './swap';

/** A request as it is judged and sent. */
export interface Asked {
  wish: ConnectionRequest;
  url: URL;
  link: Link;
}

/** A request to upgrade is answered on the bare socket. */
export type Reply = ServerResponse | Socket;

export function answerStop(reply: Reply, stop: ConnectionDenial, timeout: number): void {
  if (!(reply instanceof ServerResponse)) return sendOff(reply, timeout, httpRefusal(stop));
  if (reply.headersSent) return void reply.destroy();
  const { phrase, body } = describeStop(stop);
  reply
    .writeHead(stop.status, phrase, { 'Content-Type': 'text/plain; charset=utf-8', Connection: 'close' })
    .end(body);
}

/** One request and its response. */
export class Exchange {
  private outgoing: ClientRequest | undefined;
  private swap: Swap | null = null;
  private status: number | null = null;
  /** The server's socket, with its counts from before this request. */
  private wire: { socket: Socket; sent: number; received: number } | undefined;

  constructor(
    private readonly setting: Setting,
    private readonly request: IncomingMessage,
    private readonly reply: Reply,
    private readonly asked: Asked,
  ) {}

  async run(departure: () => AbortSignal): Promise<void> {
    const { request, reply, asked, setting } = this;
    const client = request.socket;
    const abandon = (): void => void this.outgoing?.destroy();
    let pass: ConnectionPermit | undefined;
    try {
      client.once('close', abandon);
      pass = await setting.gate.admit({
        ...asked.wish,
        departure,
        resolve: () => asked.link.resolve(),
        traffic: () => this.traffic(),
        cut: () => void client.destroy(),
      });
      if (!client.destroyed) await this.forward(pass);
      if (!request.complete) {
        // The server has answered an upload early, and the rest would go out unrecorded.
        abandon();
        request.unpipe().resume();
      }
      pass.end();
    } catch (error) {
      abandon();
      const { status, message } = unreachable(error);
      const stop = new ConnectionDenial(status, this.swap?.conceal(message) ?? message);
      // Once the server has answered, a broken transfer is between the two of them.
      pass?.end(
        client.destroyed || (this.status !== null && !(error instanceof ConnectionDenial)) ? undefined : stop,
      );
      answerStop(reply, stop, setting.bounds.opening);
    } finally {
      client.off('close', abandon);
    }
  }

  private traffic(): Traffic {
    const { wire, status } = this;
    if (!wire) return { address: null, status, sent: 0, received: 0 };
    const { bytesWritten, bytesRead } = wire.socket;
    return {
      address: this.asked.link.address,
      status,
      sent: (bytesWritten ?? wire.sent) - wire.sent,
      received: bytesRead - wire.received,
    };
  }

  private async forward({ addresses, secrets }: ConnectionPermit): Promise<void> {
    const { request, reply } = this;
    const { url, link } = this.asked;
    const isUpgrade = !(reply instanceof ServerResponse);
    const swap = (this.swap = secrets.length > 0 ? new Swap(secrets) : null);
    const path = swap?.path(url.pathname + url.search) ?? url.pathname + url.search;
    const host = request.headers.host ?? url.host;
    const headers = requestHeaders(request, host, swap, isUpgrade);
    const { forwarder } = link;
    const credentials = forwarder && proxyCredentials(forwarder);
    if (credentials) headers.push(['Proxy-Authorization', credentials]);
    link.addresses = addresses;

    const outgoing = (this.outgoing = sendRequest({
      agent: link,
      method: request.method,
      path: forwarder ? url.origin + path : path,
      headers: headers.flat(),
      maxHeaderSize: 256 * 1024,
    }));
    outgoing.once(
      'socket',
      (socket) => (this.wire = { socket, sent: socket.bytesWritten, received: socket.bytesRead }),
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
    await (server && isUpgrade ? this.join(response, reply, server) : this.relay(response));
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
      // A stream of events may stay silent for long.
      if (stated['content-length'] === undefined) reply.flushHeaders();
    } else {
      reply.write(this.head(response, [...headers, ['Connection', 'close']]));
    }
    await pipeline([response, ...filters, reply]);
    if (!(reply instanceof ServerResponse)) sendOff(reply, this.setting.bounds.opening);
  }

  private async join(response: IncomingMessage, client: Socket, server: Socket): Promise<void> {
    client.write(this.head(response, responseHeaders(response, this.swap, false)));
    tie(
      client,
      server.on('error', () => {}),
      this.setting.bounds.idle,
    );
    (this.swap ? server.pipe(this.swap.frames()) : server).pipe(client);
    client.pipe(server);
    if (!client.destroyed) await new Promise((resolve) => client.once('close', resolve));
  }
}
