import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { approvingSession } from '../../support/governed';
import { giveDaemonItsOwnProcess, runInThisProcess } from '../../support/in-process';
import { describeForEachUser, processesWith } from '../../support/linux-sandbox';
import { projectRoot, testTool } from '../../support/machine';
import { setUp } from '../../support/set-up';
import { useWorld } from '../../support/world';

runInThisProcess();

const TOOLS = realpathSync(join(projectRoot, 'test/support/tools/node_modules'));
const tool = (name) => realpathSync(testTool(name));
const NODE = dirname(dirname(process.execPath));

/** A repository under the recommended policy. The user's own layer adds only where this machine keeps the tools. */
function useProject(files, settings = '') {
  const world = useWorld({
    '.gitignore': 'node_modules\n.venv\n.vite\nbuild\n__pycache__\n',
    '.env': 'decoy',
    '.airlock/policy.yaml': 'version: 1\nextends: [airlock:recommended]\n',
    '../state/policy.yaml': `version: 1\nrules:\n  - { name: tools, effect: allow, read: ${JSON.stringify([TOOLS, NODE])} }\n${settings}`,
    ...files,
  });
  world.git('add', '-A', '--', ':!.env');
  world.git('commit', '-qm', 'first');
  return world;
}

async function open(world, options?) {
  setUp(world, []);
  return approvingSession(world, options);
}

const LIBRARY = {
  'library/package.json': '{ "name": "library", "version": "1.0.0", "bin": { "greet": "greet.js" } }',
  'library/greet.js': '#!/usr/bin/env node\nconsole.log("hello")',
  'package.json': '{ "name": "app", "version": "1.0.0", "dependencies": { "library": "file:library.tgz" } }',
};
const pack = (world) => execFileSync('tar', ['czf', 'library.tgz', 'library'], { cwd: world.workspace });

