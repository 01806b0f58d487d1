import { join } from 'node:path';
import { expect, test } from 'vitest';
import { History } from '../../../../server/workspace/history/history';
import { markLines } from '../../../../server/workspace/blame/line-marks';
import { NetChanges } from '../../../../server/workspace/net-changes/net-changes';
import { readTree, useTrees, writeTree } from '../../../support/workspace/trees';

const quietly = async () => {};
const lines = (text) => text.replaceAll(/./g, '$&\r\n');

function setUp(files) {
  const { root, state, stage, origin } = useTrees(files);
  const history = new History(state);
  const net = new NetChanges(history, root);
  return {
    root,
    history,
    net,
    land: (wanted, session?) => history.land(stage(wanted), origin(session)),
    listed: async () =>
      (await net.list()).map(
        ({ session, files }) => `${session}: ${files.map(({ kind, path }) => `${kind} ${path}`).join(', ')}`,
      ),
    hunkAt: async (line) => ({
      session: 'one',
      path: 'a',
      line,
      hash: (await net.diff('one', 'a')).after.hash,
    }),
  };
}

test("lists each session's net changes, until they are kept", async () => {
  const { net, land, listed } = setUp({ a: '1', b: '1' });
  await land({ a: '2', b: '2', c: '2' });
  await land({ b: '1', c: '3' });
  await land({ b: '1', c: '3', d: '' }, 'two');
  expect((await listed()).sort((a, b) => a.localeCompare(b))).toEqual([
    'one: delete a, create c',
    'two: create d',
  ]);
  net.accept('one', ['a', 'c']);
  await land({ b: '1', c: '4', d: '' });
  expect(await net.diff('one', 'c')).toMatchObject({ before: { text: '3' }, after: { text: '4' } });
});

test("a revert keeps the user's edits, between the agent's and after them, and can be undone", async () => {
  const { root, net, history, land } = setUp({ a: lines('abcdefg') });
  await land({ a: lines('Abcdefg') });
  writeTree(root, { a: lines('Ab1defg') });
  await land({ a: lines('Ab1dEfg') });
  writeTree(root, { a: lines('Ab1dEf2') });
  await net.revert('one', ['a'], quietly);
  expect(readTree(root).a).toBe(lines('ab1def2'));
  await history.undo(root, undefined, quietly);
  expect(readTree(root).a).toBe(lines('Ab1dEf2'));
});

test.each([
  ['the same line', { a: 'old' }],
  ['a file that the agent created', {}],
])('a revert refuses to destroy an edit to %s', async (_, before) => {
  const { root, net, land } = setUp(before);
  await land({ a: 'agent' });
  writeTree(root, { a: 'mine' });
  await expect(net.revert('one', ['a'], quietly)).rejects.toThrow(/later edits/);
  expect(readTree(root).a).toBe('mine');
});

test('hunks are kept and reverted one by one', async () => {
  const { root, net, land, listed, hunkAt } = setUp({ a: lines('abcde') });
  await land({ a: lines('AbCdE') });
  const outdated = await hunkAt(4);
  await net.acceptHunk(await hunkAt(0));
  await net.revertHunk(await hunkAt(2), quietly);
  await expect(net.revertHunk(outdated, quietly)).rejects.toThrow(/changed meanwhile/);
  expect(await net.diff('one', 'a')).toMatchObject({
    before: { text: lines('Abcde') },
    after: { text: lines('AbcdE') },
  });
  await net.revert('one', ['a'], quietly);
  expect([readTree(root).a, await listed()]).toEqual([lines('Abcde'), []]);
});

test('marks follow the lines that each call wrote, as the text moves', async () => {
  const { root, history, land } = setUp({ a: lines('abcdef') });
  await land({ a: lines('aBCdef') });
  await land({ a: lines('aBXdf') });
  const marks = await markLines(history, root, join(root, 'a'), 'typed\na\nB\nX\nd\nf\n');
  expect(marks.map(({ start, end, call }) => [start, end, call])).toEqual([
    [2, 3, 'call-1'],
    [3, 4, 'call-2'],
    [5, 5, 'call-2'],
  ]);
});
