import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { DaemonClient } from '../../../server/client/daemon-client';
import { callTool, callWrite, govern } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, projectRoot, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const policyFor = (write) => ({ defaults: { read: 'allow', run: 'allow', write } });
const ASK_DELETES = { ...policyFor('allow'), rules: [{ name: 'deletes', effect: 'ask', delete: '**' }] };
const REWRITE = 'for name in src/*; do echo new >$name; done';
const sources = (amount) =>
  Object.fromEntries(Array.from({ length: amount }, (_, index) => [`src/${index}`, 'old\n']));

/** A governed workspace whose daemon has `at-rename.cjs` inside. */
async function useProject(
  files,
  policy = policyFor('allow'),
  { level = 'staged', prepare = (_) => {} } = {},
) {
  const world = useWorld(files);
  world.env.AIRLOCK_LEVEL = level;
  prepare(world);
  await govern(world, policy);
  const preload = join(projectRoot, 'test/support/faults/at-rename.cjs');
  const daemon = world.start(process.execPath, ['-r', preload, join(projectRoot, 'dist/daemon.js')], {
    cwd: world.base,
  });
  const probe = await vi.waitUntil(() => DaemonClient.connectIfRunning(world.airlockHome).catch(() => null), {
    timeout: 60_000,
  });
  probe.close();
  const reviewer = await useReviewer(world);
  const sh = (script) => world.airlock(['run', '--', 'bash', '-c', script]);
  const fault = join(world.airlockHome, 'fault');
  return {
    world,
    reviewer,
    sh,
    fault,
    contents: () => new Set(readdirSync(world.path('src')).map((name) => world.read(`src/${name}`))),
    /** Lets the daemon die during `act`, and starts the next. */
    async dying(when, act) {
      writeFileSync(fault, `die ${when}`);
      const result = await act();
      expect((await daemon.done).signal).toBe('SIGKILL');
      (await world.connect()).close();
      return result;
    },
    async command() {
      return (await world.airlockJson(['trace'])).findLast(({ action }) => action === 'run');
    },
    /** Runs a command, and lets the user act once it has done its work but before it ends. */
    async shWhile(script, act) {
      const args = [airlockBin, 'run', '--', 'sh', '-c', `${script}; echo done; read line`];
      const running = world.start(process.execPath, args, { input: null });
      await expect.poll(() => running.output.stdout).toContain('done');
      act();
      running.child.stdin.end('\n');
      return running.done;
    },
  };
}

const outcomesOf = ({ accesses }) => new Set(accesses.map(({ outcome }) => outcome));

describe('a landing', () => {
  requires(needs.bubblewrap());

  test("leaves other sessions' hooks answered between its first and its last rename", async () => {
    const { world, sh, fault, contents } = await useProject({ ...sources(1000), other: '' });
    writeFileSync(fault, 'dawdle');
    const ran = sh(REWRITE);
    await expect.poll(() => world.exists(`${fault}.reached`), { timeout: 60_000 }).toBe(true);

    expect((await callTool(world, 'Read', { file_path: world.path('other') })).decision).toBe('allow');
    expect((await callWrite(world, 'other', 'text')).decision).toBe('allow');
    expect(readdirSync(world.path('src')).some((name) => name.endsWith('.new'))).toBe(true);
    const next = sh('cat src/* | sort -u; ls -A src | wc -l');
    rmSync(fault);

    expect(await ran).toMatchObject({ status: 0, stderr: '' });
    expect((await next).stdout).toBe('new\n1000\n');
    expect(contents()).toEqual(new Set(['new\n']));
  });

  test.for([
    ['midway', 'allow', 'failed', 'old\n'],
    ['midway', 'ask', 'failed', 'old\n'],
    ['after', 'allow', 'executed', 'new\n'],
  ])('is traced truly where the daemon dies %s, under %s', async ([when, effect, outcome, content]) => {
    const { sh, reviewer, dying, command, contents } = await useProject(sources(4), policyFor(effect));
    const ran = await dying(when, async () => {
      const running = sh(REWRITE);
      if (effect === 'ask') await reviewer.approve(await reviewer.next()).catch(() => {});
      return running;
    });
    expect(ran.stderr).toContain('its changes may have landed');
    expect(contents()).toEqual(new Set([content]));
    const traced = await command();
    expect([traced.outcome, outcomesOf(traced)]).toEqual([outcome, new Set([outcome])]);
  });

  test('is not traced as undone where the daemon dies in the undo', async () => {
    const { world, sh, dying, command, contents } = await useProject(sources(4));
    await sh(REWRITE);
    await dying('midway', () => world.airlock(['undo']));
    expect(contents()).toEqual(new Set(['new\n']));
    expect((await command()).undone).toBeFalsy();
  });

  test('of more than the store keeps gets its review, and lands', async () => {
    const { world, sh, reviewer } = await useProject({ 'data/large': '', 'data/small': 'x' }, ASK_DELETES);
    truncateSync(world.path('data/large'), 2 ** 31 + 1);
    const ran = sh('rm -r data');
    const review = await Promise.race([reviewer.next(), ran]);
    expect(review).toMatchObject({ files: [{ path: 'data/large' }, { path: 'data/small' }] });
    await reviewer.approve(review);
    expect([(await ran).status, world.exists('data')]).toEqual([0, false]);
  });
});

