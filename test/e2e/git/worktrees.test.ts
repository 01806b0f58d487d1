import { describe, expect, test } from 'vitest';
import { approvingSession } from '../../support/governed';
import { needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

function useRepository(policy = {}) {
  const world = useWorld({ 'README.md': '# Shop\n', '.gitignore': 'dist\n.env\n', '../notes.txt': 'DECOY' });
  world.write({
    '../state/policy.yaml': JSON.stringify({ version: 1, extends: 'airlock:recommended', ...policy }),
  });
  world.git('add', '-A');
  world.git('commit', '-qm', 'Start');
  return world;
}

describe('a linked worktree beside the workspace', () => {
  requires(needs.bubblewrap());

  test('is real after one review, is governed as the workspace is, and can be removed', async () => {
    const world = useRepository();
    world.git('worktree', 'add', '-q', '../own');
    const { run, start, reviews } = await approvingSession(world);
    await run('git worktree add -q -b hours ../hours');
    expect(reviews).toMatchObject([
      { warnings: expect.arrayContaining([expect.stringContaining('a part of the workspace')]) },
    ]);

    world.write({ '../hours/.env': 'KEY=DECOY\n', '../own/notes.txt': 'DECOY' });
    await run('cd ../hours && mkdir dist && echo built > dist/a.js && git commit -q --allow-empty -m Hours');
    expect([reviews.length, world.read('../hours/dist/a.js')]).toEqual([1, 'built\n']);
    expect(await run('grep -rsl DECOY ../hours ../own ../notes.txt || git log -1 --format=%s hours')).toBe(
      'Hours\n',
    );
    expect((await world.airlock(['check', 'write', '../hours/README.md'])).stdout).toMatch(/^ask/);

    world.git('-C', '../hours', 'clean', '-qfdx');
    expect((await start('git worktree remove ../hours').done).stderr).toContain('is removed');
    expect([world.exists('../hours'), world.exists('.git/worktrees/hours')]).toEqual([false, false]);
    expect((await world.airlock(['check', 'write', '../hours/README.md'])).stdout).toMatch(/^deny/);
  });

  test('gets no file without a person, even where writes are allowed', async () => {
    const world = useRepository({ defaults: { write: 'allow' }, review: { timeout: '1s' } });
    for (const script of [
      'git worktree add ../hours',
      'false && git worktree add ../hours; echo x > ../hours/a',
    ]) {
      expect((await world.airlock(['run', '--', 'bash', '-c', script])).status).toBe(77);
      expect([world.exists('../hours'), world.git('branch', '--list', 'hours')]).toEqual([false, '']);
    }
  });
});
