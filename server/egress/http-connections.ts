import { createServer, IncomingMessage, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { TLSSocket } from 'node:tls';
import { Mutex } from 'async-mutex';
import { clientLeftSignal, type ProxyContext } from './proxy-context';
import { namesHost, parseDestination, showDestination } from './destination';
import { answerDenial, type ParsedRequest, HttpExchange, type Reply } from './http-exchange';
import { ConnectionDenial, type ConnectionRequest } from './gatekeeper';
import { ServerConnection } from './server-connection';
import { MAX_OPENING_BYTES, tokenIn } from './first-bytes';
import { asDenial } from './outside';
import { ownServerAt } from './own-servers';

const MAX_PIPELINED = 32;
const METHOD_OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override'];

/** The tunnel that requests come through. */
type Tunnel = Pick<ConnectionRequest, 'destination' | 'token'>;

/** Only a WebSocket takes the connection over. After any other upgrade, requests could no longer be seen. */
class Request extends IncomingMessage {
  declare private isUpgrade: boolean;

  set upgrade(wanted: boolean) {
    this.isUpgrade = wanted;
  }

  get upgrade(): boolean {
    const isWebSocket =
      this.isUpgrade && this.method === 'GET' && this.headers.upgrade?.toLowerCase() === 'websocket';
    return isWebSocket || this.method === 'CONNECT';
  }
}

/** Why a server might take this request for another than the rules do. */
function ambiguity({ headers, method }: IncomingMessage, url: URL): string | null {
  const path = unescape(url.pathname);
  if (/(^|[/\\])\.\.?([/\\;]|$)/.test(path)) return 'Its path hides a `.` or `..`.';
  // A forge's API takes a file's path as one segment, which could pass for that of a fetch.
  if (method === 'POST' && path.includes('/git-upload-pack') && /%(2f|5c)/i.test(url.pathname))
    return 'Its path hides a `/`.';
  const override = METHOD_OVERRIDES.find((name) => name in headers && headers[name] !== method);
  return override ? `Its \`${override}\` header names another method.` : null;
}

/** One client connection that speaks HTTP. Its requests are served in turn. */
class HttpConnection {
  private clientLeft: AbortSignal | undefined;
  private connection: ServerConnection | undefined;
  private readonly oneRequestAtATime = new Mutex();
  private waiting = 0;
  private isOverrun = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: ProxyContext,
    private readonly socket: Socket,
    private readonly tunnel: Tunnel | null,
  ) {
    this.expectWithin(context.limits.opening);
    socket.once('close', () => {
      clearTimeout(this.timer);
      this.connection?.destroy();
    });
  }

  enqueue(request: IncomingMessage, reply: Reply): void {
    const { context, socket } = this;
    clearTimeout(this.timer);
    if (this.isOverrun || this.waiting === MAX_PIPELINED) return this.refuseExcess(reply);
    this.waiting++;
    void this.oneRequestAtATime.runExclusive(async () => {
      try {
        if (socket.writable)
          await new HttpExchange(context, request, reply, this.parse(request)).run(
            () => (this.clientLeft ??= clientLeftSignal(socket)),
          );
      } catch (error) {
        answerDenial(reply, asDenial(error), context.limits.opening);
      }
      if (--this.waiting === 0 && !socket.destroyed) this.expectWithin(context.limits.idle);
    });
  }

  /**
   * Refuses a request beyond the limit, after the earlier ones are served. The answer ends the connection,
   * and until then nothing more is read.
   */
  private refuseExcess(reply: Reply): void {
    this.socket.pause();
    if (this.isOverrun) return;
    this.isOverrun = true;
    const denial = new ConnectionDenial(
      429,
      `a connection can have at most ${MAX_PIPELINED} requests waiting`,
    );
    void this.oneRequestAtATime.runExclusive(() => answerDenial(reply, denial, this.context.limits.opening));
  }

  private expectWithin(timeout: number): void {
    this.timer = setTimeout(() => this.socket.destroy(), timeout);
  }

  private urlOf(target: string): URL {
    const { tunnel } = this;
    const origin =
      tunnel &&
      `${this.socket instanceof TLSSocket ? 'https' : 'http'}://${showDestination(tunnel.destination)}`;
    const text = origin && target.startsWith('/') ? origin + target : target;
    if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
      throw new ConnectionDenial(400, 'a request to a proxy needs a whole http:// URL');
    const url = new URL(text);
    if (tunnel && origin && url.origin !== new URL(origin).origin) {
      throw this.context.gate.refuse(
        { ...tunnel, request: null },
        `It asks for another host inside, \`${url.host}\`.`,
      );
    }
    return url;
  }

  private parse(request: IncomingMessage): ParsedRequest {
    const { gate, outside, findOwnServer } = this.context;
    const { headers, method = 'GET' } = request;
    const url = this.urlOf(request.url ?? '');
    const scheme = url.protocol === 'https:' ? 'https' : 'http';
    const destination = parseDestination(url.host, scheme === 'https' ? 443 : 80);
    if (!destination) throw new ConnectionDenial(400, 'its URL has no valid host');
    url.hostname = destination.host;
    const token = this.tunnel ? this.tunnel.token : tokenIn(headers['proxy-authorization']);
    const connectionRequest = { destination, token, request: { method, url: url.origin + url.pathname } };

    if (headers.host !== undefined && !namesHost(headers.host, destination)) {
      throw gate.refuse(
        connectionRequest,
        `Its Host header names another host, \`${headers.host.slice(0, 255)}\`.`,
      );
    }
    const whyAmbiguous = ambiguity(request, url);
    if (whyAmbiguous && gate.inspects(connectionRequest)) throw gate.refuse(connectionRequest, whyAmbiguous);

    if (
      this.connection?.scheme !== scheme ||
      showDestination(this.connection.destination) !== showDestination(destination)
    ) {
      this.connection?.destroy();
      // Only plain HTTP that is sent to the proxy itself can be for the session's own server: a tunnel to one is not read.
      const ownServer = this.tunnel || scheme === 'https' ? null : ownServerAt(destination, findOwnServer);
      this.connection = new ServerConnection(outside, destination, scheme, this.socket, ownServer);
    }
    return { connectionRequest, url, connection: this.connection };
  }
}

/** Serves connections whose every request is judged. */
export class HttpConnections {
  private readonly bySocket = new Map<object, HttpConnection>();
  private readonly server: Server;

  constructor(private readonly context: ProxyContext) {
    const options = {
      IncomingMessage: Request,
      maxHeaderSize: MAX_OPENING_BYTES,
      keepAliveTimeout: 0,
      requireHostHeader: false,
    };
    this.server = createServer(options, (request, reply) =>
      this.bySocket.get(request.socket)?.enqueue(request, reply),
    );
    this.server.on('upgrade', (request, socket: Socket, early) => {
      socket.unshift(early);
      this.bySocket.get(socket)?.enqueue(request, socket);
    });
  }

  /** `tunnel` is null where the client knows that it speaks to a proxy. */
  serve(socket: Socket, tunnel: Tunnel | null): void {
    if (socket.destroyed) return;
    this.bySocket.set(socket, new HttpConnection(this.context, socket, tunnel));
    socket.once('close', () => this.bySocket.delete(socket));
    this.server.emit('connection', socket);
    socket.resume();
  }
}
