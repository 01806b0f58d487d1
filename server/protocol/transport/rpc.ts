import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  type Disposable,
  type Message,
  type MessageConnection,
} from 'vscode-jsonrpc/node';
import type { WebSocket } from 'ws';

/** The largest message in either direction, in bytes. */
export const MAX_MESSAGE_BYTES = 128 * 1024 * 1024;

class SocketReader extends AbstractMessageReader {
  constructor(private readonly socket: WebSocket) {
    super();
    socket.on('close', () => this.fireClose());
    socket.on('error', (error) => this.fireError(error));
  }

  listen(callback: DataCallback): Disposable {
    const receive = (data: Buffer): void => {
      try {
        callback(JSON.parse(data.toString()) as Message);
      } catch {
        this.socket.close(1007, 'not a JSON-RPC message');
      }
    };
    this.socket.on('message', receive);
    return { dispose: () => this.socket.off('message', receive) };
  }
}

class SocketWriter extends AbstractMessageWriter {
  constructor(private readonly socket: WebSocket) {
    super();
  }

  write(message: Message): Promise<void> {
    // A failed send closes the socket, and the reader reports that.
    return new Promise((resolve) => this.socket.send(JSON.stringify(message), () => resolve()));
  }

  end(): void {
    this.socket.close();
  }
}

/** JSON-RPC over an open WebSocket. Requests in flight are rejected when it closes. */
export function connectionOver(socket: WebSocket): MessageConnection {
  const connection = createMessageConnection(new SocketReader(socket), new SocketWriter(socket));
  socket.on('close', () => connection.dispose());
  return connection;
}
