import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import {
  describeForEachUser,
  planFor,
  processesWith,
  useSandbox,
  waitFor,
} from '../../support/linux-sandbox';

const serve = (port, host = '127.0.0.1') =>
  `node -e 'http.createServer((q, r) => r.end("served")).listen(${port}, "${host}", () => fs.writeFileSync("/tmp/up", ""))' & ${waitFor('up')}`;
const get = (port) =>
  fetch(`http://127.0.0.1:${port}`).then(
    (response) => response.text(),
    () => 'refused',
  );

describeForEachUser("a command's processes", () => {
  it('get stdin, and give both outputs and the status', async () => {
    const result = await useSandbox().run(
      'sleep 0.05; cat /dev/stdin >/dev/stdout; echo err >/dev/stderr; exit 42',
      { input: 'in' },
    );
    expect(result).toMatchObject({ stdout: 'in', stderr: 'err\n', status: 42 });
  });

  it('lose no output to a slow reader', async () => {
    const running = await useSandbox().start('head -c 3000000 /dev/zero');
    running.stdout.on('data', () => setTimeout(() => running.stdout.resume(), 2, running.stdout.pause()));
    expect((await running.done).stdout.length).toBe(3_000_000);
  });

  it('report a missing program and a folder that the sandbox lacks', async () => {
    const box = useSandbox({ '../elsewhere/a': '' });
    expect(await box.run('', { argv: ['no-such-program'] })).toMatchObject({
      status: 127,
      stderr: expect.stringContaining('no-such-program'),
    });
    await expect(box.run('true', { cwd: join(box.base, 'elsewhere') })).rejects.toThrow(
      /did not run.*elsewhere/,
    );
  });

  it.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
    ['SIGKILL', 137],
  ])('end on %s, leaving nothing in the workspace', async (signal, status) => {
    const box = useSandbox({ '.env': 'decoy' });
    const running = await box.start('', { argv: ['sleep', '30'] });
    running.signal(signal);
    expect(await running.done).toMatchObject({ status, stderr: '' });
    expect(readdirSync(box.workspace)).toEqual(['.env', '.git']);
  });

  it('can catch a signal', async () => {
    const running = await useSandbox().start(
      'trap "echo caught; exit 3" INT; echo ready; while :; do sleep 0.02; done',
    );
    await expect.poll(() => running.output.stdout).toBe('ready\n');
    running.signal('SIGINT');
    expect(await running.done).toMatchObject({ status: 3, stdout: 'ready\ncaught\n' });
  });

  it('get a terminal that can be typed into, resized and interrupted', async () => {
    const script =
      'stty size; read -r word; echo "got $word"; until [ "$(stty size)" = "40 100" ]; do sleep 0.02; done; echo resized; sleep 30';
    const running = await useSandbox().start(script, { terminal: { columns: 80, rows: 24 }, input: null });
    await expect.poll(() => running.output.stdout).toContain('24 80');
    running.stdin.write('hello\n');
    running.resize({ columns: 100, rows: 40 });
    await expect.poll(() => running.output.stdout).toMatch(/got hello\s+resized/);
    running.signal('SIGINT');
    expect(await running.done).toMatchObject({ status: 130, notes: [] });
  });

  it('outlive it: a server answers the next command, and no other session', async () => {
    const box = useSandbox();
    expect((await box.run(`${serve(8123)}; echo started`)).stdout).toBe('started\n');
    expect((await box.run('curl -s localhost:8123')).stdout).toBe('served');
    expect((await useSandbox().run('curl -s localhost:8123')).status).toBe(7);
    expect(await get(8123)).toBe('refused');
  });

  it('cannot alter what was handed over for review', async () => {
    const box = useSandbox({ gone: '' });
    const result = await box.run(
      `rm gone; { echo first; ${waitFor('go')}; echo second; touch /tmp/done; sleep 30; } >log &`,
    );
    expect([result.summary, result.notes]).toEqual([
      ['D gone', 'A log'],
      [expect.stringContaining('still running'), expect.stringContaining('judged only when they end')],
    ]);
    renameSync(result.stagedPath('log'), box.path('log'));
    await result.release();
    await box.run(`touch /tmp/go; ${waitFor('done')}`);
    expect(box.read('log')).toBe('first\n');
  });

  it('see later edits when they survive', async () => {
    const box = useSandbox({ a: 'old' });
    const result = await box.run(
      'echo own >a; while :; do cat a >/tmp/next; mv /tmp/next /tmp/seen; sleep 0.02; done &',
    );
    renameSync(result.stagedPath('a'), box.path('a'));
    box.write({ a: 'saved by the user' });
    await expect.poll(() => readFileSync(join(box.folder, 'tmp/seen'), 'utf8')).toBe('saved by the user');
  });

  it('see later edits when live, which are not their own changes', async () => {
    const box = useSandbox({ 'src/a': 'old', 'src/b': 'b', 'dir/c': 'c', '.env': 'decoy' });
    const running = await box.start(
      `echo mine >own; until [ -e /tmp/go ]; do echo $(cat src/a src/b dir/c new/d .env src/.env 2>/dev/null) end; sleep 0.02; done; echo more >>new/d`,
      { live: true },
    );
    await expect.poll(() => running.output.stdout).toContain('oldbc end');
    box.write({ 'src/a.tmp': 'saved', 'new/d': 'd', 'env.tmp': 'decoy', 'src/.env': 'decoy' });
    renameSync(box.path('src/a.tmp'), box.path('src/a'));
    renameSync(box.path('env.tmp'), box.path('.env'));
    rmSync(box.path('src/b'));
    rmSync(box.path('dir'), { recursive: true });
    await expect.poll(() => running.output.stdout).toContain('savedd end');
    writeFileSync(join(box.folder, 'tmp/go'), '');
    const result = await running.done;
    expect(result.stdout).not.toContain('decoy');
    expect([result.summary, result.stale, result.refused]).toEqual([['M new/d', 'A own'], [], []]);
  });

  it('do not come of a command whose view could not be made', async () => {
    const box = useSandbox({ a: '' });
    const hides = (path) => {
      if (path === box.path('a')) throw new Error('no view');
      return false;
    };
    const marker = `echo ${box.base}`;
    await expect(box.run(marker, { plan: { ...box.plan, key: marker, hides } })).rejects.toThrow('no view');
    await expect.poll(() => [processesWith(marker), box.sandbox.busy]).toEqual([[], false]);
    expect((await box.run('echo next')).stdout).toBe('next\n');
  });

  it('are said not to see a later edit of a very large file', async () => {
    const box = useSandbox({ 'data.bin': 'old' });
    const result = await box.run('truncate -s 33M own.bin; sleep 60 &');
    renameSync(result.stagedPath('own.bin'), box.path('own.bin'));
    writeFileSync(box.path('data.bin'), Buffer.alloc(33 * 2 ** 20));
    let told = '';
    await expect
      .poll(async () => (told += (await box.run('true')).notes.join()))
      .toMatch(/data\.bin has changed, and is larger than 32 MiB.*Restart it/);
    expect(told).not.toContain('own.bin');
  });

  it('cannot redirect a later edit through a link', async () => {
    const box = useSandbox({ 'src/a': 'old', other: 'old', '~/outside/a': 'untouched' });
    const running = await box.start(
      'rm -r src; ln -s ~/outside src; echo ready; until grep -q new other; do sleep 0.02; done',
      { live: true },
    );
    await expect.poll(() => running.output.stdout).toBe('ready\n');
    box.write({ 'src/a': 'new', other: 'new' });
    await running.done;
    expect(box.read('~/outside/a')).toBe('untouched');
  });

  it('are not shown files by way of a link that replaced a real folder', async () => {
    const box = useSandbox({ 'src/a': 'old', other: 'old', '~/outside/a': 'decoy' });
    const script = 'touch src/own; echo ready; until grep -q new other; do sleep 0.02; done; cat src/a';
    const running = await box.start(script, { live: true });
    await expect.poll(() => running.output.stdout).toBe('ready\n');
    rmSync(box.path('src'), { recursive: true });
    box.write({ src: { link: box.path('~/outside') }, other: 'new' });
    expect((await running.done).stdout).not.toContain('decoy');
  });

  it.each(['127.0.0.1', '::1'])(
    'serve a declared port on %s to the host, until the session ends',
    async (host) => {
      const box = useSandbox({}, { plan: () => ({ ports: [8124] }) });
      await box.run(serve(8124, host));
      expect(await get(8124)).toBe('served');
      await box.sandbox.close();
      expect(await get(8124)).toBe('refused');
    },
  );

  it('are told when a declared port is taken on the host', async () => {
    const server = createServer().listen(8125, '127.0.0.1');
    onTestFinished(() => void server.close());
    const { notes } = await useSandbox({}, { plan: () => ({ ports: [8125] }) }).run(serve(8125));
    expect(notes).toContain('Port 8125 cannot be reached from the host: another program is using it there.');
  });

  it("reach a socket that the daemon listens on in the session's network", async () => {
    const box = useSandbox();
    const server = await box.sandbox.listen(3128);
    server.on('connection', (socket) => socket.end('from the daemon'));
    expect((await box.run('cat </dev/tcp/127.0.0.1/3128')).stdout).toBe('from the daemon');
    expect(await get(3128)).toBe('refused');
    await expect(box.sandbox.listen(3128)).rejects.toThrow('EADDRINUSE');
    await Promise.all([once(server, 'close'), box.sandbox.close()]);
  });

  it('are all gone after close, with every file and descriptor', async () => {
    const box = useSandbox({ '~/.npm/_cacache/a': '' });
    const descriptors = readdirSync('/proc/self/fd').length;
    await box.run('mkdir -p /tmp/a/b; chmod 0 /tmp/a; setsid sleep 31.25 &');
    const running = await box.start('sleep 31.25');
    expect(await box.sandbox.close()).toEqual([]);
    expect((await running.done).status).toBe(137);
    expect([processesWith('31.25'), processesWith(box.folder), existsSync(box.folder)]).toEqual([
      [],
      [],
      false,
    ]);
    await expect.poll(() => readdirSync('/proc/self/fd').length).toBeLessThanOrEqual(descriptors + 1);
    await expect(box.run('true')).rejects.toThrow('ended');
  });

  it.each([
    ['time', 200, 'sleep 30', 'time limit of 200ms'],
    ['cpu', 200, 'while :; do :; done', 'CPU limit of 200ms'],
    [
      'memory',
      100 << 20,
      `node -e 'kept = Buffer.alloc(200 << 20, 1); setTimeout(() => {}, 30000)'`,
      'memory limit of 100MiB',
    ],
    ['processes', 10, 'for n in $(seq 20); do sleep 30 & done; wait', 'limit of 10 processes'],
    ['disk', 1 << 20, 'head -c 30000000 /dev/zero >/tmp/big; sleep 30', 'disk limit of 1MiB'],
    ['output', 1024, 'yes', 'output limit of 1KiB'],
  ])('are stopped at the %s limit', async (name, amount, script, words) => {
    const box = useSandbox();
    const result = await box.run(script, { plan: planFor(box, { limits: { [name]: amount } }) });
    expect(result).toMatchObject({
      status: 137,
      notes: [`The command was stopped at its ${words} (sandbox.limits.${name}).`],
    });
    expect(result.stdout.length).toBe(name === 'output' ? 1024 : 0);
  });

  it('land nothing where a sparse file passes the disk limit', async () => {
    const result = await useSandbox().run('truncate -s 100G huge');
    expect([result.changes, result.refused[0].why]).toEqual([
      [],
      expect.stringContaining('disk limit of 1GiB'),
    ]);
  });

  it('have no time limit when live', async () => {
    const box = useSandbox({}, { plan: () => ({ limits: { time: 20 } }) });
    expect((await box.run('sleep 0.2', { live: true })).status).toBe(0);
  });

  it('stay under the limits when they survive, and the next command is told', async () => {
    const box = useSandbox({}, { plan: () => ({ limits: { processes: 10 } }) });
    await box.run(`{ ${waitFor('go')}; for n in $(seq 20); do sleep 30 & done; } &`);
    await expect
      .poll(async () => (await box.run('touch /tmp/go')).notes.join())
      .toContain('left running was stopped');
  });
});
