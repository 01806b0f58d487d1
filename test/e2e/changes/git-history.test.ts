import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { HISTORY, shellIn } from '../../support/workspace/git-world';
import { callTool, callWrite, govern } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { airlockBin, useWorld } from '../../support/world';

const REFUSED = 77;
const POLICY = `version: 1
extends: airlock:recommended
rules:
  - { name: work, effect: allow, write: '**', except: [asked] }
  - { name: shell, effect: allow, run: '*' }
`;

async function useRepository(level = 'staged', user = '') {
  const world = useWorld();
  const sh = shellIn(world);
  sh(`${HISTORY}\n${user}`);
  world.write({ [join(world.airlockHome, 'policy.yaml')]: POLICY });
  world.env.AIRLOCK_LEVEL = level;
  const reviewer = await useReviewer(world);
  const run = (script, options?) => world.airlock(['run', '--', 'bash', '-c', script], options);
  /** Runs a command, and lets the user work after it has done its own and before it ends. */
  async function runBeside(script, meanwhile) {
    const words = [airlockBin, 'run', '--', 'bash', '-c', `${script}; echo ready; read -r _; true`];
    const running = world.start(process.execPath, words, { input: null });
    await vi.waitUntil(() => running.output.stdout.includes('ready'), { timeout: 60_000, interval: 10 });
    sh(meanwhile);
    running.child.stdin.end();
    return running.done;
  }
  return { world, sh, reviewer, run, runBeside };
}

describe.each([
  ['staged', needs.bubblewrap()],
  ['confined', needs.bubblewrap()],
  ['checked', false],
])('history at level %s', (level, unmet) => {
  requires(unmet);

  test('what destroys it asks and names it, though every write is allowed, and a denial keeps it', async () => {
    const { sh, reviewer, run } = await useRepository(
      level,
      'git commit -q --allow-empty -m dropped; git reset -q HEAD~',
    );
    const state = () =>
      sh('git fsck --no-dangling; git log --all --reflog --oneline; git for-each-ref; git stash list');
    const before = state();
    for (const [script, named] of [
      ['git branch -D wip', `commit ${sh('git rev-parse --short=7 wip').trim()} "wip 2" (wip)`],
      ['git stash clear', '"On main: idea" (stash@{0})'],
      ['rm -rf .git/objects/*', '"main 3"'],
      ['git reflog expire --expire=now HEAD main && git gc -q --prune=now', '"dropped" (the reflog of'],
    ]) {
      const done = run(script);
      const review = await reviewer.next();
      expect([review.reason, ...review.warnings].join('\n')).toContain(named);
      expect(review).toMatchObject({ rule: 'built-in:git-history', remember: [] });
      await reviewer.deny(review);
      expect([(await done).status, state()]).toEqual([REFUSED, before]);
    }

    const done = run('git branch -D wip');
    await reviewer.approve(await reviewer.next());
    expect([(await done).status, sh('git branch --list wip')]).toEqual([0, '']);
  });

  test('ordinary work does not ask', async () => {
    const { sh, run } = await useRepository(level);
    for (const script of [
      'git stash pop -q && git commit -qam idea && git switch -q wip && git commit -q --amend -m other && git rebase -q main',
      'git branch -d merged && git gc -q',
    ])
      expect(await run(script)).toMatchObject({ status: 0, stderr: '' });
    sh('git fsck');
  });
});

