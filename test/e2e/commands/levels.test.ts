import { readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess();

const POLICY = `version: 1
extends: airlock:recommended
rules:
  - { name: frozen, effect: deny, write: '**/*.lock' }
  - { name: notes, effect: allow, write: notes }
  - { name: deploy, effect: ask, run: printenv, host: true }
`;
const REFUSED = 77;

describe.each([
  ['checked', false],
  ['confined', needs.bubblewrap()],
])('at level %s', (level, unmet) => {
  requires(unmet);

  async function setUp(files = {}, policy = POLICY) {
    const world = useWorld({ 'a.txt': 'old\n', 'b.txt': 'old\n', ...files });
    world.write({ [join(world.airlockHome, 'policy.yaml')]: policy });
    world.env.AIRLOCK_LEVEL = level;
    const watcher = world.start(process.execPath, [airlockBin, 'review', 'watch', '--json']);
    const until = (found) => vi.waitUntil(found, { timeout: 20_000, interval: 20 });
    await until(() => watcher.output.stderr.includes('Attached'));

    let seen = 0;
    async function next() {
      const index = seen++;
      return JSON.parse(await until(() => watcher.output.stdout.split('\n').slice(0, -1)[index]));
    }
    async function answer(...args) {
      expect(await world.airlock(['review', ...args])).toMatchObject({ status: 0, stderr: '' });
    }
    const run = (script, options?) => world.airlock(['run', '--', 'bash', '-c', script], options);
    /** Starts a command that may write, which at `checked` is itself reviewed first. */
    async function begin(script) {
      const done = run(script);
      if (level === 'checked') {
        const review = await next();
        expect(review).toMatchObject({ action: 'run', files: [] });
        await answer('approve', review.id);
      }
      return { done };
    }
    return {
      ...world,
      run,
      begin,
      next,
      answer,
      kept: () => world.airlockJson(['review', 'list', '--kept']),
    };
  }

  it("does not take another call's write for the command's, and lets a person restore their own", async () => {
    const world = await setUp();
    const { done } = await world.begin(
      'mkdir notes; touch notes/ready; until [ -e notes/go ]; do sleep 0.05; done',
    );
    await expect.poll(() => world.exists('notes/ready')).toBe(true);
    const other = await world.begin('echo other > a.txt');
    await world.answer('approve', (await world.next()).id);
    await other.done;
    world.write({ 'mine.lock': 'mine', 'notes/go': '' });

    expect((await done).stderr).toMatch(/^Airlock: mine.lock was put back/m);
    await world.answer('approve', (await world.kept())[0].id);
    expect([world.read('a.txt'), world.read('mine.lock')]).toEqual(['other\n', 'mine']);
  });

  it('finds writes, keeps them when approved, and undoes them', async () => {
    const world = await setUp();
    const { done } = await world.begin('sed -i s/old/new/ a.txt; rm b.txt; echo c >c.txt; echo out; exit 3');
    const review = await world.next();
    expect(review.files).toMatchObject([
      { path: 'a.txt', kind: 'modify' },
      { path: 'b.txt', kind: 'delete' },
      { path: 'c.txt', kind: 'create' },
    ]);
    expect((await world.airlock(['review', 'show', review.id])).stdout).toContain('on disk already');
    await world.answer('approve', review.id);
    expect(await done).toMatchObject({ status: 3, stdout: 'out\n' });
    const state = () => [world.read('a.txt'), world.exists('b.txt'), world.exists('c.txt')];
    expect(state()).toEqual(['new\n', false, true]);

    expect((await world.airlock(['undo'])).status).toBe(0);
    expect(state()).toEqual(['old\n', true, false]);
  });

  it('puts back all that is denied, and keeps a copy that can be approved later', async () => {
    const world = await setUp({ 'dir/deep/x.bin': Buffer.from([0, 255]), link: { link: 'a.txt' } });
    const { done } = await world.begin('echo new >a.txt; chmod +x b.txt; mv dir moved; ln -sf b.txt link');
    await world.answer('deny', (await world.next()).id, '--reason', 'not today');
    expect(await done).toMatchObject({
      status: REFUSED,
      stderr: expect.stringMatching(/put back.*not today/),
    });
    const state = () => [
      world.read('a.txt'),
      statSync(world.path('b.txt')).mode & 0o100,
      world.exists('dir/deep/x.bin'),
      world.exists('moved'),
      readlinkSync(world.path('link')),
    ];
    expect(state()).toEqual(['old\n', 0, true, false, 'a.txt']);

    await world.answer('approve', (await world.kept())[0].id);
    expect(state()).toEqual(['new\n', 0o100, false, true, 'b.txt']);
  });

  it("puts back a skipped file, and lands the reviewer's content for another", async () => {
    const world = await setUp({ '~/mine': 'mine\n' });
    const { done } = await world.begin('echo new | tee a.txt b.txt');
    await world.answer(
      'approve',
      (await world.next()).id,
      '--skip',
      'b.txt',
      '--replace',
      `a.txt=${world.path('~/mine')}`,
    );
    expect(await done).toMatchObject({
      status: REFUSED,
      stderr: expect.stringContaining('b.txt was put back'),
    });
    expect([world.read('a.txt'), world.read('b.txt')]).toEqual(['mine\n', 'old\n']);
    expect(await world.kept()).toMatchObject([{ files: [{ path: 'b.txt' }] }]);

    expect((await world.airlock(['undo'])).status).toBe(0);
    expect(world.read('a.txt')).toBe('old\n');
  });

  it('leaves a file that the user edited during the review', async () => {
    const world = await setUp();
    const { done } = await world.begin('echo new | tee a.txt b.txt');
    const review = await world.next();
    world.write({ 'a.txt': 'mine\n' });
    await world.answer('deny', review.id);
    expect((await done).stderr).toMatch(/: b\.txt was put back[^]*a\.txt was edited since/);
    expect([world.read('a.txt'), world.read('b.txt')]).toEqual(['mine\n', 'old\n']);
  });

  it('puts back its own lines of a file whose other lines the user saved during the review', async () => {
    const world = await setUp({ 'list.txt': '1\n2\n3\n4\n5\n' });
    const { done } = await world.begin('sed -i 1s/1/agent/ list.txt');
    const review = await world.next();
    world.write({ 'list.txt': 'agent\n2\n3\n4\n5\nmine\n' });
    await world.answer('deny', review.id);
    expect((await done).stderr).not.toContain('edited since');
    expect(world.read('list.txt')).toBe('1\n2\n3\n4\n5\nmine\n');
  });

  it('leaves no write to a denied path, though the text does not show it', async () => {
    const script = 'echo new >old.lock; echo new >new.lock; mkdir notes; echo n >notes/n';
    const world = await setUp({ 'old.lock': 'old\n', 'make.sh': script });
    const { done } = await world.begin('sh make.sh');
    expect(await done).toMatchObject({
      status: REFUSED,
      stderr: expect.stringMatching(/new\.lock.*put back.*frozen/),
    });
    expect([world.read('old.lock'), world.exists('new.lock'), world.read('notes/n')]).toEqual([
      'old\n',
      false,
      'n\n',
    ]);
  });

  it('lets git commit', async () => {
    const world = await setUp();
    const { done } = await world.begin('git add -A && git commit -qm first');
    expect((await done).status).toBe(0);
    expect([world.git('log', '--format=%s'), world.git('fsck')]).toEqual(['first\n', '']);
  });

  it('is named by doctor, and denies commands where the policy requires more', async () => {
    const world = await setUp({}, `${POLICY}sandbox: { require: staged }\n`);
    expect((await world.airlock(['doctor'])).stdout).toContain(`holds the level at ${level}`);
    expect(await world.run('mkdir notes')).toMatchObject({
      status: REFUSED,
      stderr: expect.stringContaining('staged'),
    });
    expect(world.exists('notes')).toBe(false);
  });

  it("says that a host command runs unconfined, and gives it the caller's variables", async () => {
    const world = await setUp();
    const env = { DECOY: 'decoy' };
    expect((await world.run('echo "[$DECOY]"', { env })).stdout).toBe('[]\n');
    const done = world.airlock(['run', '--', 'printenv', 'DECOY'], { env });
    const { id } = await world.next();
    expect((await world.airlock(['review', 'show', id])).stdout).toContain('unconfined');
    await world.answer('approve', id);
    expect(await done).toMatchObject({ status: 0, stdout: 'decoy\n' });
  });
});
