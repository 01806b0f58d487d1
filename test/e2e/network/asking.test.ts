import { createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { callTool } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { requires } from '../../support/machine';
import { networkNeeds, reach, useNetworkWorld } from '../../support/network-world';
import { useReviewer } from '../../support/reviewer';
import { useServer, useSite } from '../../support/servers';

runInThisProcess();

describe('connections that need a person', () => {
  requires(...networkNeeds());

  test('twenty at once make one review, whose answer holds for that command alone', async () => {
    const site = await useSite();
    const host = `a.example.test:${site.port}`;
    const world = await useNetworkWorld({ rules: [reach('ask', host)] });
    const reviewer = await useReviewer(world);
    const first = world.shell(`curl -sZ --parallel-immediate 'http://${host}/[1-20]'; curl -s -p ${host}`);
    const review = await reviewer.next();
    expect(review).toMatchObject({
      action: 'net',
      target: host,
      remember: [{ action: 'net', pattern: host }],
    });
    expect(site.connections).toBe(0);
    await reviewer.approve(review);
    expect((await first).stdout).toBe('hello'.repeat(21));

    const second = world.shell(`curl -sf ${host}; curl -sf ${host}`);
    await reviewer.deny(await reviewer.next(), 'not today');
    expect(await second).toMatchObject({
      status: 22,
      stderr: expect.stringMatching(/refused.*a\.example\.test.*not today/),
    });
    expect(site.requests).toHaveLength(21);
  });

  test("the wait is announced, and does not count against the command's time", async () => {
    const site = await useSite();
    const host = `a.example.test:${site.port}`;
    const world = await useNetworkWorld({ rules: [reach('ask', host)], sandbox: { limits: { time: '6s' } } });
    const reviewer = await useReviewer(world);
    const done = world.shell(`curl -s ${host}; sleep 60`);
    const review = await reviewer.next();
    await delay(6100);
    await reviewer.approve(review);
    const { stdout, stderr } = await done;
    expect(stdout).toBe('hello');
    expect(stderr).toMatch(new RegExp(`waiting for ${review.id}.*was stopped at`, 's'));
  });

  test('an unknown name is not looked up before a yes, and its review leaves with the client', async () => {
    const site = await useSite();
    const world = await useNetworkWorld({ defaults: { net: 'ask' } });
    const reviewer = await useReviewer(world);
    // No lookup of the first can succeed. The second leads to loopback, which a yes to the name does not open.
    const running = world.startShell(
      `curl -s https://unknown.test & read; kill $!; read; curl -s a.example.test:${site.port}`,
      { input: null },
    );
    expect((await reviewer.next()).target).toBe('unknown.test:443');
    running.child.stdin.write('\n');
    await expect.poll(() => reviewer.list()).toEqual([]);
    running.child.stdin.end('\n');
    await reviewer.approve(await reviewer.next());
    expect((await running.done).stdout).toContain('not a public address');
    expect(site.connections).toBe(0);
  });

  test('nobody is asked about a name that is known to lead to a private address, and the note opens it', async () => {
    const site = await useSite();
    const [mirror, other] = ['npm', 'a'].map((name) => `${name}.example.test:${site.port}`);
    const files = { '~/.npmrc': `registry=http://${mirror}/\n`, '.airlock/policy.yaml': 'version: 1\n' };
    const world = await useNetworkWorld({ defaults: { net: 'ask' } }, { files });
    await world.airlock(['policy', 'trust', '--yes']);
    const reviewer = await useReviewer(world);
    const session = (await world.airlock(['session', 'start'])).stdout.trim();
    const fetch = (host) => world.shell(`curl -s ${host}`, { flags: ['--session', session] });

    expect((await fetch(mirror)).stderr).toContain(`\`airlock policy allow host ${mirror}\``);
    const first = fetch(other);
    await reviewer.approve(await reviewer.next());
    for (const ran of [await first, await fetch(other)]) expect(ran.stderr).toContain('not a public address');
    expect(site.connections).toBe(0);
    await world.airlock(['policy', 'allow', 'host', mirror]);
    expect((await fetch(mirror)).stdout).toBe('hello');
  });

  test('a request that a rule singles out is asked each time, and the review of changes lists connections', async () => {
    const site = await useSite({ tls: true });
    const host = `api.example.test:${site.port}`;
    const rules = [reach('allow', host), reach('ask', host, { methods: 'DELETE' })];
    const world = await useNetworkWorld({ defaults: { write: 'ask' }, rules });
    const reviewer = await useReviewer(world);
    const url = `https://${host}/item`;
    const done = world.shell(`curl -s ${url} >got; curl -s -X DELETE ${url}; curl -sf -X DELETE ${url}`);
    const review = await reviewer.next();
    expect(review.target).toBe(`DELETE ${url}`);
    await reviewer.approve(review);
    await reviewer.deny(await reviewer.next());
    const changes = await reviewer.next();
    expect(changes).toMatchObject({ files: [{ path: 'got' }], connections: [host] });
    await reviewer.approve(changes);
    await done;
    expect(site.requests.map(({ method }) => method)).toEqual(['GET', 'DELETE']);
  });

  test('a change of policy closes what it no longer allows, and only that', async () => {
    const greet = (socket) => socket.write('open\n');
    const [lost, kept] = [await useServer(createServer(greet)), await useServer(createServer(greet))];
    const [losing, keeping] = [lost, kept].map(({ port }) => reach('allow', `localhost:${port}`));
    const world = await useNetworkWorld({ rules: [losing, keeping] });
    const running = world.startShell(
      `cat </dev/tcp/127.0.0.1/${kept.port} & cat </dev/tcp/127.0.0.1/${lost.port}; echo closed; wait`,
    );
    await expect.poll(() => running.output.stdout).toBe('open\nopen\n');
    world.setPolicy({ rules: [keeping] });
    await expect.poll(() => [running.output.stdout, lost.sockets.size]).toEqual(['open\nopen\nclosed\n', 0]);
    for (const socket of kept.sockets) socket.end('still there\n');
    const { stdout, stderr } = await running.done;
    expect(stdout).toContain('still there');
    expect(stderr).toContain(`closed the connection to localhost:${lost.port}`);
  });

  test.each([
    ['for an hour', 'revoked', ['--for', '1h']],
    ['for always', 'revoked', ['--always']],
    ['for seconds', 'expired', ['--for', '20s']],
  ])('a grant %s opens a local port, and closes its connection once %s', async (_, how, lifetime) => {
    const isAlways = lifetime.includes('--always');
    const { port } = await useServer(createServer((socket) => socket.write('open\n')));
    const world = await useNetworkWorld({});
    const [{ id: session }] = await world.airlockJson(['session', 'start']);
    const options = { flags: ['--session', session] };
    await world.shell('true', options);
    const terms = [...(isAlways ? [] : ['--session', session]), '--reason', 'a test', ...lifetime];
    const [{ id }] = await world.airlockJson(['grant', 'net', `localhost:${port}`, ...terms]);
    expect(await world.airlockJson(['grant', 'list'])).toMatchObject([
      { id, session: isAlways ? null : session, reason: 'a test' },
    ]);
    const running = world.startShell(`cat </dev/tcp/127.0.0.1/${port}`, options);
    await expect.poll(() => running.output.stdout).toBe('open\n');

    if (how === 'revoked') await world.airlock(['grant', 'revoke', id]);
    expect((await running.done).stderr).toContain(`closed the connection to localhost:${port}`);
    expect(await world.airlockJson(['grant', 'list'])).toEqual([]);
    expect((await world.airlock(['trace', 'export'])).stdout.includes('"revoke"')).toBe(how === 'revoked');
  });

  test("an agent's own fetch tool meets the same rules, and a grant to it opens a local port for commands", async () => {
    const site = await useSite();
    const world = await useNetworkWorld({
      rules: [reach('allow', 'https://api.example.test/public'), reach('ask', 'localhost')],
    });
    await world.airlock(['init', '--yes', '--agent', 'claude-code']);
    const reviewer = await useReviewer(world);
    const fetch = async (url) => (await callTool(world, 'WebFetch', { url, prompt: '' })).decision;
    expect([
      await fetch('https://api.example.test/public/a'),
      await fetch('https://api.example.test/admin'),
    ]).toEqual(['allow', 'deny']);

    const asked = fetch(`http://localhost:${site.port}/`);
    const review = await reviewer.next();
    await reviewer.approve(review, { remember: review.remember });
    expect(await asked).toBe('allow');
    const { stdout } = await world.shell(`curl -s localhost:${site.port}`, {
      flags: ['--session', review.session],
    });
    expect(stdout).toBe('hello');
  });
});
