import type { Socket } from 'node:net';
import { HEARTBEAT_MS, HUNG_AFTER_MS } from '../protocol/transport/endpoint';

/** Calls `onHang` where the daemon's heartbeats stop. */
export function watchForHang(socket: Socket, onHang: () => void): void {
  socket.setTimeout(HUNG_AFTER_MS).on('timeout', () => {
    // This process may be the one that was suspended, with heartbeats still to read.
    const { bytesRead } = socket;
    setTimeout(() => socket.bytesRead === bytesRead && !socket.isPaused() && onHang(), HEARTBEAT_MS).unref();
  });
}
