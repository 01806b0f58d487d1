import { execFileSync } from 'node:child_process';
import { cpSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, it } from 'vitest';
import { needs, projectRoot, requires, testTool } from '../support/machine';
import { airlockBin, useWorld } from '../support/world';
import { runInDaemon } from './in-daemon';
import { expectRatio, fill, timeInTurns } from './measure';

const NODE_22 = join(projectRoot, '.cache/code-server/bin/node');
const LIBRARY = join(
  projectRoot,
  'test/support/tools/node_modules/@anthropic-ai/sandbox-runtime/dist/index.js',
);
const INSTALL = ['npm', 'ci', '--offline', '--no-audit'];
/** As a bundler does, it empties its folder and writes every file again. One of them differs each time. */
const BUILD = 'rm -rf dist && node node_modules/typescript/bin/tsc && date +%N > dist/stamp';
const SETTINGS = {
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: ['.env'], allowWrite: ['.'], denyWrite: [] },
};
/** Runs `true` through the library for each line of its input. */
const WARM_LIBRARY = `
  import { spawnSync } from 'node:child_process';
  import { createInterface } from 'node:readline';
  import { SandboxManager } from ${JSON.stringify(LIBRARY)};
  await SandboxManager.initialize(${JSON.stringify(SETTINGS)});
  for await (const _ of createInterface(process.stdin)) {
    const { status } = spawnSync(await SandboxManager.wrapWithSandbox('true'), { shell: true });
    SandboxManager.cleanupAfterCommand();
    console.log(status);
  }
  await SandboxManager.reset();`;

async function succeed(world, program, args, options?) {
  const { status, stderr } = await world.start(program, args, options).done;
  expect(status, stderr).toBe(0);
}

const airlockRun = (world, ...argv) => succeed(world, NODE_22, [airlockBin, 'run', '--', ...argv]);

/** Two copies of a project whose packages have that many files, and are installed. */
async function useInstalled(files) {
  const worlds = [useWorld(), useWorld()];
  const dependencies = {};
  for (let number = 0; number < files / 200; number++) {
    const name = `library${number}`;
    const source = join(worlds[0].base, name);
    fill(join(source, 'package'), 10, 20);
    writeFileSync(join(source, 'package/package.json'), JSON.stringify({ name, version: '1.0.0' }));
    for (const world of worlds)
      execFileSync('tar', ['czf', world.path(`${name}.tgz`), '-C', source, 'package']);
    dependencies[name] = `file:${name}.tgz`;
  }
  for (const world of worlds) {
    world.write({
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify({ name: 'app', dependencies }),
    });
    await succeed(world, 'npm', ['install', '--offline', '--no-audit']);
  }
  return worlds;
}

/** Times a command in an open session, as an agent runs it, against the same command bare. */
async function timeAgainstBare([staged, bare], [program, ...args]) {
  const [{ id }] = await staged.airlockJson(['session', 'start']);
  const [ours, theirs] = await timeInTurns(
    [
      () => succeed(staged, NODE_22, [airlockBin, 'run', '--session', id, '--', program, ...args]),
      () => succeed(bare, program, args),
    ],
    { rounds: 5, warmUp: 1 },
  );
  return { ours, theirs };
}

