// A session's own servers listen on its own loopback, and tools reach them directly because NO_PROXY says so. Some
// tools ignore that variable, or some spelling in it, and ask the proxy, to which `localhost` means the host. Such a
// request is sent back to the session's server. It never leaves the sandbox, so it is not judged or recorded.

import type { Socket } from 'node:net';
import { type Destination, isLoopback, withoutBrackets } from './destination';
import type { ConnectionPermit } from './gatekeeper';

/** Gives the way to connect to a server that the session's own commands run on a port. Null where none listens. */
export type FindOwnServer = (port: number) => ((host: string) => Promise<Socket>) | null;

export const OWN_SERVER_PERMIT: ConnectionPermit = { addresses: [], secrets: [], end: () => {} };

/** The way to connect to a destination, where that is one of the session's own servers. */
export function ownServerAt(
  { host, port }: Destination,
  find: FindOwnServer,
): (() => Promise<Socket>) | null {
  const connect = isLoopback(host) || host === '0.0.0.0' || host === '[::]' ? find(port) : null;
  if (!connect) return null;
  return host.endsWith('localhost')
    ? () => connect('127.0.0.1').catch(() => connect('::1'))
    : () => connect(withoutBrackets(host));
}
