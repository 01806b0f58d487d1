import { utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { useGovernedWorld } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

async function useRepository(policy?) {
  const world = await useGovernedWorld({ 'a.txt': '1\n', 'b.txt': '1\n', 'c.txt': 'same\n' }, policy);
  world.git('add', '-A');
  world.git('commit', '-m', 'first');
  const sh = (script) => world.airlock(['run', '--', 'sh', '-c', script]);
  return { world, sh, reviewer: await useReviewer(world) };
}

describe("git's own files", () => {
  requires(needs.bubblewrap());

  test('undo takes a commit back, but leaves the objects that a branch has come to need', async () => {
    const { world, sh } = await useRepository();
    await sh('git commit -q --allow-empty -m agent');
    world.git('branch', 'keep');
    expect((await world.airlock(['undo'])).status).toBe(0);
    expect(['main', 'keep'].map((branch) => world.git('log', '-1', '--format=%s', branch))).toEqual([
      'first\n',
      'agent\n',
    ]);
    world.git('fsck');
  });

  test("a refresh of the index, the command's or the user's, holds nothing back", async () => {
    const { world, sh, reviewer } = await useRepository();
    const edited = sh('sed -i s/1/2/ *.txt; touch -d 2001-01-01 c.txt; git diff >/dev/null');
    await reviewer.approve(await reviewer.next(), { skip: ['b.txt'] });
    await edited;

    const staged = sh('echo 3 > a.txt; git add a.txt');
    const review = await reviewer.next();
    utimesSync(world.path('c.txt'), 5000, 5000);
    world.git('status');
    await reviewer.approve(review);
    expect([(await staged).status, world.git('status', '--short')]).toEqual([0, 'M  a.txt\n']);
  });

  test('a commit with a denied file in it is refused and kept as one', async () => {
    const rules = [{ name: 'frozen', effect: 'deny', write: '**/*.lock' }];
    const { world, sh, reviewer } = await useRepository({ extends: 'airlock:recommended', rules });
    expect(
      await sh('for f in a.txt x.lock; do echo 2 > $f; done; git add -A; git commit -qm agent'),
    ).toMatchObject({
      status: 77,
      stderr: expect.stringContaining('rule frozen'),
    });
    const kept = await reviewer.list(true);
    expect(kept).toHaveLength(1);
    await expect(reviewer.approve(kept[0])).rejects.toThrow(/x\.lock/);
    expect(world.git('log', '--format=%s')).toBe('first\n');
  });
});