describe('a staged command and other users of git', () => {
  requires(needs.bubblewrap());

  test.each([
    '',
    'git config core.splitIndex true; git config core.untrackedCache true; git update-index --index-version 4',
  ])("the user's `git status` is no conflict, but what they stage is: %s", async (setting) => {
    const { sh, runBeside } = await useRepository('staged', setting);
    const commit = (text) => `echo ${text} > f1; git commit -qam ${text}`;
    expect(await runBeside(commit('first'), 'touch -d @5000 f2; git status')).toMatchObject({
      status: 0,
      stderr: '',
    });
    expect((await runBeside(commit('second'), 'echo mine > f2; git add f2')).status).toBe(REFUSED);
    expect(sh('git log -1 --format=%s; git status --short')).toBe('first\nM  f2\n');
  });

  test('nor is it in a submodule', async () => {
    const submodule =
      'git clone -q . ../up; git -c protocol.file.allow=always submodule -q add ../up lib/sub';
    const { runBeside } = await useRepository('staged', submodule);
    const done = runBeside(
      'cd lib/sub; echo x > f1; git commit -qam x',
      'cd lib/sub; touch -d @5000 f2; git status',
    );
    expect(await done).toMatchObject({ status: 0, stderr: '' });
  });

  test('its `git gc` does not land once the user has put a branch on an old commit', async () => {
    const user = 'git rev-parse wip > ../wip; git branch -D wip; git reflog expire --expire=now HEAD';
    const { sh, runBeside } = await useRepository('staged', user);
    expect(await runBeside('git gc -q --prune=now', 'git branch keep $(cat ../wip)')).toMatchObject({
      status: REFUSED,
      stderr: expect.stringContaining('refs/heads/keep'),
    });
    expect(sh('git fsck; git log -1 --format=%s keep')).toBe('wip 2\n');
  });

  test("the user's lock holds it back, and is removed only by a person's leave", async () => {
    const { world, sh, reviewer, run, runBeside } = await useRepository();
    expect(await runBeside('echo 2 > f1; git add f1', 'touch .git/index.lock')).toMatchObject({
      status: REFUSED,
      stderr: expect.stringContaining('index.lock'),
    });
    const forced = run('rm .git/index.lock; echo 3 > f1; git add f1');
    const review = await reviewer.next();
    expect(review.reason).toContain('the lock index.lock');
    await reviewer.approve(review);
    expect([(await forced).status, sh('git status --short'), world.exists('.git/index.lock')]).toEqual([
      0,
      'M  f1\n',
      false,
    ]);
  });

  test('an approval does not cover what has become a loss while the review waited', async () => {
    const { sh, reviewer, run } = await useRepository('staged', 'git branch twin wip');
    const done = run('git branch -D wip; touch asked');
    const review = await reviewer.next();
    sh('git branch -D twin');
    await expect(reviewer.approve(review)).rejects.toThrow(/wip 2/);
    expect((await done).status).toBe(REFUSED);
    const [kept] = await reviewer.list(true);
    await expect(reviewer.approve(kept)).rejects.toThrow(/wip 2/);
    expect(sh('git branch --list wip')).toBe('  wip\n');
  });

  test('agents that commit their own files at once all land', async () => {
    const { sh, run } = await useRepository();
    const names = ['one', 'two', 'three'];
    const results = await Promise.all(
      names.map((name) => run(`echo 1 > ${name}; git add ${name} && git commit -qm ${name}`)),
    );
    expect(results.map(({ status }) => status)).toEqual([0, 0, 0]);
    expect(sh('git log -3 --format=%s | sort; git status --short')).toBe('one\nthree\ntwo\n');
  });

  test("an agent's file tool asks too, at lunch as well, and its own branch is its to delete", async () => {
    const { world, sh, reviewer } = await useRepository();
    await govern(world);
    expect((await world.airlock(['grant', 'lunch', '--for', '1h'])).status).toBe(0);
    const written = callWrite(world, '.git/refs/heads/wip', sh('git rev-parse main'));
    const review = await reviewer.next();
    expect(review.reason).toContain('"wip 2" (wip)');
    await reviewer.deny(review);
    expect((await written).decision).toBe('deny');

    for (const command of [
      'git switch -qc own && git commit -q --allow-empty -m own && git switch -q main',
      'git branch -D own',
    ]) {
      const { input } = await callTool(world, 'Bash', { command });
      expect(await world.start('bash', ['-c', input.command]).done).toMatchObject({ status: 0 });
    }
  });
});
