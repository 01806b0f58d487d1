// A sandbox has no route out, so every connection comes to this proxy. It reads what the client wants (HTTP,
// CONNECT or SOCKS5) and asks the gate. Where the host alone decides, the bytes are carried unread
// (tunnel.ts). Where a rule or a secret depends on the method or path, the proxy ends the client's TLS itself
// and has each request judged (http-connections.ts).

import type { Socket } from 'node:net';
import type { ProxyLimits, ProxyContext } from './proxy-context';
import { type Gatekeeper, ConnectionDenial } from './gatekeeper';
import { type Handshake, httpRefusal, parseConnect, readSocks, SOCKS_VERSION } from './handshakes';
import { httpHead, type Parser, readFirstBytes } from './first-bytes';
import { type Outside, asDenial } from './outside';
import { HttpConnections } from './http-connections';
import { closeGracefully, closeTogether } from './socket-pairs';
import { mayBeStandIn, parseStandInOpening, StandInChannel, type StandInOpening } from './stand-ins/channel';
import { carryTunnel, openTunnelForInspection } from './tunnel';
import { type FindOwnServer, ownServerAt } from './own-servers';

export const DEFAULT_LIMITS: ProxyLimits = { opening: 10_000, idle: 60_000, connections: 1024 };
const CONNECT = 'CONNECT ';

/** Parses a whole CONNECT request, or else tells which other protocol the client speaks. */
const parseFirstBytes: Parser<Handshake | StandInOpening | 'socks' | 'http'> = (bytes) => {
  if (bytes[0] === SOCKS_VERSION) return { value: 'socks', used: 0 };
  if (mayBeStandIn(bytes)) return parseStandInOpening(bytes);
  if (!CONNECT.startsWith(bytes.toString('latin1', 0, CONNECT.length))) return { value: 'http', used: 0 };
  const head = httpHead(bytes);
  return head && { value: parseConnect(head.value), used: head.used };
};

/** One sandbox's only way out. It speaks HTTP, CONNECT and SOCKS5 on one port, where stand-ins call too, and decides nothing. */
export class Proxy {
  private readonly context: ProxyContext;
  private readonly clients = new Set<Socket>();
  private readonly standIns: StandInChannel;
  private httpConnections: HttpConnections | undefined;

  constructor(
    gate: Gatekeeper,
    outside: Outside,
    limits = DEFAULT_LIMITS,
    findOwnServer: FindOwnServer = () => null,
  ) {
    this.context = { gate, outside, limits, findOwnServer };
    this.standIns = new StandInChannel((request) => gate.serveStandIn(request), limits.opening);
  }

  /** Serves a connection to the proxy's own port. */
  accept(client: Socket): void {
    this.serveWithinLimits(client, async () => {
      const { opening } = this.context.limits;
      const first = await readFirstBytes(client, parseFirstBytes, opening);
      if (first === 'http') return this.serveRequests(client, null);
      if (first && first !== 'socks' && 'stream' in first) return this.standIns.accept(client, first);
      const handshake = first === 'socks' ? await readSocks(client, opening) : first;
      return handshake ? this.tunnel(client, handshake, false) : closeGracefully(client, opening);
    });
  }

  /** Serves a connection to a port that stands for the same one on the host's loopback. */
  bridge(client: Socket, port: number): void {
    const handshake = {
      destination: { host: 'localhost', port },
      token: null,
      accepted: '',
      refused: () => '',
    };
    this.serveWithinLimits(client, () => this.tunnel(client, handshake, true));
  }

  close(): void {
    for (const client of this.clients) client.destroy();
  }

  private serveWithinLimits(client: Socket, serve: () => Promise<void>): void {
    const { connections, opening } = this.context.limits;
    client.allowHalfOpen = true;
    client.setNoDelay().on('error', () => {});
    if (this.clients.size >= connections) {
      client.end(
        httpRefusal(new ConnectionDenial(503, `a session can have at most ${connections} connections open`)),
      );
      return client.destroySoon();
    }
    this.clients.add(client.once('close', () => this.clients.delete(client)));
    serve().catch((error: unknown) => closeGracefully(client, opening, httpRefusal(asDenial(error))));
  }

  private async tunnel(client: Socket, handshake: Handshake, mayNameAnyHost: boolean): Promise<void> {
    const { context } = this;
    const { destination, token } = handshake;
    const connectToOwnServer = ownServerAt(destination, context.findOwnServer);
    if (connectToOwnServer) {
      const server = await connectToOwnServer();
      server.allowHalfOpen = true;
      client.write(handshake.accepted);
      closeTogether(client, server, context.limits.idle);
      client.pipe(server).pipe(client);
      return;
    }
    if (!context.gate.inspects({ destination, token, request: null }))
      return carryTunnel(context, client, handshake, mayNameAnyHost);
    const inside = await openTunnelForInspection(context, client, handshake);
    if (inside) this.serveRequests(inside, handshake);
    else client.destroy();
  }

  private serveRequests(socket: Socket, tunnel: Handshake | null): void {
    this.httpConnections ??= new HttpConnections(this.context);
    this.httpConnections.serve(socket, tunnel && { destination: tunnel.destination, token: tunnel.token });
  }
}
