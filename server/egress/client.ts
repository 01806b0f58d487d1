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
export function departure(socket: Socket): { closed: AbortSignal; silent: AbortSignal } {
  const [closed, silent] = [new AbortController(), new AbortController()];
  // Without a reason, each abort would make an exception with a stack trace.
  socket.once('end', () => silent.abort('ended'));
  socket.once('close', () => {
    silent.abort('closed');
    closed.abort('closed');
  });
  return { closed: closed.signal, silent: silent.signal };
}
