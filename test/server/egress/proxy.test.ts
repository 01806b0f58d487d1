import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { connect, createServer } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { ConnectionDenial } from '../../../server/egress/gatekeeper';
import { greeting } from '../../../server/egress/greeting';
import { Outside } from '../../../server/egress/outside';
import { Proxy } from '../../../server/egress/proxy';
import { useServer, useSite } from '../../support/servers';

/** A proxy whose gate lets `*.test` through, to loopback. */
async function useProxy({
  inspects = false,
  secrets = [],
  bounds = {},
  lookUp = async () => ['127.0.0.1'],
} = {}) {
  const [refusals, ended] = [[], []];
  const gate = {
    inspects: () => inspects,
    strayRule: () => undefined,
    refuse: (_wish, why) => (refusals.push(why), new ConnectionDenial(403, why)),
    async admit(attempt) {
      if (!attempt.destination.host.endsWith('.test')) throw new ConnectionDenial(403, 'no');
      return { addresses: await attempt.resolve(), secrets, end: () => ended.push(attempt.traffic()) };
    },
  };
  const proxy = new Proxy(gate, new Outside({}, lookUp), {
    opening: 5000,
    idle: 5000,
    connections: 50,
    ...bounds,
  });
  const { port, sockets } = await useServer(createServer((socket) => proxy.accept(socket)));
  const open = (first = '') => {
    const socket = connect({ port, host: '127.0.0.1', allowHalfOpen: true }).on('error', () => {});
    onTestFinished(() => void socket.destroy());
    socket.write(first);
    return socket;
  };
  async function tunnel(to) {
    const socket = open(`CONNECT a.test:${to} HTTP/1.1\r\n\r\n`);
    expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 200/);
    return socket.pause();
  }
  async function fetch(to, path, headers = {}) {
    const options = {
      port,
      host: '127.0.0.1',
      agent: false,
      path: `http://a.test:${to}${path}`,
      headers: { host: 'a.test', ...headers },
    };
    const [response] = await once(get(options), 'response');
    return { status: response.statusCode, headers: response.headers, body: await textOf(response) };
  }
  return { sockets, refusals, ended, open, tunnel, fetch };
}

/** Leaves the stream as it is, where reading it to its end would close it. */
async function bytesOf(stream) {
  const chunks = [];
  stream.on('data', (chunk) => chunks.push(chunk)).resume();
  await new Promise((resolve) => stream.on('end', resolve).on('close', resolve));
  return Buffer.concat(chunks);
}
const textOf = async (stream) => (await bytesOf(stream)).toString('latin1');
const useTcp = (serve) => useServer(createServer({ allowHalfOpen: true }, serve));
const allClosed = (...servers) =>
  expect
    .poll(() => servers.map(({ sockets }) => sockets.size), { interval: 10 })
    .toEqual(servers.map(() => 0));

