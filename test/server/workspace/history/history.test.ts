import { mkdirSync, renameSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rankChanges } from '../../../../server/review/grouping';
import { History } from '../../../../server/workspace/history/history';
import { readTree, useTrees, writeTree } from '../../../support/workspace/trees';

const quietly = async () => {};
const leaf = fc.oneof(
  fc.constantFrom('', 'x', 'y\r\n'),
  fc.constant(['executable', 'x']),
  fc.constant(['link', '../a']),
);
const folderOf = (node) =>
  fc.dictionary(fc.constantFrom('a', 'b', 'c d'), node, { maxKeys: 3, noNullPrototype: true });
const tree = folderOf(fc.oneof(leaf, folderOf(fc.oneof(leaf, folderOf(leaf)))));

function setUp(files, cap?) {
  const trees = useTrees(files);
  const history = new History(trees.state, cap);
  return { ...trees, history, land: (wanted) => history.land(trees.stage(wanted), trees.origin()) };
}

test('any change set lands exactly, and undo gives the old tree back', async () => {
  await fc.assert(
    fc.asyncProperty(tree, tree, async (before, after) => {
      const { root, history, stage, origin } = setUp(before);
      const changes = stage(after);
      fc.pre(changes.length > 0);
      await history.land(changes, origin());
      expect(readTree(root)).toEqual(after);
      await history.undo(root, undefined, quietly);
      expect(readTree(root)).toEqual(before);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('a large landing is the same from memory as from the store, and is undone', async () => {
  const many = Object.fromEntries(Array.from({ length: 1001 }, (_, number) => [`file${number}`, '']));
  const before = { edited: 'old', deleted: 'old' };
  const { root, state, history, land } = setUp(before);
  await land({ edited: 'new', link: ['link', 'edited'], many });
  expect(history.landings.of(root)).toEqual(new History(state).landings.of(root));
  await history.undo(root, undefined, quietly);
  expect(readTree(root)).toEqual(before);
}, 120_000);

test('any change set can land rank by rank, with the same result', async () => {
  await fc.assert(
    fc.asyncProperty(tree, tree, fc.func(fc.nat(2)), async (before, after, rankOf) => {
      const { root, history, stage, origin } = setUp(before);
      const changes = stage(after);
      const ranks = rankChanges(changes, ({ path }) => rankOf(path.slice(root.length)));
      for (const rank of [0, 1, 2])
        await history.land(
          changes.filter((change) => ranks.get(change) === rank),
          origin(),
        );
      expect(readTree(root)).toEqual(after);
    }),
    { seed: 2, numRuns: 30 },
  );
});

test('half a rename never deletes the only copy', () => {
  const changes = setUp({ old: { a: 'text' } }).stage({ new: { a: 'text' } });
  const ranks = rankChanges(changes, ({ after }) => (after ? 1 : 0));
  expect([...ranks.values()]).toEqual([1, 1, 1, 1]);
});

test("nothing lands where one file has changed, and the user's text stays", async () => {
  const { root, history, stage, origin } = setUp({ a: '1', b: '1' });
  const changes = stage({ a: '2', b: '2', c: '2' });
  writeTree(root, { b: '3' });
  await expect(history.land(changes, origin())).rejects.toThrow(/b changed meanwhile/);
  expect(readTree(root)).toEqual({ a: '1', b: '3' });
});

test('a folder that is swapped for a link does not redirect the write', async () => {
  const { base, root, history, stage, origin } = setUp({ src: { in: {} } });
  const changes = stage({ src: { in: { a: 'x' } } });
  renameSync(join(root, 'src'), join(base, 'outside'));
  symlinkSync(join(base, 'outside'), join(root, 'src'));
  await expect(history.land(changes, origin())).rejects.toThrow(/replaced by a link/);
  expect(readTree(join(base, 'outside'))).toEqual({ in: {} });
});

test('deleting a folder spares what somebody has put in it since', async () => {
  const { root, history, stage, origin } = setUp({ out: { deep: { a: '' }, b: '' } });
  const changes = stage({});
  writeTree(root, { out: { deep: { mine: 'x' } } });
  await history.land(changes, origin());
  expect(readTree(root)).toEqual({ out: { deep: { mine: 'x' } } });
});

test("a staged file's time is kept, moved or copied, so that builds stay fresh", async () => {
  const { root, history, stage, origin } = setUp({});
  const [moved, copied] = stage({ a: 'x', b: 'x' });
  for (const { after } of [moved, copied]) utimesSync(after.content.path, 1000, 1000);
  await history.land([moved], origin());
  await history.land((await history.shelve([copied], {})).changes, origin());
  expect(['a', 'b'].map((name) => statSync(join(root, name)).mtimeMs)).toEqual([1e6, 1e6]);
});

test('a staged tree lands without what was left out of the change set', async () => {
  const { root, history, stage, origin } = setUp({});
  await history.land(
    stage({ new: { a: 'x', refused: 'x' } }).filter(({ path }) => !path.endsWith('refused')),
    origin(),
  );
  expect(readTree(root)).toEqual({ new: { a: 'x' } });
});

test('undo goes back call by call, and refuses to destroy a later edit', async () => {
  const { root, history, land } = setUp({ a: '1' });
  await land({ a: '2' });
  await land({ a: '3', b: '3' });
  await expect(history.undo(root, 'call-1', quietly)).rejects.toThrow(/^a changed after that call/);
  expect(await history.undo(root, undefined, quietly)).toEqual({ call: 'call-2', paths: ['a', 'b'] });
  await expect(history.undo(root, undefined, () => Promise.reject(new Error('no trace')))).rejects.toThrow(
    'no trace',
  );
  expect(readTree(root)).toEqual({ a: '2' });
  await history.undo(root, undefined, quietly);
  expect(readTree(root)).toEqual({ a: '1' });
  await expect(history.undo(root, undefined, quietly)).rejects.toThrow(/nothing to undo/);
});

test('large files are undone call by call too', async () => {
  const { root, history, land } = setUp({ a: '' });
  for (const digit of '12') await land({ a: digit.repeat(2 ** 21) });
  await history.undo(root, undefined, quietly);
  await history.undo(root, undefined, quietly);
  expect(readTree(root)).toEqual({ a: '' });
});

test('the store drops its oldest change sets past its cap', async () => {
  const { root, history, land } = setUp({}, { bytes: 100_000, sets: 2, age: 60_000 });
  for (const digit of '123456') await land({ a: digit.repeat(20_000) });
  expect(history.landings.of(root).map(({ call }) => call)).toEqual(['call-5', 'call-6']);
  await history.undo(root, undefined, quietly);
  expect(readTree(root).a[0]).toBe('5');
});

test('a held change set opens in a store that has been moved', async () => {
  const { base, root, state, history, stage, origin } = setUp({ a: '1' });
  await history.shelve(stage({ a: '2' }), { why: 'denied' });
  mkdirSync(join(base, 'moved'));
  renameSync(state, join(base, 'moved'));
  const later = new History(join(base, 'moved'));
  const [held] = later.listShelved();
  expect(held.note).toEqual({ why: 'denied' });
  await later.land(held.changes, origin());
  expect(readTree(root)).toEqual({ a: '2' });
});
