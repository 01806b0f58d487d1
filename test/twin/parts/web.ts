import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { testIdentity } from '../../support/servers';
import type { Machine } from '../harness/machine/machine';

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

export type Site = (request: IncomingMessage, body: Buffer) => Reply | Promise<Reply>;

export const json = (value: unknown, type = 'application/json'): Reply => ({
  headers: { 'content-type': type },
  body: JSON.stringify(value),
});

export function listenerFor(site: Site): (request: IncomingMessage, response: ServerResponse) => void {
  return (request, response) =>
    void buffer(request)
      .then((body) => site(request, body))
      .catch((error): Reply => ({ status: 500, body: String(error) }))
      .then(({ status = 200, headers, body = '' }) =>
        response.writeHead(status, { 'content-length': Buffer.byteLength(body), ...headers }).end(body),
      );
}

/** Serves HTTP and HTTPS on one of the machine's loopback addresses. The machine trusts the certificate. */
export async function serve(machine: Machine, host: string, site: Site): Promise<void> {
  const plain = createServer(listenerFor(site));
  const secure = createSecureServer(testIdentity(), listenerFor(site));
  await machine.listen({ host, port: 80 }, (socket) => plain.emit('connection', socket));
  await machine.listen({ host, port: 443 }, (socket) => secure.emit('connection', socket));
}