describe('a tunnel', () => {
  test('keeps early bytes, and carries the answer after the client has finished sending', async () => {
    const server = await useTcp(async (socket) => socket.end(`got ${await textOf(socket)}`));
    const proxy = await useProxy();
    const client = proxy.open().end(`CONNECT a.test:${server.port} HTTP/1.1\r\n\r\nearly`);
    expect(await textOf(client)).toMatch(/200.*\r\n\r\ngot early$/);
    await allClosed(proxy, server);
    expect(proxy.ended).toEqual([{ address: '127.0.0.1', status: null, sent: 5, received: 9 }]);
  });

  test('holds the server back while the client does not read, and alters no byte', async () => {
    const data = Buffer.concat(Array(48).fill(randomBytes(1_000_003)));
    const server = await useTcp((socket) => socket.end(data));
    const proxy = await useProxy();
    const client = proxy.open(`CONNECT a.test:${server.port} HTTP/1.1\r\n\r\n`);
    await expect.poll(() => [...proxy.sockets][0]?.writableLength).toBeGreaterThan(0);
    expect([...server.sockets][0].writableLength).toBeGreaterThan(0);
    expect([...proxy.sockets][0].writableLength).toBeLessThanOrEqual(512 * 1024);
    const received = await bytesOf(client);
    expect(received.subarray(received.indexOf('\r\n\r\n') + 4).equals(data)).toBe(true);
  });

  test('dials the address that was checked, though the next lookup would give another', async () => {
    const answers = ['127.0.0.1', '127.0.0.2'];
    const server = await useTcp((socket) => socket.end(socket.localAddress));
    const proxy = await useProxy({ lookUp: async () => [answers.shift()] });
    expect(await textOf(proxy.open(`CONNECT a.test:${server.port} HTTP/1.1\r\n\r\n`))).toMatch(
      /127\.0\.0\.1$/,
    );
    expect(answers).toEqual(['127.0.0.2']);
  });

  test('goes on to the next checked address where one does not answer', async () => {
    const site = await useSite();
    const proxy = await useProxy({ lookUp: async () => ['::1', '127.0.0.1'] });
    expect((await proxy.fetch(site.port, '/')).body).toBe('hello');
  });

  test('passes nothing on where the TLS name is another host', async () => {
    const heard = [];
    const server = await useTcp((socket) =>
      socket.on('data', (data) => heard.push(data)).on('end', () => socket.end()),
    );
    const proxy = await useProxy();
    await once(connectTls({ socket: await proxy.tunnel(server.port), servername: 'b.test' }), 'error');
    await allClosed(server);
    expect([heard, proxy.refusals]).toEqual([[], [expect.stringContaining('`b.test`')]]);
  });

  test('finds the TLS name however the greeting is cut into records', async () => {
    let hello;
    const server = await useTcp((socket) =>
      socket.once('data', (data) => ((hello = data.subarray(5)), socket.destroy())),
    );
    await once(connectTls({ port: server.port, host: '127.0.0.1', servername: 'b.test' }), 'error');
    const property = fc.property(fc.integer({ min: 1, max: hello.length }), (size) => {
      const parts = Array.from({ length: Math.ceil(hello.length / size) }, (_, at) =>
        hello.subarray(at * size, (at + 1) * size),
      );
      const bytes = Buffer.concat(
        parts.flatMap((part) => [Buffer.from([0x16, 3, 1, part.length >> 8, part.length & 255]), part]),
      );
      expect(greeting(bytes.subarray(0, -1))).toBeUndefined();
      expect(greeting(bytes).value).toEqual({ protocol: 'tls', names: ['b.test'] });
    });
    fc.assert(property, { seed: 4, numRuns: 40 });
  });

  test('finds the Host however a request is cut, and waits for no other protocol', () => {
    const request = (path) => Buffer.from(`GET ${path} HTTP/1.1\r\nHost: b.test\r\n\r\n`);
    const short = request('/a');
    for (let end = 1; end < short.length; end++) expect(greeting(short.subarray(0, end))).toBeUndefined();
    for (const bytes of [short, request(`/${'a'.repeat(20_000)}`)])
      expect(greeting(bytes).value).toEqual({ protocol: 'http', names: ['b.test'] });
    for (const text of ['SSH-2.0-', 'PING\r\n', 'EHLO a.test\r\n', '\0\0\0\b'])
      expect(greeting(Buffer.from(text)).value.protocol).toBe('other');
  });
});

describe('requests', () => {
  test('are served in turn on one connection, without the headers that are for the proxy', async () => {
    const site = await useSite({
      answer: ({ body }, response) => response.setHeader('set-cookie', ['a=1', 'b=2']).end(`<${body}>`),
    });
    const proxy = await useProxy();
    const start = (method) => `${method} http://a.test:${site.port}/ HTTP/1.1\r\nHost: a.test\r\n`;
    const client = proxy.open(
      `${start('DELETE')}Transfer-Encoding: chunked\r\nProxy-Authorization: x\r\n\r\n3\r\none\r\n0\r\n\r\n` +
        `${start('GET')}Connection: close, x-hop, content-length\r\nX-Hop: 1\r\nContent-Length: 3\r\n\r\ntwo`,
    );
    expect(await textOf(client)).toMatch(/set-cookie: a=1\r\nset-cookie: b=2.*<one>.*<two>$/s);
    expect(site.requests.flatMap(({ headers }) => Object.keys(headers)).join()).not.toMatch(/proxy|hop/);
    expect(site.connections).toBe(1);
  });

  test('cannot leave the host that their tunnel was for, nor switch to another protocol', async () => {
    const site = await useSite();
    const proxy = await useProxy({ inspects: true });
    const client = await proxy.tunnel(site.port);
    client.write('GET / HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n');
    expect(String(await once(client.resume(), 'data'))).toContain('hello');
    client.write(`GET http://b.test:${site.port}/ HTTP/1.1\r\nHost: b.test\r\n\r\n`);
    expect(await textOf(client)).toMatch(/^HTTP\/1.1 403/);
    expect(site.requests.map(({ headers }) => headers.upgrade)).toEqual([undefined]);
    expect(await textOf((await proxy.tunnel(site.port)).end('SSH-2.0-x\r\n'))).toMatch(/only HTTP/);
  });

  test('cannot pass for a git fetch by an encoded slash', async () => {
    const site = await useSite();
    const proxy = await useProxy({ inspects: true });
    const client = proxy.open(
      `POST http://a.test:${site.port}/files/a.git%2Fgit-upload-pack HTTP/1.1\r\n\r\n`,
    );
    expect(await textOf(client)).toMatch(/^HTTP\/1.1 403/);
  });

  test('stream, and end at the server when the client leaves', async () => {
    const site = await useSite({ answer: (_seen, response) => response.write('first') });
    const proxy = await useProxy();
    const client = proxy.open(`GET http://a.test:${site.port}/ HTTP/1.1\r\n\r\n`);
    let text = '';
    client.on('data', (chunk) => (text += chunk));
    await expect.poll(() => text, { interval: 10 }).toContain('first');
    client.destroy();
    await allClosed(proxy, site);
    expect(proxy.ended).toMatchObject([{ status: 200 }]);
  });

  test('stop going out once the server has answered', async () => {
    const server = await useTcp((socket) =>
      socket
        .on('end', () => socket.end())
        .once('data', () => socket.write('HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n')),
    );
    const client = (await useProxy()).open(
      `PUT http://a.test:${server.port}/ HTTP/1.1\r\nContent-Length: 99\r\n\r\nstart`,
    );
    expect(String(await once(client, 'data'))).toMatch(/^HTTP\/1.1 413/);
    await allClosed(server);
  });

  test('get a 502 where the server is not there, or talks nonsense', async () => {
    const server = await useTcp((socket) => socket.end('nonsense\r\n\r\n'));
    const proxy = await useProxy();
    expect((await proxy.fetch(server.port, '/')).status).toBe(502);
    server.server.close();
    expect(await proxy.fetch(server.port, '/')).toMatchObject({
      status: 502,
      body: expect.stringContaining('ECONNREFUSED'),
    });
  });
});

