import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Disposable, MessageConnection } from 'vscode-jsonrpc/node';
import { WebSocket } from 'ws';
import { credentialPath, HUNG_AFTER_MS } from '../protocol/transport/endpoint';
import type { Method, Notifications, ParamsOf, ResultOf } from '../protocol/messages';
import { connectionOver, MAX_MESSAGE_BYTES } from '../protocol/transport/rpc';
import { describeError, Refusal } from '../support/errors';
import { dialDaemon, reachDaemon } from './start-daemon';

/** A reviewer's connection to the daemon. A refused request rejects with a message for the person. */
export class DaemonClient {
  /** Resolves when the connection is lost or closed. */
  readonly closed: Promise<void>;
  private readonly connection: MessageConnection;

  private constructor(private readonly socket: WebSocket) {
    this.closed = new Promise((resolve) => socket.once('close', () => resolve()));
    this.connection = connectionOver(socket);
    this.connection.listen();
  }

  /** Starts the daemon where none runs. An older daemon is asked to give way once nothing waits. */
  static async connect(state: string): Promise<DaemonClient> {
    const client = await DaemonClient.over(await reachDaemon(state), state);
    const { version, waiting } = await client.request('daemon/status', {});
    if (version.localeCompare(AIRLOCK_VERSION, 'en', { numeric: true }) >= 0) return client;
    await client.request('daemon/stop', { whenIdle: true });
    if (waiting > 0) return client;
    await client.closed;
    return DaemonClient.over(await reachDaemon(state), state);
  }

  static async connectIfRunning(state: string): Promise<DaemonClient | null> {
    const socket = await dialDaemon(state);
    return socket && DaemonClient.over(socket, state);
  }

  private static async over(socket: Socket, state: string): Promise<DaemonClient> {
    // With a host name here, VS Code's proxy support would send the request and its credential there. It leaves
    // sockets alone.
    const webSocket = new WebSocket('ws+unix:/dev/null:/rpc', {
      createConnection: () => socket,
      headers: { authorization: `Bearer ${readFileSync(credentialPath(state), 'utf8')}` },
      maxPayload: MAX_MESSAGE_BYTES,
    });
    try {
      await once(webSocket, 'open', { signal: AbortSignal.timeout(HUNG_AFTER_MS) });
    } catch (error) {
      webSocket.on('error', () => {}).terminate();
      throw new Refusal(`the daemon does not answer: ${describeError(error)}`);
    }
    return new DaemonClient(webSocket);
  }

  request<M extends Method>(method: M, params: ParamsOf<M>): Promise<ResultOf<M>> {
    return this.connection.sendRequest(method, params);
  }

  /** Sets the listener for a notification, in place of any earlier one. */
  on<N extends keyof Notifications>(name: N, listener: (params: Notifications[N]) => void): Disposable {
    return this.connection.onNotification(name, listener);
  }

  close(): void {
    this.socket.close();
  }
}
