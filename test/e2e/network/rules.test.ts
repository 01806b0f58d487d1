import { once } from 'node:events';
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { requires } from '../../support/machine';
import { networkNeeds, reach, useNetworkWorld } from '../../support/network-world';
import { useServer, useSite } from '../../support/servers';

runInThisProcess();

const statusOf = (...urls) => urls.map((url) => `curl -s -o /dev/null -w '%{http_code} ' ${url}`).join('; ');

describe('network rules in a sandbox', () => {
  requires(...networkNeeds());

  test('a rule on methods without a port is named to a client that waits for its server to speak', async () => {
    const { port } = await useServer(createServer((socket) => socket.write('greeting\n')));
    const world = await useNetworkWorld({
      rules: [
        reach('allow', `localhost:${port}`),
        { name: 'posts', effect: 'ask', net: '*', methods: 'POST' },
      ],
    });
    world.write({ 'client.sh': `head -1 </dev/tcp/127.0.0.1/${port}` });
    expect((await world.shell('bash client.sh')).stderr).toMatch(/`posts`.*Give that rule a port/);
  });

  test('an allowed host is reached over HTTP, CONNECT and SOCKS5, and each connection is traced', async () => {
    const [plain, secure] = [await useSite(), await useSite({ tls: true })];
    const rule = reach('allow', [`a.example.test:${plain.port}`, `a.example.test:${secure.port}`]);
    const world = await useNetworkWorld({ rules: [rule] });
    const url = `https://a.example.test:${secure.port}`;
    const result = await world.shell(
      `curl -sS -d data http://a.example.test:${plain.port}/x?q=1 && curl -sSv ${url} && curl -sS -x "\${HTTP_PROXY/http/socks5h}" ${url}`,
      { flags: ['--strict'] },
    );
    expect(result).toMatchObject({ status: 0, stdout: 'hellohellohello' });
    expect(result.stderr).toContain('issuer: O=Test');
    expect(plain.requests[0].headers).not.toHaveProperty('proxy-authorization');

    const [call] = await world.airlockJson(['trace']);
    const traced = await world.connections();
    expect(traced.map(({ connection }) => connection)).toMatchObject([
      { host: 'a.example.test', port: plain.port, address: '127.0.0.1', method: 'POST', status: 200 },
      { host: 'a.example.test', port: secure.port, address: '127.0.0.1', method: null, status: null },
      { host: 'a.example.test', port: secure.port },
    ]);
    for (const { connection, ...access } of traced) {
      expect(access).toMatchObject({
        action: 'net',
        effect: 'allow',
        outcome: 'executed',
        rule: rule.name,
        policy: call.policy,
      });
      expect(Math.min(connection.sent, connection.received)).toBeGreaterThan(50);
    }
  });

  test('a refusal names the host and the rule to the tool and the agent, and fails a strict run', async () => {
    const site = await useSite();
    const world = await useNetworkWorld({
      rules: [{ name: 'no-b', effect: 'deny', net: 'b.example.test', reason: 'Not ours.' }],
    });
    const command = `curl -s http://b.example.test:${site.port}/`;
    const { status, stdout, stderr } = await world.shell(command);
    expect(status).toBe(0);
    for (const text of [stdout, stderr])
      expect(text).toMatch(/b\.example\.test.*Not ours.*rule no-b.*Another tool or route/);
    expect(await world.connections()).toMatchObject([{ effect: 'deny', outcome: 'denied', rule: 'no-b' }]);
    expect((await world.shell(command, { flags: ['--strict'] })).status).toBe(77);
    expect(site.connections).toBe(0);
  });

  test('after a refusal, no other way leads to the host', async () => {
    const refused = await useSite();
    const otherPort = await useSite();
    const target = `http://b.example.test:${refused.port}/`;
    const allowed = await useSite({
      answer: (_seen, response) => response.writeHead(302, { location: target }).end(),
    });
    const datagrams = [];
    const udp = createSocket('udp4', (message) => datagrams.push(message));
    await once(udp.bind(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void udp.close());
    const world = await useNetworkWorld({ rules: [reach('allow', `a.example.test:${allowed.port}`)] });

    const tries = [
      `curl -f ${target}`,
      `curl -f --noproxy '' http://127.0.0.1:${refused.port}/`,
      `curl -f --noproxy '' -p http://2130706433:${refused.port}/`,
      `curl -f http://127.0.0.1:${refused.port}/`,
      `curl -f http://b.example.test:${otherPort.port}/`,
      `curl -f http://a.example.test:${refused.port}/`,
      `curl -f -x "\${HTTP_PROXY/http/socks5h}" ${target}`,
      `python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' ${target}`,
      `env -i curl -f ${target}`,
      `http_proxy=http://127.0.0.1:${otherPort.port} curl -f ${target}`,
      `curl -fL http://a.example.test:${allowed.port}/`,
      `curl -f -H 'Host: b.example.test' http://a.example.test:${allowed.port}/`,
      `curl -f -p -H 'Host: b.example.test' http://a.example.test:${allowed.port}/`,
    ];
    const script = tries
      .map((line, index) => `${line} >/dev/null 2>&1 && echo ${index} got through`)
      .join('\n');
    const { stdout, stderr } = await world.shell(
      `${script}\necho hi >/dev/udp/127.0.0.1/${udp.address().port}; tail -n +3 /proc/net/dev | cut -d: -f1; tail -n +2 /proc/net/route`,
    );
    // With no interface but loopback and no route, a name server is out of reach too.
    expect(stdout.trim()).toBe('lo');
    expect(stderr).toContain(`Airlock refused GET ${target}`);
    expect([refused.connections, otherPort.connections, datagrams.length, allowed.requests.length]).toEqual([
      0, 0, 0, 1,
    ]);
  });

  test('every lookup is checked, so a name cannot turn to a denied address', async () => {
    const site = await useSite();
    const world = await useNetworkWorld({
      rules: [
        reach('allow', `a.example.test:${site.port}`),
        { name: 'closed', effect: 'deny', net: '127.0.0.2' },
        { name: 'public', effect: 'allow', net: `b.example.test:${site.port}` },
      ],
    });
    const fetch = statusOf(`a.example.test:${site.port}`);
    expect((await world.shell(`${fetch}; ${statusOf(`b.example.test:${site.port}`)}`)).stdout).toBe(
      '200 403 ',
    );
    world.setHosts('127.0.0.2 a.example.test');
    expect(await world.shell(fetch)).toMatchObject({
      stdout: '403 ',
      stderr: expect.stringContaining('rule closed'),
    });
    expect(site.requests).toHaveLength(1);
  });

  test('wildcards keep to labels, ports to their rule, and addresses are compared by value', async () => {
    const [site, other] = [await useSite(), await useSite()];
    const world = await useNetworkWorld({
      rules: [reach('allow', [`*.example.test:${site.port}`, `[::ffff:127.0.0.1]:${other.port}`])],
    });
    const names = [
      'www.example.test',
      'a.b.example.test',
      'WWW.Example.Test.',
      'example.test',
      'notexample.test',
    ];
    const urls = [
      ...names.map((name) => `${name}:${site.port}`),
      'www.example.test:5432',
      `--noproxy '' http://[0:0::ffff:7f00:1]:${other.port}`,
    ];
    expect((await world.shell(statusOf(...urls))).stdout).toBe('200 200 200 403 403 403 200 ');
  });

  test('methods and paths hold inside TLS, which is opened with an authority that only the sandbox has', async () => {
    const site = await useSite({ tls: true });
    const origin = `https://api.example.test:${site.port}`;
    const world = await useNetworkWorld({
      rules: [
        reach('allow', [`${origin}/public`, `https://other.test:${site.port}/public`], { methods: 'GET' }),
      ],
    });
    const { stdout, stderr } = await world.shell(
      [
        statusOf(
          `${origin}/public/a`,
          `-d x ${origin}/public/a`,
          `${origin}/admin`,
          `--path-as-is ${origin}/public/../admin`,
        ),
        statusOf(`${origin}/admin/..%2fpublic`, `-H 'X-HTTP-Method-Override: DELETE' ${origin}/public`),
        statusOf(`-H 'Host: b.example.test' ${origin}/public`),
        statusOf(
          `--connect-to b.example.test:443:api.example.test:${site.port} https://b.example.test/public`,
        ),
        // The server's certificate does not cover this name.
        statusOf(`https://other.test:${site.port}/public`),
        `curl -sv ${origin}/public 2>&1 | grep -c 'issuer: CN=Airlock'; grep -rl 'PRIVATE KEY' /tmp ~; env | grep 'PRIVATE KEY'`,
      ].join('\n'),
    );
    expect(stdout).toBe('200 403 403 403 403 403 403 000 502 1\n');
    expect(stderr).toMatch(/names another host inside, `b\.example\.test`/);
    expect(stderr).toMatch(/could not reach other\.test.*altnames/);
    expect(site.requests.map(({ method, url }) => `${method} ${url}`)).toEqual([
      'GET /public/a',
      'GET /public',
    ]);
  });

  test('a limit counts requests, and does not close the one that reaches it', async () => {
    const site = await useSite({ answer: (_seen, response) => setTimeout(() => response.end(), 1200) });
    const world = await useNetworkWorld({
      rules: [reach('allow', `a.example.test:${site.port}`, { limit: '1/min' })],
    });
    const url = `a.example.test:${site.port}`;
    expect((await world.shell(statusOf(url, url))).stdout).toBe('200 403 ');
  });

  test("local services are bridged port by port, as plain TCP, and a method's rule still holds", async () => {
    const database = await useServer(
      createServer((socket) =>
        socket.on('data', (data) => socket.end(`got ${data.toString()}`)).write('ready\n'),
      ),
    );
    const [api, closed] = [await useSite(), await useSite()];
    const world = await useNetworkWorld({
      rules: [
        reach('allow', `localhost:${database.port}`),
        reach('allow', `127.0.0.1:${api.port}`, { methods: 'GET' }),
      ],
    });
    const script = `for (const method of ['GET', 'PUT']) console.log((await fetch('http://localhost:${api.port}', { method })).status)`;
    const { stdout, stderr } = await world.shell(
      `exec 3<>/dev/tcp/127.0.0.1/${database.port}; read -r line <&3; echo "$line"; echo query >&3; cat <&3; node --input-type=module -e "${script}"`,
    );
    expect(stdout).toBe('ready\ngot query\n200\n403\n');
    expect(stderr).toContain(`refused PUT http://localhost:${api.port}/`);
    expect((await world.shell(`curl -sS localhost:${closed.port}`)).stderr).toContain(
      `\`airlock grant net localhost:${closed.port} --always\``,
    );
    expect([api.requests.length, closed.connections]).toEqual([1, 0]);
  });

  test("Airlock decides first, then goes through the user's own proxy, unless NO_PROXY says otherwise", async () => {
    const site = await useSite({ tls: true });
    const upstream = await useSite({ answer: (_seen, response) => response.end('forwarded') });
    const tunnels = [];
    upstream.server.on('connect', ({ url, headers }, socket) => {
      tunnels.push([url, headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      site.server.emit('connection', socket);
    });
    const proxy = `http://me:p%40ss@127.0.0.1:${upstream.port}`;
    const rules = [
      reach('allow', ['only-upstream.example.test', `b.example.test:${site.port}`]),
      reach('allow', 'https://api.example.test/v1'),
    ];
    const world = await useNetworkWorld(
      { rules },
      { env: { HTTPS_PROXY: proxy, http_proxy: proxy, NO_PROXY: 'x.test, .b.example.test' } },
    );
    const urls = [
      'https://only-upstream.example.test',
      'https://api.example.test/v1',
      'http://only-upstream.example.test/x',
      `https://b.example.test:${site.port}`,
      'https://a.example.test',
    ];
    const { stdout } = await world.shell(
      `${urls.map((url) => `curl -s ${url}`).join('; ')}; env | grep -c p%40ss`,
    );
    expect(stdout).toBe('hellohelloforwardedhello0\n');
    const login = `Basic ${btoa('me:p@ss')}`;
    expect(tunnels).toEqual([
      ['only-upstream.example.test:443', login],
      ['api.example.test:443', login],
    ]);
    expect(upstream.requests).toMatchObject([{ url: urls[2], headers: { 'proxy-authorization': login } }]);
  });
});
