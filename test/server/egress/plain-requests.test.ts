import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ConnectionDenial } from '../../../server/egress/gatekeeper';
import { Outside } from '../../../server/egress/outside';
import { followPlainRequests } from '../../../server/egress/plain-requests';
import { Proxy } from '../../../server/egress/proxy';
import { useServer } from '../../support/servers';

const OTHER = 'GET / HTTP/1.1\r\nHost: b.test\r\n\r\n';
const ALLOWED = [
  'GET / HTTP/1.1\r\nHost: a.test\r\n\r\n',
  `POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: ${OTHER.length}\r\n\r\n${OTHER}`,
  `PUT / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n${OTHER.length.toString(16)}\r\n${OTHER}\r\n0\r\n\r\n`,
  'GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\n\r\n',
];
const REFUSED = [
  OTHER,
  `\r\n${OTHER}`,
  'get  /\tHTTP/1.1\nhost:b.test\n\n',
  'GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n',
];

async function follow(text, size) {
  const bytes = Buffer.from(text, 'latin1');
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const follower = followPlainRequests((name) => {
    if (name !== 'a.test') throw new Error(name);
  });
  let passed = '';
  Readable.from(chunks)
    .pipe(follower)
    .on('data', (chunk) => (passed += chunk.toString('latin1')));
  const refused = await once(follower, 'end').then(
    () => null,
    ({ message }) => message,
  );
  return { passed, refused };
}

test("every request's host is checked, however the bytes are cut, and no body is taken for a request", async () => {
  const requests = fc.array(fc.constantFrom(...ALLOWED)).map((all) => all.join(''));
  const property = fc.asyncProperty(
    requests,
    fc.constantFrom(...REFUSED),
    fc.integer({ min: 1, max: 200 }),
    async (fine, last, size) => {
      expect(await follow(fine, size)).toEqual({ passed: fine, refused: null });
      const { passed, refused } = await follow(fine + last, size);
      expect([refused, passed.slice(fine.length).includes('b.test')]).toEqual(['b.test', false]);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test.each(['SSH-2.0-x\r\nHost: b.test\r\n', 'ping', '\0\0\0\x08', `${ALLOWED[3]}\x81\x05Host: b.test\n`])(
  'another protocol passes as it is: %j',
  async (text) => expect(await follow(text, 3)).toEqual({ passed: text, refused: null }),
);

test.each([
  ['a later request', ALLOWED[0], OTHER],
  ['a request line in two pieces', 'get / HT', 'TP/1.1\r\nHost: b.test\r\n\r\n'],
  ['a whole URL', ALLOWED[0], 'GET http://b.test/ HTTP/1.1\r\n\r\n'],
])('a tunnel ends where %s names another host', async (_what, first, second) => {
  let heard = '';
  const refusals = [];
  const server = await useServer(createServer((socket) => socket.on('data', (data) => (heard += data))));
  const gate = {
    inspects: () => false,
    strayRule: () => undefined,
    refuse: (_wish, why) => (refusals.push(why), new ConnectionDenial(403, why)),
    admit: async (attempt) => ({ addresses: await attempt.resolve(), secrets: [], end() {} }),
  };
  const proxy = new Proxy(gate, new Outside({}, async () => ['127.0.0.1']));
  const { port } = await useServer(createServer((socket) => proxy.accept(socket)));
  const client = connect(port, '127.0.0.1').on('error', () => {});
  onTestFinished(() => void client.destroy());
  client.write(`CONNECT a.test:${server.port} HTTP/1.1\r\n\r\n`);
  await once(client, 'data');
  client.write(first);
  await vi.waitUntil(() => heard === first, { timeout: 30_000 });
  client.write(second);
  await new Promise((resolve) => client.on('close', resolve));
  expect([heard, refusals]).toEqual([first, [expect.stringContaining('`b.test`')]]);
});
