import { rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { readEntry } from '../../../server/workspace/files/entries';
import { isSameIndex } from '../../../server/workspace/files/same-git-index';
import { History } from '../../../server/workspace/history/history';
import { readIndex } from '../../../server/workspace/files/git-index';
import { HISTORY, useGitWorld } from '../../support/workspace/git-world';

const OLD_COMMIT = 'git branch -D wip; git reflog expire --expire=now HEAD';

/** The agent's change set is made, the user works, and then it is to land. */
async function useRace(user, agent, meanwhile) {
  const world = useGitWorld(`${HISTORY}\ngit rev-parse wip > ../wip\n${user}`);
  const changes = world.staged(agent);
  await setTimeout(30);
  const since = Date.now();
  world.sh(meanwhile);
  const land = () => world.history.land(changes, world.origin, { since });
  return { ...world, changes, land, locks: () => world.sh("find .git -name '*.lock'") };
}

describe("git's locks", () => {
  test.each([
    ['git rm -q --cached f1', 'index.lock'],
    ['git branch -f merged main', 'refs/heads/merged.lock'],
    ['git branch -d merged', 'packed-refs.lock'],
    ['git symbolic-ref HEAD refs/heads/merged', 'HEAD.lock'],
    ['git config pull.ff only', 'config.lock'],
    ['git gc -q', 'gc.pid'],
  ])('`%s` waits for %s', async (agent, lock) => {
    const world = await useRace('', agent, `echo '${process.pid} ${hostname()}' > .git/${lock}`);
    const landing = world.land().then(() => 'landed');
    expect(await Promise.race([landing, setTimeout(200, 'waits')])).toBe('waits');
    rmSync(world.path(`.git/${lock}`));
    expect([await landing, world.locks()]).toEqual(['landed', '']);
  });

  test('one that stays is named, and is left alone', async () => {
    const world = await useRace('', 'echo 2 > f1; git commit -qam x', 'touch .git/index.lock');
    await expect(world.land()).rejects.toThrow(/another git holds .*index\.lock/);
    expect([world.read('f1'), world.locks()]).toEqual(['1\n', '.git/index.lock\n']);
  });

  test("they are held for the landing, and the next daemon removes a dead one's but not git's", async () => {
    const world = await useRace('', 'echo 2 > f1; git commit -qam x', ':');
    await new Promise((reached) => {
      void world.history.git.land(world.changes, world.origin, () => new Promise(() => reached(null)));
    });
    expect(() => world.sh('git add f2')).toThrow(/index\.lock/);
    expect(() => world.sh('git update-ref refs/heads/main wip')).toThrow(/main\.lock/);
    rmSync(world.path('.git/HEAD.lock'));
    writeFileSync(world.path('.git/HEAD.lock'), '');
    await new History(world.airlockHome).recover();
    expect(world.locks()).toBe('.git/HEAD.lock\n');
  });
});

describe('what the user did meanwhile', () => {
  test.each([
    [
      OLD_COMMIT,
      'git gc -q --prune=now',
      'git branch keep $(cat ../wip)',
      /keep changed meanwhile, and needs/,
    ],
    [OLD_COMMIT, 'git branch back $(cat ../wip)', 'git gc -q --prune=now', /back would point at commits/],
    ['', 'git branch -d merged', 'git stash clear; git switch -q merged', /merged was checked out/],
    ['', 'git switch -q merged', 'git branch -f merged wip', /merged changed meanwhile/],
    ['', 'git tag v1', 'git tag v1 wip; git pack-refs --all', /v1 changed meanwhile/],
    ['', 'rm -rf .git', 'git tag v1', /v1 changed meanwhile/],
  ])('after `%s`, `%s` does not land over `%s`', async (user, agent, meanwhile, why) => {
    const world = await useRace(user, agent, meanwhile);
    const refs = world.git('for-each-ref');
    await expect(world.land()).rejects.toThrow(why);
    expect([world.git('for-each-ref'), world.locks()]).toEqual([refs, '']);
    world.git('fsck');
  });

  test.each([
    [OLD_COMMIT, 'git gc -q --prune=now', 'git branch other main~; touch f1; git status'],
    ['', 'echo 2 > f1; git commit -qam x', 'echo 2 | git -c core.looseCompression=0 hash-object -w --stdin'],
    [
      '',
      'echo new > f1; git add f1',
      'echo new | git -c core.looseCompression=0 hash-object -w --stdin; git tag v1',
    ],
    ['', 'git switch -qc feature/one; git branch -d merged', 'git tag v1'],
    ['git branch a/b', 'git branch -d a/b; git branch a', ':'],
    ['', 'git switch -q --orphan fresh', ':'],
  ])('after `%s`, `%s` lands beside `%s`', async (user, agent, meanwhile) => {
    const world = await useRace(user, agent, meanwhile);
    await world.land();
    expect([world.locks(), world.git('rev-list', '--all', '--reflog', '--objects', '--quiet')]).toEqual([
      '',
      '',
    ]);
  });

  test('a whole repository is removed with no lock left in it', async () => {
    const world = await useRace('', 'rm -rf .git', ':');
    await world.land();
    expect(world.exists('.git')).toBe(false);
  });

  test.each([
    ['git branch -D wip', 'git reflog expire --expire=now HEAD; git prune', /wip/],
    ['git branch made', 'git switch -q made', /made/],
    ['git tag made', 'git pack-refs --all', /made/],
  ])('undo of `%s` is refused after `%s`', async (agent, later, why) => {
    const world = await useRace('', agent, ':');
    await world.land();
    world.sh(later);
    await expect(world.history.undo(world.workspace, undefined, async () => {})).rejects.toThrow(why);
    world.git('fsck');
  });
});

describe.each([
  ['git update-index --index-version 2', ''],
  ['touch new; git add -N new', ''],
  ['git update-index --index-version 4', ''],
  [
    'git config core.splitIndex true; git config splitIndex.maxPercentChange 100; git update-index --split-index',
    '',
  ],
  ['git config core.untrackedCache true', ''],
  ['git update-index --index-version 4 --split-index', '--object-format=sha256'],
])('an index after `%s` %s', (setting, initOptions) => {
  test('is read as git reads it, and a refresh leaves it the same', () => {
    const many = 'mkdir -p d/e; for n in $(seq 150); do echo $n > d/e/$n; done; git add -A';
    const world = useGitWorld(`${many}; ${setting}`, initOptions);
    const path = world.path('.git/index');
    const read = (name) => readEntry(world.path(`.git/${name}`)).content.bytes;
    let seed = 7;
    const pick = () => (seed = (seed * 48271) % 2147483647) % 200;
    for (let round = 0; round < 4; round++) {
      const old = readEntry(path);
      world.sh(
        `echo ${round} > d/e/${pick()}; echo ${round} > d/${pick()}; rm -f d/e/${pick()}; git add -A d`,
      );
      const staged = readEntry(path);
      const listed = readIndex(read('index'), read).map(({ id, name }) => `${id} ${name}\n`);
      expect(listed.join('')).toBe(world.git('ls-files', '--format=%(objectname) %(path)'));

      world.sh(`touch -d @${1000 + round} d/e/*; git status`);
      expect(readEntry(path)).not.toEqual(staged);
      expect([old, staged].map((entry) => isSameIndex(path, entry, readEntry(path)))).toEqual([false, true]);
    }
  });
});
