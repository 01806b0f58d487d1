import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isOnDisk, entryOnDisk } from '../../../server/workspace/files/on-disk';
import { fileEntry } from '../../../server/workspace/files/entries';
import { History } from '../../../server/workspace/history/history';
import { Landings } from '../../../server/workspace/history/landings';
import { readTree, useTrees } from '../../support/workspace/trees';

/** Lands with `act` done when all is ready, just before the first rename. */
function landDespite(act, { state, origin }, changes) {
  mkdirSync(state, { recursive: true });
  const guard = async () => {
    await act();
    return undefined;
  };
  return new Landings(join(state, 'landed'), state, [guard]).apply(changes, origin(), {});
}

test('landings that are asked for at once end as they would one after another', async () => {
  const write = fc.uniqueArray(fc.constantFrom('a', 'b', 'c', 'd'), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(fc.array(write, { minLength: 2, maxLength: 6 }), async (writes) => {
      const { root, state, origin } = useTrees();
      const history = new History(state);
      const expected = {};
      const entry = (text) => (text ? fileEntry(Buffer.from(text), 0o644) : null);
      const landings = writes.map((names, turn) => {
        const changes = names.map((name) => ({
          path: join(root, name),
          before: entry(expected[name]),
          after: entry((expected[name] = `turn ${turn}`)),
        }));
        return history.land(changes, origin());
      });
      await Promise.all(landings);
      expect(readTree(root)).toEqual(expected);
    }),
    { seed: 1, numRuns: 8 },
  );
});

test('a folder is not deleted with what the user put in it while the landing got ready', async () => {
  const trees = useTrees({ out: { deep: { a: '1' } } });
  const save = async () => {
    // File times are coarser than the clock.
    await new Promise((resolve) => setTimeout(resolve, 30));
    writeFileSync(join(trees.root, 'out/deep/mine'), 'x');
  };
  await expect(landDespite(save, trees, trees.stage({}))).rejects.toThrow(/changed meanwhile/);
  expect(readTree(trees.root)).toEqual({ out: { deep: { a: '1', mine: 'x' } } });
});

test.runIf(process.platform === 'linux')(
  'a workspace that is moved under a landing keeps no litter',
  async () => {
    const trees = useTrees({ a: '1' });
    const move = () => renameSync(trees.root, `${trees.root}.moved`);
    await expect(landDespite(move, trees, trees.stage({ a: '2', b: '2' }))).rejects.toThrow(
      /moved or deleted/,
    );
    expect([existsSync(trees.root), readTree(`${trees.root}.moved`)]).toEqual([false, { a: '1' }]);
  },
);

test('old content that cannot be stored takes the landing back', async () => {
  const trees = useTrees({ a: '1', b: { c: '1' } });
  const blockStore = () => {
    const [old] = readdirSync(trees.state, { recursive: true }).filter((name) => name.endsWith('old'));
    mkdirSync(join(trees.state, old, '1/taken'), { recursive: true });
  };
  await expect(landDespite(blockStore, trees, trees.stage({ a: '2' }))).rejects.toThrow(/ENOTEMPTY|EEXIST/);
  expect(readTree(trees.root)).toEqual({ a: '1', b: { c: '1' } });
});

test('a change set that a call waits on is held whatever its size, and takes no room from kept ones', async () => {
  const { state, stage } = useTrees();
  const history = new History(state, { bytes: 1000, sets: 100, age: 60_000 });
  const large = stage({ large: 'x'.repeat(5000) });
  await expect(history.shelve(large, {})).rejects.toThrow(/no room/);
  await history.shelve(large, {}, true);
  await history.shelve(stage({ small: 'x' }), {});
  expect(history.listShelved()).toHaveLength(2);
});

test('a large file waits for its review in place, where a save to it is still noticed', async () => {
  const { root, state } = useTrees({ large: 'x'.repeat(2 ** 21) });
  const path = join(root, 'large');
  const history = new History(state, { bytes: 1000, sets: 100, age: 60_000 });
  const held = await history.shelve([{ path, before: entryOnDisk(path), after: null }], {});
  expect(readdirSync(held.slot)).toEqual(['record.json']);

  const { before } = held.changes[0];
  await new Promise((resolve) => setTimeout(resolve, 30));
  rmSync(path);
  writeFileSync(path, 'x'.repeat(2 ** 21));
  expect(isOnDisk(path, before)).toBe(true);
  writeFileSync(path, 'y'.repeat(2 ** 21));
  expect(isOnDisk(path, before)).toBe(false);
});
