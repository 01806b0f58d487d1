import type { Duplex } from 'node:stream';

/** Answers a request to upgrade a connection, after which it carries `protocol` in place of HTTP. */
export function acceptUpgrade(socket: Duplex, protocol: string): void {
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${protocol}\r\n\r\n`);
}