describeForEachUser('ordinary work through `airlock run`', () => {
  it.each(['the main worktree', 'a linked worktree'])('git, in %s', async (place) => {
    const world = useProject({ 'src/a': '1\n', b: '1\n' });
    const cwd = place === 'the main worktree' ? world.workspace : join(world.base, 'linked');
    if (cwd !== world.workspace) world.git('worktree', 'add', '-q', cwd);
    const git = (...args) => world.git('-C', cwd, ...args);
    const { run, session } = await open(world, { cwd });
    const branch = git('branch', '--show-current').trim();

    await run('echo new >c; git add -A; git commit -qm second');
    await run('echo 2 >b; git stash -q');
    await run('git checkout -q -b topic HEAD~; git stash pop -q; git commit -qam third');
    await run(`git rebase -q ${branch}`);
    const moved = await world.airlock(['run', '--session', session, '--', 'git', 'mv', 'src', 'lib'], {
      cwd,
    });
    expect(moved.status, moved.stderr).toBe(0);
    await run('git commit -qm fourth; git gc -q');

    expect(git('log', '--format=%s')).toBe('fourth\nthird\nsecond\nfirst\n');
    expect(git('ls-files')).toBe('.airlock/policy.yaml\n.gitignore\nb\nc\nlib/a\n');
    expect(git('status', '--short', '--', ':!.env') + git('fsck', '--no-dangling')).toBe('');
  });

  it('git, where it tracks a hidden file', async () => {
    const world = useProject({ a: '1' });
    world.git('add', '.env');
    world.git('commit', '-qm', 'secret');
    await (await open(world)).run('echo 2 >a; git add -A; git commit -qam second');
    expect(world.git('show', '--format=', '--name-status') + world.git('ls-files', '-t', '.env')).toBe(
      'M\ta\nH .env\n',
    );
    expect(world.read('.env')).toBe('decoy');
  });

  it.each([
    ['npm', 'npm install --offline --no-audit', 'npm ci --offline --no-audit', 'package-lock.json'],
    [
      'pnpm',
      `${tool('pnpm')} install --offline`,
      `${tool('pnpm')} install --offline --frozen-lockfile`,
      'pnpm-lock.yaml',
    ],
  ])('an install with %s, again in a new session', async (_, install, again, lockFile) => {
    const world = useProject(LIBRARY);
    pack(world);
    const { run, reviews } = await open(world);
    await run(install);
    expect(reviews.flatMap(({ files }) => files.map(({ path }) => path))).toEqual([lockFile]);
    expect(world.git('status', '--short')).toBe(`?? .env\n?? library.tgz\n?? ${lockFile}\n`);
    const second = await world.airlock(['run', '--', 'sh', '-c', `${again} >&2 && node_modules/.bin/greet`]);
    expect(second, second.stderr).toMatchObject({ status: 0, stdout: 'hello\n' });
  });

  it('a Python venv with its tests, without a review', async () => {
    const world = useProject({
      'test_it.py':
        'import unittest, helper\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(helper.n, 1)\n',
    });
    const { run, reviews } = await open(world);
    await run('python3 -m venv --without-pip .venv');
    const [python] = readdirSync(world.path('.venv/lib'));
    world.write({ [`.venv/lib/${python}/site-packages/helper.py`]: 'n = 1\n' });
    expect(await run('. .venv/bin/activate; python -m unittest 2>&1')).toContain('OK');
    expect(reviews).toEqual([]);
  });

  it('a make build that stays fresh', async () => {
    const world = useProject({
      'main.c': 'int main(void) { return 0; }\n',
      Makefile:
        'build/app: build/main.o\n\tgcc -o $@ $<\nbuild/main.o: main.c\n\tmkdir -p build\n\tgcc -c -o $@ $<\n',
    });
    const { run } = await open(world);
    await run('make');
    await run('make -q; build/app');
    world.write({ 'main.c': 'int main(void) { return 0; } /* The object comes out the same. */\n' });
    expect(await run('make')).toContain('gcc -c');
    await run('make -q');
  });

  it('a toolchain in the home folder', async () => {
    const world = useProject({ '~/.nvm/v1/bin/tool': '#!/bin/sh\nmkdir -p ~/.state && echo ran' });
    chmodSync(world.path('~/.nvm/v1/bin/tool'), 0o755);
    const { run } = await open(world, { env: { PATH: `${world.path('~/.nvm/v1/bin')}:${world.env.PATH}` } });
    expect(await run('tool')).toBe('ran\n');
  });

  it('a search, with denied files left out and nobody asked', async () => {
    const world = useProject({ 'a.txt': 'decoy' });
    world.write({ 'app/.env': 'decoy' });
    const { run, reviews } = await open(world);
    expect([await run('grep -rl decoy . --exclude-dir=.git'), reviews]).toEqual(['./a.txt\n', []]);
  });

  it('`server &` and then curl, until the daemon is killed', async () => {
    giveDaemonItsOwnProcess();
    const world = useProject({ 'page.txt': 'served' });
    const { run } = await open(world);
    await run('python3 -m http.server 8126 >/tmp/log 2>&1 &');
    expect(await run('curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8126/page.txt')).toBe(
      'served',
    );

    const [{ pid }] = await world.airlockJson(['daemon', 'status']);
    process.kill(pid, 'SIGKILL');
    await expect
      .poll(() => [
        ...processesWith('http.server\x008126'),
        ...processesWith(`${world.airlockHome}/sandboxes`),
      ])
      .toEqual([]);
    // A sandbox counts as abandoned only once its daemon's process has gone.
    await expect.poll(() => world.exists(`/proc/${pid}`)).toBe(false);
    await world.airlock(['daemon', 'start']);
    await expect.poll(() => readdirSync(join(world.airlockHome, 'sandboxes'))).toEqual([]);
  });

  it('a Vite server that opens from the host, and reloads after an approved edit and after a save', async () => {
    const world = useProject(
      { 'index.html': '<script type="module" src="/main.js"></script>', 'main.js': 'console.log("one")' },
      'sandbox: { ports: [5173] }\n',
    );
    const { run, reviews } = await open(world);
    const fetchMain = () =>
      fetch('http://127.0.0.1:5173/main.js').then(
        (response) => response.text(),
        () => 'refused',
      );
    await run(`${tool('vite')} >/tmp/log 2>&1 &`);
    await expect.poll(fetchMain).toContain('"one"');

    const messages = [];
    const socket = new WebSocket('ws://127.0.0.1:5173', 'vite-hmr').on('message', (text) =>
      messages.push(JSON.parse(text).type),
    );
    onTestFinished(() => socket.on('error', () => {}).terminate());
    await expect.poll(() => messages).toContain('connected');
    await run('sed -i s/one/two/ main.js');
    expect(reviews.map(({ files }) => files)).toMatchObject([[{ path: 'main.js' }]]);
    await expect.poll(() => messages).toContain('full-reload');
    await expect.poll(fetchMain).toContain('"two"');

    world.write({ saving: 'console.log("three")' });
    renameSync(world.path('saving'), world.path('main.js'));
    await expect.poll(fetchMain).toContain('"three"');
  });
});
