import type { Socket } from 'node:net';
import type { Bounds, Setting } from './client';
import { type Gatekeeper, ConnectionDenial } from './gatekeeper';
import { type Handshake, httpRefusal, parseConnect, readSocks, SOCKS_VERSION } from './handshakes';
import { httpHead, type Parser, readOpening } from './opening';
import { type Outside, unreachable } from './outside';
import { Requests } from './requests';
import { sendOff } from './splice';
import { carry, open } from './tunnel';

const BOUNDS: Bounds = { opening: 10_000, idle: 60_000, connections: 1024 };
const CONNECT = 'CONNECT ';

/** A whole CONNECT, or else which other protocol the client speaks. */
const firstWords: Parser<Handshake | 'socks' | 'http'> = (bytes) => {
  if (bytes[0] === SOCKS_VERSION) return { value: 'socks', used: 0 };
  if (!CONNECT.startsWith(bytes.toString('latin1', 0, CONNECT.length))) return { value: 'http', used: 0 };
  const head = httpHead(bytes);
  return head && { value: parseConnect(head.value), used: head.used };
};

/** One sandbox's only way out. It speaks HTTP, CONNECT and SOCKS5 on one port, and decides nothing. */
export class Proxy {
  private readonly setting: Setting;
  private readonly clients = new Set<Socket>();
  private requests: Requests | undefined;

  constructor(gate: Gatekeeper, outside: Outside, bounds = BOUNDS) {
    this.setting = { gate, outside, bounds };
  }

  /** Serves a connection to the proxy's own port. */
  accept(client: Socket): void {
    this.attend(client, async () => {
      const { opening } = this.setting.bounds;
      const first = await readOpening(client, firstWords, opening);
      if (first === 'http') return this.serveRequests(client, null);
      const handshake = first === 'socks' ? await readSocks(client, opening) : first;
      return handshake ? this.tunnel(client, handshake, false) : sendOff(client, opening);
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
    this.attend(client, () => this.tunnel(client, handshake, true));
  }

  close(): void {
    for (const client of this.clients) client.destroy();
  }

  private attend(client: Socket, serve: () => Promise<void>): void {
    const { connections, opening } = this.setting.bounds;
    client.allowHalfOpen = true;
    client.setNoDelay().on('error', () => {});
    if (this.clients.size >= connections) {
      client.end(
        httpRefusal(new ConnectionDenial(503, `a session can have at most ${connections} connections open`)),
      );
      return client.destroySoon();
    }
    this.clients.add(client.once('close', () => this.clients.delete(client)));
    serve().catch((error: unknown) => sendOff(client, opening, httpRefusal(unreachable(error))));
  }

  private async tunnel(client: Socket, handshake: Handshake, isPlain: boolean): Promise<void> {
    const { setting } = this;
    const { destination, token } = handshake;
    if (!setting.gate.inspects({ destination, token, request: null }))
      return carry(setting, client, handshake, isPlain);
    const inside = await open(setting, client, handshake);
    if (inside) this.serveRequests(inside, handshake);
    else client.destroy();
  }

  private serveRequests(socket: Socket, tunnel: Handshake | null): void {
    this.requests ??= new Requests(this.setting);
    this.requests.serve(socket, tunnel && { destination: tunnel.destination, token: tunnel.token });
  }
}
