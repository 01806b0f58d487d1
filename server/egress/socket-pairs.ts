import type { OnReadOpts, Socket } from 'node:net';

const FIRST_BUFFER_BYTES = 4 * 1024;
const LARGEST_BUFFER_BYTES = 512 * 1024;

/** Closes a socket once what was written has left, and soon even where the peer takes nothing. */
export function closeGracefully(socket: Socket, timeout: number, last: Buffer | string = ''): void {
  if (socket.destroyed) return;
  // Closing with unread input would reset the connection, and the peer might never see the last bytes.
  socket.unpipe().resume();
  if (socket.writable) socket.end(last);
  const timer = setTimeout(() => socket.destroy(), timeout);
  socket.once('close', () => clearTimeout(timer));
}

/**
 * Copies what a server sends straight to the client. A pipe would allocate for every 64 KiB; this reuses one
 * buffer, which grows while the server keeps it full.
 */
export function downloadInto(client: Socket, resume: () => void): OnReadOpts {
  let buffer = Buffer.allocUnsafeSlow(FIRST_BUFFER_BYTES);
  return {
    buffer: () => buffer,
    callback(length) {
      const wasFull = length === buffer.length;
      let isPaused = false;
      // Waiting for the loop's next turn keeps one download from holding up the whole daemon.
      client.write(buffer.subarray(0, length), () => {
        if (isPaused) setImmediate(resume);
      });
      isPaused = wasFull || client.writableLength > 0;
      if (wasFull && length < LARGEST_BUFFER_BYTES) buffer = Buffer.allocUnsafeSlow(length * 2);
      return !isPaused;
    },
  };
}

/** Makes two sockets end together. Once one direction is closed, the other may idle only for `timeout`. */
export function closeTogether(client: Socket, server: Socket, timeout: number): void {
  for (const [one, other] of [
    [client, server],
    [server, client],
  ] as const) {
    const halfClosed = (): void => void other.setTimeout(timeout, () => (one.destroy(), other.destroy()));
    const closed = (): void => {
      if (other.writableLength === 0) return void other.destroy();
      other.destroySoon();
      halfClosed();
    };
    if (one.readableEnded) halfClosed();
    if (one.destroyed) closed();
    one.once('end', halfClosed).once('close', closed);
  }
}
