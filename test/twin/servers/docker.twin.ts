import { createServer } from 'node:http';
import { prints, twin } from '..';
import { json, listenerFor } from '../parts/web';

const engine = createServer(
  listenerFor(({ url }) => json(url!.includes('/containers/') ? [{ Id: 'c1', Names: ['/database'] }] : {})),
);

twin("list containers through Docker's socket", {
  // The socket is on the twin machine alone, and a stand-in answers there.
  start: (machine) =>
    machine.listen({ path: '/run/docker.sock' }, (socket) => engine.emit('connection', socket)),
  steps: [prints('docker ps --format "{{.Names}}"', 'database')],
  cause: /docker\.sock/,
});