describe('a workspace that goes', () => {
  requires(needs.bubblewrap());
  const move = (world) => renameSync(world.workspace, `${world.workspace}.moved`);
  const remove = (world) => rmSync(world.workspace, { recursive: true });
  const gone = { status: 77, stderr: expect.stringContaining('was moved or deleted') };

  test.for([
    ['moved', 'staged', move],
    ['deleted', 'staged', remove],
    ['moved', 'confined', move],
  ])('is not made again once %s during a command at %s', async ([, level, act]) => {
    const { world, shWhile } = await useProject({ a: '1' }, undefined, { level });
    expect(await shWhile('mkdir out; echo 2 >out/b', () => act(world))).toMatchObject(gone);
    expect(world.exists('.')).toBe(false);
  });

  test('is not mistaken for another folder in its place', async () => {
    const { world, shWhile } = await useProject({ a: '1' });
    const ran = await shWhile('echo 2 >b', () => {
      move(world);
      mkdirSync(world.workspace);
    });
    expect([ran, readdirSync(world.workspace)]).toMatchObject([gone, []]);
  });

  test('is not made again by approving a command or an edit', async () => {
    const { world, sh, reviewer } = await useProject({}, policyFor('ask'));
    const [ran, wrote] = [sh('echo 2 >b'), callWrite(world, 'out/c', '3')];
    await reviewer.next(2);
    const reviews = await reviewer.list();
    move(world);
    for (const review of reviews) await expect(reviewer.approve(review)).rejects.toThrow(/moved or deleted/);
    expect(await ran).toMatchObject(gone);
    expect(await wrote).toMatchObject({ decision: 'deny', told: gone.stderr });
    expect(world.exists('.')).toBe(false);
  });
});

describe('a path of over 4,096 bytes', () => {
  requires(needs.bubblewrap());
  const DESCEND = `for level in $(seq 25); do mkdir -p ${'d'.repeat(200)} && cd ${'d'.repeat(200)} || exit; done`;

  async function useDeepProject(level) {
    const project = await useProject(
      {},
      { extends: 'airlock:recommended', ...policyFor('allow') },
      { level },
    );
    // Node cannot remove such a tree.
    onTestFinished(() => void execFileSync('sh', ['-c', 'rm -rf ddd*'], { cwd: project.world.workspace }));
    return project;
  }

  test.for(['staged', 'confined'])('stops no command at %s, and lays no secret open', async (level) => {
    const { world, sh } = await useDeepProject(level);
    execFileSync('bash', ['-c', `${DESCEND}; echo decoy >.env`], { cwd: world.workspace });
    const ran = await sh('echo 1 >a');
    expect(ran.status, ran.stderr).toBe(0);
    expect(world.read('a')).toBe('1\n');
    expect((await sh(`find . -name .env -execdir cat {} +`)).stdout).toBe('');
  });

  test('that a command makes is refused with the fix, and the rest lands', async () => {
    const { world, sh } = await useDeepProject('staged');
    const ran = await sh(`echo 1 >a; ${DESCEND}; echo 2 >b`);
    expect(ran).toMatchObject({ status: 77, stderr: expect.stringContaining('Use shorter paths') });
    expect(world.read('a')).toBe('1\n');
    expect((await sh('rm -r ddd*')).status).toBe(0);
  });
});

describe('state on a small disk', () => {
  requires(needs.bubblewrap(), needs.root(), needs.offline());

  test('refuses to delete what it has no room to keep, names the disk, and leaves no litter', async () => {
    const prepare = ({ airlockHome }) => {
      execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=32m', 'tmpfs', airlockHome]);
    };
    const files = { large: Buffer.alloc(2 ** 26, 1), small: 'x' };
    const { world, sh } = await useProject(files, undefined, { prepare });
    onTestFinished(async () => {
      await world.stopDaemon();
      execFileSync('umount', ['-l', world.airlockHome]);
    });
    const ran = await sh('rm large');
    expect(ran).toMatchObject({ status: 77, stderr: expect.stringMatching(/disk is full.* at \S*state/) });
    expect((await sh('rm small')).status).toBe(0);
    expect(readdirSync(world.workspace).sort()).toEqual(['.airlock', '.git', 'large']);
  });
});
