import { execFileSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { REVISIONS, useMcp, useMcpWorld } from '../../support/mcp';
import { replacing, useReviewer } from '../../support/reviewer';
import { useSite } from '../../support/servers';

runInThisProcess();

test.for(REVISIONS)('%s: reads under the preset, and has writes reviewed', async (revision) => {
  const world = useMcpWorld({
    'src/a.txt': 'one\nneedle\nthree\n',
    '.env': 'needle=decoy\n',
    link: { link: '.env' },
    'dos.txt': '\ufeffa\r\nb\r\n',
  });
  const reviewer = await useReviewer(world);
  const { client, call, tools } = await useMcp(world, ['--agent', 'tester'], { revision });
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  expect(await tools()).toEqual(['read', 'list', 'search', 'write', 'edit', 'delete', 'command', 'fetch']);

  expect((await call('read', { path: 'src/a.txt', offset: 2, limit: 1 })).text).toMatch(
    /^needle\n\n.*offset 3/,
  );
  for (const path of ['.env', 'link'])
    expect(await call('read', { path })).toMatchObject({
      isError: true,
      text: expect.stringContaining('denied'),
    });
  expect((await call('list')).text).toMatch(
    /^\.git\/\ndos.txt\nlink@\nsrc\/\nAirlock: files that the policy hides/,
  );
  expect((await call('search', { pattern: 'NEED', ignoreCase: true })).text).toMatch(
    /^src\/a.txt:2:needle\nAirlock: files/,
  );

  const progress = [];
  const written = call(
    'write',
    { path: 'new/b.txt', content: 'mine\n' },
    { onprogress: (one) => progress.push(one) },
  );
  const review = await reviewer.next();
  await expect.poll(() => progress.at(-1)?.message).toContain(review.id);
  await reviewer.approve(review, replacing('new/b.txt', 'theirs\n'));
  expect(await written).toMatchObject({ isError: false, text: expect.stringContaining('+theirs') });
  expect(world.read('new/b.txt')).toBe('theirs\n');

  const edited = call('edit', { path: 'dos.txt', oldText: 'a\nb', newText: 'a\n$&\nb' });
  await reviewer.approve(await reviewer.next());
  await edited;
  expect(world.read('dos.txt')).toBe('\ufeffa\r\n$&\r\nb\r\n');

  const deleted = call('delete', { path: 'src/a.txt' });
  await reviewer.deny(await reviewer.next(), 'still needed');
  expect(await deleted).toMatchObject({ isError: true, text: expect.stringContaining('still needed') });

  for (const [tool, input] of [
    ['write', { path: 'c.txt', content: '' }],
    ['command', { command: 'echo c > c.txt' }],
  ] as const) {
    const cancel = new AbortController();
    const cancelled = call(tool, input, { signal: cancel.signal }).catch(() => 'cancelled');
    await reviewer.next();
    cancel.abort();
    expect(await cancelled).toBe('cancelled');
    await expect.poll(() => reviewer.list()).toEqual([]);
    await expect.poll(() => world.exists('c.txt')).toBe(false);
  }

  expect(await world.airlockJson(['session', 'list'])).toMatchObject([{ agent: 'tester' }]);
  await client.close();
  await expect.poll(() => world.airlockJson(['session', 'list']), { timeout: 10_000 }).toEqual([]);
});

test('bad input gets a clear error, and large output is cut', async () => {
  const world = useMcpWorld(
    { 'a.txt': 'x\nx\n', binary: 'a\0b', huge: 'a'.repeat(17 << 20), 'long.txt': 'line\n'.repeat(50_000) },
    'defaults: { write: allow }',
  );
  execFileSync('mkfifo', [world.path('pipe')]);
  const { call } = await useMcp(world);
  for (const [tool, input, message] of [
    ['read', { path: 'missing' }, 'missing does not exist'],
    ['read', { path: 'pipe' }, 'is not a file'],
    ['read', { path: 'binary' }, 'not UTF-8 text'],
    ['read', { path: 'huge' }, 'larger than 16 MiB'],
    ['read', { file: 'a.txt' }, 'path'],
    ['list', { path: 'a.txt' }, 'not a folder'],
    ['search', { pattern: '(' }, 'Invalid regular expression'],
    ['edit', { path: 'a.txt', oldText: 'x', newText: 'y' }, '2 times'],
    ['edit', { path: 'a.txt', oldText: 'z', newText: 'y' }, 'is not in a.txt'],
    ['delete', { path: 'missing' }, 'no such file'],
    ['fetch', { url: 'file:///etc/hostname' }, 'not an http'],
    ['command', { command: 'echo out; exit 3' }, 'out\n\nAirlock: the command ended with status 3'],
  ] as const)
    expect(await call(tool, input)).toMatchObject({ isError: true, text: expect.stringContaining(message) });
  expect((await call('read', { path: 'long.txt' })).text).toContain('Go on with offset 20001');
  expect((await call('command', { command: 'cat long.txt' })).text).toContain('150,000 characters left out');
  expect((await call('search', { pattern: 'line', glob: '*.txt' })).text).toContain('stopped at 200 matches');
  await call('delete', { path: 'a.txt' });
  expect(world.exists('a.txt')).toBe(false);
  expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
  expect((await world.airlockJson(['trace'])).filter(({ outcome }) => outcome === 'pending')).toEqual([]);
});

test('a pattern that never ends holds nothing up, and a conversation outlasts its daemon', async () => {
  const world = useMcpWorld({ 'a.txt': `${'a'.repeat(60)}!` });
  const { call } = await useMcp(world);
  const cancel = new AbortController();
  const searching = new Promise((onprogress) => {
    call('search', { pattern: '^(a+)+$' }, { signal: cancel.signal, onprogress }).catch(() => {});
  });
  await searching;
  expect((await call('read', { path: 'a.txt' })).text).toContain('aaa!');
  cancel.abort();

  await world.airlock(['daemon', 'stop']);
  await expect.poll(async () => (await call('read', { path: 'a.txt' })).text).toContain('aaa!');
  expect(new Set((await world.airlockJson(['trace'])).map(({ conversation }) => conversation)).size).toBe(1);
});

test('a folder that becomes a link during a review is not read', async () => {
  const world = useMcpWorld(
    { 'notes/a.txt': 'plain', '~/private/a.txt': 'decoy' },
    'rules: [{ name: notes, effect: ask, read: notes }]',
  );
  const reviewer = await useReviewer(world);
  const { call } = await useMcp(world);
  const read = call('read', { path: 'notes/a.txt' });
  const review = await reviewer.next();
  renameSync(world.path('notes'), world.path('old'));
  world.write({ notes: { link: world.path('~/private') } });
  await reviewer.approve(review).catch(() => {});
  expect(await read).toMatchObject({ isError: true, text: expect.not.stringContaining('decoy') });
});

test('a fetch and each of its redirects are judged', async () => {
  const closed = await useSite();
  const asked = await useSite();
  const open = await useSite({
    answer: ({ url }, response) =>
      url === '/big'
        ? response.end('x'.repeat(300_000))
        : response
            .writeHead(302, { location: url === '/loop' ? url : `http://localhost:${url.slice(1)}/there` })
            .end(),
  });
  const world = useMcpWorld(
    {},
    `rules:
  - { name: open, effect: allow, net: "localhost:${open.port}" }
  - { name: asked, effect: ask, net: "localhost:${asked.port}" }`,
  );
  const reviewer = await useReviewer(world);
  const { call } = await useMcp(world);
  const fetch = (path, more = {}, options?) =>
    call('fetch', { url: `http://localhost:${open.port}/${path}`, ...more }, options);

  expect(await fetch(closed.port)).toMatchObject({
    isError: true,
    text: expect.stringContaining('Airlock refused'),
  });
  expect(closed.connections).toBe(0);
  expect((await fetch('big')).text).toContain('cut after 100,000 bytes');
  expect((await fetch('loop')).text).toContain('redirects more than 10 times');

  const cancel = new AbortController();
  fetch(asked.port, {}, { signal: cancel.signal }).catch(() => {});
  await reviewer.next();
  cancel.abort();
  await expect.poll(() => reviewer.list()).toEqual([]);

  const fetched = fetch(asked.port, { method: 'POST', body: 'data', headers: { 'x-key': 'decoy' } });
  await reviewer.approve(await reviewer.next());
  expect((await fetched).text).toBe(`200 http://localhost:${asked.port}/there\n\nhello`);
  expect(open.requests.at(-1)).toMatchObject({ method: 'POST', headers: { 'x-key': 'decoy' } });
  expect(asked.requests).toMatchObject([
    { method: 'GET', headers: expect.not.objectContaining({ 'x-key': 'decoy' }) },
  ]);
  const [first] = await world.airlockJson(['trace']);
  expect(first).toMatchObject({ action: 'net', outcome: 'denied' });
});
