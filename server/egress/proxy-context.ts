import type { Socket } from 'node:net';
import type { Gatekeeper } from './gatekeeper';
import type { Outside } from './outside';
import type { FindOwnServer } from './own-servers';

/** Times are in milliseconds. */
export interface ProxyLimits {
  /** How long a client may take to say what it wants. */
  opening: number;
  /** How long a connection may be silent when it is half closed, or between two requests. */
  idle: number;
  connections: number;
}

/** What every connection of one sandbox is served with. */
export interface ProxyContext {
  gate: Gatekeeper;
  outside: Outside;
  findOwnServer: FindOwnServer;
  limits: ProxyLimits;
}

/** Aborts once a client has hung up, or at least has stopped sending. */
export function clientLeftSignal(socket: Socket): AbortSignal {
  const left = new AbortController();
  if (socket.destroyed || socket.readableEnded) left.abort();
  for (const event of ['end', 'close']) socket.once(event, () => left.abort());
  return left.signal;
}
