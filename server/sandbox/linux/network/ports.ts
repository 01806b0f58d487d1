import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { Mutex } from 'async-mutex';
import { errorCode } from '../../../support/errors';
import { listeningSockets } from './listening-sockets';
import type { Loopback } from './loopback';
import type { SessionNamespaces } from '../session-namespaces';

const POLL_MILLISECONDS = 250;

/**
 * Opens `sandbox.ports` on the host's loopback. A port is taken only while something in the session listens on
 * it, so that an idle session stands in the way of neither the user's own server nor another session.
 */
export class ExposedPorts {
  private wanted: number[] = [];
  private readonly servers = new Map<number, Server>();
  private readonly connections = new Map<Socket, number>();
  private readonly reported = new Set<number>();
  private timer: NodeJS.Timeout | undefined;
  private readonly oneRefreshAtATime = new Mutex();

  constructor(
    private readonly session: SessionNamespaces,
    private readonly loopback: Loopback,
    private readonly note: (text: string) => void,
  ) {}

  /** Sets the ports to watch for. The list is empty while the session has no processes. */
  expose(ports: number[]): Promise<void> {
    this.wanted = ports;
    return this.refresh();
  }

  refresh(): Promise<void> {
    return this.oneRefreshAtATime.runExclusive(async () => {
      clearTimeout(this.timer);
      await this.reconcile();
      if (this.wanted.length > 0) this.timer = setTimeout(() => void this.refresh(), POLL_MILLISECONDS);
    });
  }

  private async reconcile(): Promise<void> {
    const listening =
      this.wanted.length > 0 ? listeningSockets(await this.session.pid).map(({ port }) => port) : [];
    const open = this.wanted.filter((port) => listening.includes(port));
    for (const [port, server] of this.servers) {
      if (open.includes(port)) continue;
      server.close();
      this.servers.delete(port);
    }
    for (const [socket, port] of this.connections) if (!this.wanted.includes(port)) socket.destroy();
    for (const port of open) if (!this.servers.has(port)) await this.open(port);
  }

  private async open(port: number): Promise<void> {
    const server = createServer({ allowHalfOpen: true }, (socket) => void this.forward(socket, port));
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      this.servers.set(
        port,
        server.on('error', () => {}),
      );
    } catch (error) {
      const cause =
        errorCode(error) === 'EADDRINUSE' ? 'another program is using it there' : errorCode(error);
      if (!this.reported.has(port)) this.note(`Port ${port} cannot be reached from the host: ${cause}.`);
      this.reported.add(port);
    }
  }

  private async forward(outside: Socket, port: number): Promise<void> {
    this.connections.set(outside, port);
    outside.on('error', () => {}).on('close', () => this.connections.delete(outside));
    const inside = await this.loopback
      .connect('127.0.0.1', port)
      .catch(() => this.loopback.connect('::1', port))
      .catch(() => undefined);
    if (!inside || outside.destroyed) {
      outside.destroy();
      inside?.destroy();
      return;
    }
    inside.allowHalfOpen = true;
    for (const [from, to] of [
      [outside, inside],
      [inside, outside],
    ] as const) {
      from.setNoDelay().pipe(to);
      from.on('close', () => to.destroySoon());
    }
  }
}
