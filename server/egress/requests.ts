import { createServer, IncomingMessage, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { TLSSocket } from 'node:tls';
import { departure, type Setting } from './client';
import { namesHost, parseDestination, showDestination } from './destination';
import { answerStop, type Asked, Exchange, type Reply } from './exchange';
import { ConnectionDenial, type ConnectionRequest } from './gatekeeper';
import { Link } from './link';
import { MAX_OPENING_BYTES, tokenIn } from './opening';
import { unreachable } from './outside';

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
class Conversation {
  private left: AbortSignal | undefined;
  private link: Link | undefined;
  private turn = Promise.resolve();
  private waiting = 0;
  private isOverrun = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly setting: Setting,
    private readonly socket: Socket,
    private readonly tunnel: Tunnel | null,
  ) {
    this.expectWithin(setting.bounds.opening);
    socket.once('close', () => {
      clearTimeout(this.timer);
      this.link?.destroy();
    });
  }

  take(request: IncomingMessage, reply: Reply): void {
    const { setting, socket } = this;
    clearTimeout(this.timer);
    if (this.isOverrun || this.waiting === MAX_PIPELINED) return this.refuseExcess(reply);
    this.waiting++;
    this.turn = this.turn.then(async () => {
      try {
        if (socket.writable)
          await new Exchange(setting, request, reply, this.understand(request)).run(
            () => (this.left ??= departure(socket)),
          );
      } catch (error) {
        answerStop(reply, unreachable(error), setting.bounds.opening);
      }
      if (--this.waiting === 0 && !socket.destroyed) this.expectWithin(setting.bounds.idle);
    });
  }

  /** Those before it are served. Its answer ends the connection, and until then nothing more is read. */
  private refuseExcess(reply: Reply): void {
    this.socket.pause();
    if (this.isOverrun) return;
    this.isOverrun = true;
    const stop = new ConnectionDenial(429, `a connection can have at most ${MAX_PIPELINED} requests waiting`);
    this.turn = this.turn.then(() => answerStop(reply, stop, this.setting.bounds.opening));
  }

  private expectWithin(timeout: number): void {
    this.timer = setTimeout(() => this.socket.destroy(), timeout);
  }

  private locate(target: string): URL {
    const { tunnel } = this;
    const origin =
      tunnel &&
      `${this.socket instanceof TLSSocket ? 'https' : 'http'}://${showDestination(tunnel.destination)}`;
    const text = origin && target.startsWith('/') ? origin + target : target;
    if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
      throw new ConnectionDenial(400, 'a request to a proxy needs a whole http:// URL');
    const url = new URL(text);
    if (tunnel && origin && url.origin !== new URL(origin).origin) {
      throw this.setting.gate.refuse(
        { ...tunnel, request: null },
        `It asks for another host inside, \`${url.host}\`.`,
      );
    }
    return url;
  }

  private understand(request: IncomingMessage): Asked {
    const { gate, outside } = this.setting;
    const { headers, method = 'GET' } = request;
    const url = this.locate(request.url ?? '');
    const scheme = url.protocol === 'https:' ? 'https' : 'http';
    const destination = parseDestination(url.host, scheme === 'https' ? 443 : 80);
    if (!destination) throw new ConnectionDenial(400, 'its URL has no valid host');
    url.hostname = destination.host;
    const token = this.tunnel ? this.tunnel.token : tokenIn(headers['proxy-authorization']);
    const wish = { destination, token, request: { method, url: url.origin + url.pathname } };

    if (headers.host !== undefined && !namesHost(headers.host, destination)) {
      throw gate.refuse(wish, `Its Host header names another host, \`${headers.host.slice(0, 255)}\`.`);
    }
    const doubt = ambiguity(request, url);
    if (doubt && gate.inspects(wish)) throw gate.refuse(wish, doubt);

    if (
      this.link?.scheme !== scheme ||
      showDestination(this.link.destination) !== showDestination(destination)
    ) {
      this.link?.destroy();
      this.link = new Link(outside, destination, scheme, this.socket);
    }
    return { wish, url, link: this.link };
  }
}

/** Serves connections whose every request is judged. */
export class Requests {
  private readonly conversations = new WeakMap<object, Conversation>();
  private readonly server: Server;

  constructor(private readonly setting: Setting) {
    const options = {
      IncomingMessage: Request,
      maxHeaderSize: MAX_OPENING_BYTES,
      keepAliveTimeout: 0,
      requireHostHeader: false,
    };
    this.server = createServer(options, (request, reply) =>
      this.conversations.get(request.socket)?.take(request, reply),
    );
    this.server.on('upgrade', (request, socket: Socket, early) => {
      socket.unshift(early);
      this.conversations.get(socket)?.take(request, socket);
    });
  }

  /** `tunnel` is null where the client knows that it speaks to a proxy. */
  serve(socket: Socket, tunnel: Tunnel | null): void {
    if (socket.destroyed) return;
    this.conversations.set(socket, new Conversation(this.setting, socket, tunnel));
    this.server.emit('connection', socket);
    socket.resume();
  }
}
