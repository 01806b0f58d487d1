import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

let identity;

/** A self-signed certificate for `localhost` and `*.example.test`, with its key. */
export function testIdentity() {
  if (identity) return identity;
  const folder = mkdtempSync(join(tmpdir(), 'airlock-'));
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /O=Test';
  const names = 'subjectAltName=DNS:localhost,DNS:*.example.test';
  execFileSync('openssl', [...request.split(' '), '-addext', names], { cwd: folder, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name), 'utf8'));
  rmSync(folder, { recursive: true });
  return (identity = { key, cert });
}

/** Listens on loopback until the running test ends. `sockets` holds those that are open. */
export async function useServer(server, host = '127.0.0.1') {
  const sockets = new Set();
  server.on('connection', (socket) => {
    result.connections++;
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const result = { server, sockets, port: server.address().port, connections: 0 };
  return result;
}

/** A web server that keeps the `requests` that it got. By default it answers `hello`. */
export async function useSite({
  tls = false,
  host = '127.0.0.1',
  answer = (_seen, response) => response.end('hello'),
} = {}) {
  const requests = [];
  async function keep(request, response) {
    const { method, url, headers } = request;
    const body = Buffer.concat(await request.toArray().catch(() => []));
    requests.push({ method, url, headers, body });
    answer(requests.at(-1), response);
  }
  const listener = (request, response) => void keep(request, response);
  const server = tls ? createSecureServer(testIdentity(), listener) : createServer(listener);
  return Object.assign(await useServer(server, host), { requests });
}