describe('a secret', () => {
  const secret = { placeholder: 'stand-in', value: 'real/$&value', isDue: true };

  test.each([
    ['identity', (text) => text],
    ['gzip', gzipSync],
    ['br', brotliCompressSync],
  ])('goes out in headers and the URL, and does not come back (%s)', async (encoding, encode) => {
    const site = await useSite({
      answer: ({ url, headers }, response) =>
        response
          .writeHead(200, { 'content-encoding': encoding, 'x-echo': headers['x-key'] })
          .end(encode(`${url} ${headers['x-key']} ${headers.authorization}`)),
    });
    const proxy = await useProxy({ secrets: [secret] });
    const authorization = `Basic ${btoa('me:stand-in')}`;
    const response = await proxy.fetch(site.port, '/?key=stand-in', {
      'x-key': 'stand-in',
      authorization,
      range: 'bytes=0-3',
    });
    const [{ url, headers }] = site.requests;
    expect([url, headers['x-key'], atob(headers.authorization.slice(6)), headers.range]).toEqual([
      '/?key=real%2F%24%26value',
      secret.value,
      `me:${secret.value}`,
      undefined,
    ]);
    expect(response).toMatchObject({
      headers: { 'x-echo': 'stand-in' },
      body: `/?key=stand-in stand-in ${authorization}`,
    });
  });

  test('is taken out of Base64 wherever it starts', async () => {
    const encoded = ['', 'a', 'ab'].map((start) => btoa(`${start}${secret.value} and more`));
    const site = await useSite({ answer: (_seen, response) => response.end(encoded.join()) });
    const { body } = await (await useProxy({ secrets: [secret] })).fetch(site.port, '/');
    const decoded = body.split(',').map((text) => Buffer.from(text, 'base64').toString('latin1'));
    expect(decoded).toEqual(Array(3).fill(expect.stringContaining('tand-')));
  });

  test('does not come back in a URL within a URL, nor in pieces', async () => {
    const inUrl = encodeURIComponent(secret.value);
    const forms = [encodeURIComponent(inUrl), inUrl.replace('%2F', '/')];
    const site = await useSite({ answer: (_seen, response) => response.end(forms.join()) });
    const proxy = await useProxy({ secrets: [secret] });
    const { body } = await proxy.fetch(site.port, '/', { range: 'bytes=0-3', 'if-range': '"a"' });
    expect(body).toBe('stand-in,stand-in');
    expect(Object.keys(site.requests[0].headers).join()).not.toContain('range');
  });

  test('stops a response that cannot be searched', async () => {
    const site = await useSite({
      answer: (_seen, response) => response.setHeader('content-encoding', 'zstd').end(secret.value),
    });
    const response = await (await useProxy({ secrets: [secret] })).fetch(site.port, '/');
    expect([response.status, response.body.includes(secret.value)]).toEqual([502, false]);
  });

  test('opens a WebSocket, and is blanked in its messages', async () => {
    const site = await useSite();
    new WebSocketServer({ server: site.server, perMessageDeflate: true }).on(
      'connection',
      (socket, { headers }) =>
        socket.on('message', (message) =>
          socket.send(`${(message as Buffer).toString()} ${String(headers['x-key'])} end`),
        ),
    );
    const proxy = await useProxy({ inspects: true, secrets: [secret] });
    const tunnel = await proxy.tunnel(site.port);
    const socket = new WebSocket(`ws://a.test:${site.port}/`, {
      createConnection: () => tunnel.resume(),
      headers: { 'x-key': 'stand-in' },
    });
    await once(socket, 'open');
    socket.send('ping');
    expect(String((await once(socket, 'message'))[0])).toBe('ping ************ end');
    socket.close();
    await allClosed(proxy, site);
    expect(proxy.ended).toMatchObject([{ status: 101 }]);
  });
});

