import type { Socket } from 'node:net';
import type { Gatekeeper } from './gatekeeper';
import type { Outside } from './outside';

/** In milliseconds and counts. */
export interface Bounds {
  /** For a client to say what it wants. */
  opening: number;
  /** For a connection that is half closed, or between two requests. */
  idle: number;
  connections: number;
}

/** What every connection of one sandbox is served with. */
export interface Setting {
  gate: Gatekeeper;
  outside: Outside;
  bounds: Bounds;
}

/** Aborts once a client has hung up, or at least has stopped sending. */
export function departure(socket: Socket): AbortSignal {
  const left = new AbortController();
  if (socket.destroyed || socket.readableEnded) left.abort();
  for (const event of ['end', 'close']) socket.once(event, () => left.abort());
  return left.signal;
}