describe('the sandbox', () => {
  requires(
    needs.bubblewrap(),
    needs.file(NODE_22),
    needs.file(LIBRARY),
    needs.program('socat'),
    needs.program('rg'),
  );

  it('runs a command in a new session', async () => {
    const world = useWorld({ '.env': 'decoy', '~/.srt-settings.json': JSON.stringify(SETTINGS) });
    const [ours, theirs] = await timeInTurns([
      () => airlockRun(world, 'true'),
      () => succeed(world, NODE_22, [testTool('srt'), '-c', 'true']),
    ]);
    expectRatio('`airlock run -- true` against `srt -c true`', { ours, theirs, atMost: 0.5 });
  });

  it('runs a command in an open session', async () => {
    const world = useWorld({ '.env': 'decoy' });
    const [{ id }] = await world.airlockJson(['session', 'start']);
    const [ours, theirs] = await timeInTurns([
      () => succeed(world, process.execPath, [airlockBin, 'run', '--session', id, '--', 'true']),
      () => succeed(world, process.execPath, ['-e', '0']),
    ]);
    expectRatio('`airlock run --session ID -- true` against `node -e 0`', { ours, theirs, atMost: 2.5 });
  });

  it('runs a command inside the daemon', async () => {
    const world = useWorld({ '.env': 'decoy' });
    const [{ id }] = await world.airlockJson(['session', 'start']);
    const peer = useWorld({ '.env': 'decoy' }).start(NODE_22, ['--input-type=module', '-e', WARM_LIBRARY], {
      input: null,
    });
    const statuses = createInterface(peer.child.stdout)[Symbol.asyncIterator]();
    const [ours, theirs] = await timeInTurns([
      async () =>
        expect(await runInDaemon(world, { session: id, argv: ['true'] })).toMatchObject({
          status: 0,
          hadRefusalOrFailedTeardown: false,
          failed: false,
        }),
      async () => {
        peer.child.stdin.write('\n');
        expect((await statuses.next()).value, peer.output.stderr).toBe('0');
      },
    ]);
    peer.child.stdin.end();
    await peer.done;
    expectRatio("A command inside the daemon against sandbox-runtime's library", {
      ours,
      theirs,
      atMost: 0.6,
    });
  });

  it('runs a command among 100,000 files', async () => {
    const [large, empty] = [useWorld(), useWorld()];
    fill(large.path('src'), 5000, 20);
    const [ours, theirs] = await timeInTurns(
      [large, empty].map((world) => () => airlockRun(world, 'true')),
      { rounds: 15 },
    );
    expectRatio('100,000 files against none', { ours, theirs, atMost: 2 });
  });

  it.for(['confined', 'checked'])('runs a command among 100,000 files at level %s', async (level) => {
    const [large, empty] = [useWorld(), useWorld()];
    fill(large.path('src'), 5000, 20);
    // The objects go into a pack, as a clone's are. Loose, they would have git repack them during the rounds.
    large.git('-c', 'core.bigFileThreshold=1', 'add', '-A');
    large.git('commit', '-qm', 'Start');
    for (const world of [large, empty]) world.env.AIRLOCK_LEVEL = level;
    const [ours, inEmpty, status] = await timeInTurns(
      [
        () => airlockRun(large, 'true'),
        () => airlockRun(empty, 'true'),
        () => large.git('status', '--short'),
      ],
      { rounds: 15 },
    );
    const name = `100,000 files at ${level}, against git status and a command in an empty workspace`;
    expectRatio(name, { ours, theirs: status + inEmpty, atMost: 1.5 });
  });

  it('stages and lands an install of 20,000 files', async () => {
    const [staged, bare] = await useInstalled(20_000);

    // Old installs are moved aside, since deleting them would be timed too.
    let round = 0;
    const afresh = (world, task) => async () => {
      renameSync(world.path('node_modules'), join(world.base, `old${round++}`));
      await task();
    };
    const [ours, theirs] = await timeInTurns(
      [
        afresh(staged, () => airlockRun(staged, ...INSTALL)),
        afresh(bare, () => succeed(bare, INSTALL[0], INSTALL.slice(1))),
      ],
      { rounds: 9, warmUp: 1 },
    );
    expect(staged.exists('node_modules/library99/part9/folder9/file19.js')).toBe(true);
    expectRatio('An install of 20,000 files, staged and landed, against a bare one', {
      ours,
      theirs,
      atMost: 1.25,
    });
  });

  describe.each([2000, 20_000])('with %i files', (files) => {
    const amount = files.toLocaleString('en');

    it('installs over an earlier install', async () => {
      const times = await timeAgainstBare(await useInstalled(files), INSTALL);
      expectRatio(`A reinstall of ${amount} files against a bare one`, { ...times, atMost: 1.5 });
    });

    it('builds over an earlier build', async () => {
      const worlds = [useWorld(), useWorld()];
      for (const world of worlds) {
        fill(world.path('src'), files / 20, 20);
        cpSync(join(projectRoot, 'node_modules/typescript'), world.path('node_modules/typescript'), {
          recursive: true,
        });
        world.write({
          '.gitignore': 'node_modules\ndist\n',
          'package.json': JSON.stringify({ name: 'app', scripts: { build: BUILD } }),
          'tsconfig.json': JSON.stringify({
            compilerOptions: { allowJs: true, noCheck: true, rootDir: 'src', outDir: 'dist' },
            include: ['src'],
          }),
        });
      }
      const times = await timeAgainstBare(worlds, ['npm', 'run', 'build']);
      expect(worlds[0].exists('dist/part0/folder0/file19.js')).toBe(true);
      expectRatio(`A rebuild of ${amount} files against a bare one`, { ...times, atMost: 1.5 });
    });
  });
});