describe('a bad client gets a bounded refusal and leaves no socket', () => {
  const bounds = { opening: 60, idle: 60 };

  test.each([
    ['says nothing', '', /^HTTP\/1.1 408/],
    ['stops half way', 'CONNECT a.test:1 HT', /^HTTP\/1.1 408/],
    ['stops half way through a request', 'GET http://a.test/ HTTP/1.1\r\nHo', /^$/],
    ['names no port', 'CONNECT a.test HTTP/1.1\r\n\r\n', /^HTTP\/1.1 400/],
    ['hides a host', 'CONNECT a.test@b.test:1 HTTP/1.1\r\n\r\n', /^HTTP\/1.1 400/],
    ['names no host', 'GET / HTTP/1.1\r\n\r\n', /^HTTP\/1.1 400/],
    [
      'states two lengths',
      'POST http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n',
      /^HTTP\/1.1 400/,
    ],
    ['sends too much', `CONNECT a.test:1 HTTP/1.1\r\nX: ${'x'.repeat(70_000)}`, /^HTTP\/1.1 431/],
    ['sends too long a request', `GET http://a.test/ HTTP/1.1\r\nX: ${'x'.repeat(70_000)}`, /^HTTP\/1.1 431/],
    ['wants UDP through SOCKS', Buffer.from('050100050300017f0000010035', 'hex'), '\x05\x00\x05\x07'],
    [
      'wants a refused address through SOCKS',
      Buffer.from(`05010005010004${'0'.repeat(31)}10035`, 'hex'),
      '\x05\x00\x05\x02',
    ],
  ])('it %s', async (_name, bytes, answer) => {
    const proxy = await useProxy({ bounds });
    expect(await textOf(proxy.open(bytes))).toMatch(answer);
    await allClosed(proxy);
  });

  test('it sends noise', async () => {
    const proxy = await useProxy({ bounds: { ...bounds, connections: 200 } });
    const starts = fc.constantFrom('', '\x05', '\x05\x01\x02', 'CONNECT ', 'GET http://');
    const samples = fc.sample(fc.tuple(starts, fc.uint8Array({ maxLength: 40 })), { seed: 4, numRuns: 100 });
    await Promise.all(
      samples.map(([start, rest]) => bytesOf(proxy.open(Buffer.concat([Buffer.from(start), rest])))),
    );
    await allClosed(proxy);
    expect(proxy.ended).toEqual([]);
  });

  test('it closes half, and the server never closes the rest', async () => {
    const server = await useTcp(() => {});
    const proxy = await useProxy({ bounds: { idle: 60 } });
    await bytesOf((await proxy.tunnel(server.port)).end());
    await allClosed(proxy);
    expect(proxy.ended).toHaveLength(1);
  });

  test('it sends too many requests without waiting for an answer', async () => {
    const site = await useSite();
    const proxy = await useProxy();
    const request = `GET http://a.test:${site.port}/ HTTP/1.1\r\nHost: a.test\r\n\r\n`;
    const answers = await textOf(proxy.open(request.repeat(100)));
    expect(answers.match(/(?<=HTTP\/1.1 )\d+/g)).toEqual([...Array(32).fill('200'), '429']);
    expect(answers).toContain('at most 32 requests waiting');
    await allClosed(proxy);
  });

  test('it opens too many connections', async () => {
    const server = await useTcp(() => {});
    const proxy = await useProxy({ bounds: { connections: 1 } });
    await proxy.tunnel(server.port);
    expect(await textOf(proxy.open())).toMatch(/^HTTP\/1.1 503/);
  });
});
