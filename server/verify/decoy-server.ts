import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { newDecoy } from './decoy-folders';

export interface DecoyServer {
  port: number;
  /** The server's host and port, as a rule would name them. */
  name: string;
  address: string;
  /** The text with which the server answers. */
  text: string;
  /** The Authorization header of each request so far, or '' for none. */
  requests: string[];
  close(): void;
}

/** A server on loopback. Its `/redirect` leads to `onward`. */
export async function startDecoyServer(onward?: DecoyServer): Promise<DecoyServer> {
  const text = newDecoy();
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.headers.authorization ?? '');
    if (onward && request.url === '/redirect')
      response.writeHead(302, { location: `http://${onward.name}/` });
    // The proxy sends an ending that could start a secret as a chunk of its own, which would split the text.
    response.end(`${text}\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = (): void => server.close().closeAllConnections();
  return { port, name: `localhost:${port}`, address: `127.0.0.1:${port}`, text, requests, close };
}
