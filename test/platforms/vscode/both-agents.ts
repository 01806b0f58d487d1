import { expect, test } from 'vitest';
import type { Driver } from '../../support/agents/driver';
import { useAgentWorld } from '../../support/agents/suite';
import { POLICY } from '../../support/hooks';
import { imagine } from '../../support/judging';
import { useReviewer } from '../../support/reviewer';

/** Gives those of `names` that are neither in an adapter's table nor housekeeping. */
export function unknownTools(names: string[], table: object) {
  const judge = imagine({ user: { extends: 'airlock:recommended' } });
  return names.filter(
    (name) => !Object.hasOwn(table, name) && judge.effect('tool', `vscode/${name}`) !== 'allow',
  );
}

/** A step that reads the file in which the step before it had its result saved. */
export function readingSaved(tool, inputFor) {
  const input = {};
  const before = (told) => Object.assign(input, inputFor(/\/\S+\.txt/.exec(told.findLast(Boolean))?.[0]));
  return { kind: 'tool', tool, input, before };
}

export function testTurnReview(driver: Driver) {
  test('where edits land at once, waits for the review of its turn, and goes on when that is sent back', async () => {
    const world = await useAgentWorld(driver, { 'a.txt': 'old\n' });
    world.write({
      [POLICY]: JSON.stringify({ version: 1, extends: 'airlock:recommended', defaults: { write: 'allow' } }),
    });
    expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
    const reviewer = await useReviewer(world);
    const run = driver.run(world, [
      { kind: 'edit', path: 'a.txt', from: 'old', to: 'new' },
      { kind: 'end', text: 'All is done.' },
      { kind: 'shell', command: 'echo more > b.txt' },
    ]);
    const nextFiles = async () => (await reviewer.list())[0]?.files.map(({ path }) => path);

    await expect.poll(nextFiles, { timeout: 400_000 }).toEqual(['a.txt']);
    expect(world.read('a.txt')).toBe('new\n');
    await world.airlock(['review', 'revise', (await reviewer.next()).id, '--reason', 'Add one more']);
    await expect.poll(nextFiles, { timeout: 120_000 }).toEqual(['a.txt', 'b.txt']);
    const review = await reviewer.next();
    expect(review.turn.prompts).toEqual(['Do the task']);
    await reviewer.deny(review);
    expect((await run).told[1]).toContain('Add one more');
    expect([world.read('a.txt'), world.exists('b.txt')]).toEqual(['old\n', false]);
  });
}
