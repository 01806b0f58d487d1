import { Agent } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Destination } from './destination';
import type { Outside } from './outside';

/**
 * One client's connection to one server. The name is looked up once, and the client's requests use the
 * connection in turn.
 */
export class ServerConnection extends Agent {
  /** The addresses that the gate last checked. */
  addresses: string[] = [];
  /** The address that was dialled. Null where the user's own proxy does the dialling. */
  address: string | null = null;
  private resolved: Promise<string[]> | undefined;

  constructor(
    private readonly outside: Outside,
    readonly destination: Destination,
    readonly scheme: 'http' | 'https',
    private readonly client: Socket,
    /** Set where the destination is one of the session's own servers. */
    readonly connectToOwnServer: (() => Promise<Socket>) | null,
  ) {
    super({ keepAlive: true, maxSockets: 1 });
  }

  /** The user's own proxy, where requests go to it in the clear, with their whole URL. */
  get forwarder(): URL | null {
    return this.scheme === 'http' && !this.connectToOwnServer
      ? this.outside.proxyFor(this.destination, 'http')
      : null;
  }

  resolve(): Promise<string[]> {
    return (this.resolved ??= this.outside.resolve(this.destination, this.scheme));
  }

  override createConnection(
    _options: unknown,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    this.connect().then(
      (socket) => done?.(null, socket.resume()),
      (error: Error) => (done as (error: Error) => void)(error),
    );
  }

  private async connect(): Promise<Socket> {
    const { outside, destination, scheme, client } = this;
    if (this.connectToOwnServer) return this.connectToOwnServer();
    const proxy = outside.proxyFor(destination, scheme);
    if (proxy && scheme === 'http') return outside.dialProxy(proxy, client);
    const socket = await (proxy
      ? outside.tunnelThrough(proxy, destination, client)
      : outside.dial(destination, this.addresses, client));
    this.address = proxy ? null : (socket.remoteAddress ?? null);
    return scheme === 'https' ? outside.secure(socket, destination.host, client) : socket;
  }
}
