import {
  appendFileSync,
  chmodSync,
  linkSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { entryOnDisk } from '../../../server/workspace/files/on-disk';
import { readEntry } from '../../../server/workspace/files/entries';
import { History } from '../../../server/workspace/history/history';
import { markLines } from '../../../server/workspace/blame/line-marks';
import { NetChanges } from '../../../server/workspace/net-changes/net-changes';
import { applyUndoPlan, planRedo, planUndo } from '../../../server/workspace/history/undo';
import { readTree, useTrees, writeTree } from '../../support/workspace/trees';

const quietly = async () => {};
/** Until the clock of file times has moved on. */
const tick = () => delay(25);

function setUp(files, cap?) {
  const trees = useTrees(files);
  const { root, state, stage, origin } = trees;
  const history = new History(state, cap);
  return {
    ...trees,
    history,
    net: new NetChanges(history, root),
    land: (wanted, options?) => history.land(stage(wanted), origin(), options),
    undo: (call?) => history.undo(root, call, quietly),
    redo: async (call?) => applyUndoPlan(history, await planRedo(history, root, call), quietly),
  };
}

test('undo and redo go back and forth call by call, and destroy no later edit', async () => {
  const { root, net, land, undo, redo } = setUp({ a: '1' });
  await land({ a: '2' });
  await land({ a: '3', new: { b: '3' } });
  for (const step of [undo, undo, redo]) await step();
  expect(readTree(root)).toEqual({ a: '2' });
  writeTree(root, { a: 'mine' });
  await expect(redo()).rejects.toThrow(/^a changed after it was taken back/);
  writeTree(root, { a: '2' });
  expect(await redo('call-2')).toMatchObject({ call: 'call-2', restores: true });
  expect(readTree(root)).toEqual({ a: '3', new: { b: '3' } });
  await expect(redo()).rejects.toThrow(/nothing to redo/);
  expect((await net.list())[0].files).toHaveLength(2);
  await undo('call-2');
  expect(readTree(root)).toEqual({ a: '2' });
});

test('the undo of a call passes over a revert and the call that it emptied, and a redo reverses it', async () => {
  const { root, history, net, land, redo } = setUp({});
  await land({ a: '1' });
  await land({ a: '1', b: '1' });
  await net.revert('one', ['b'], quietly);
  expect((await planUndo(history, root, undefined, true)).summary).toEqual({ call: 'call-1', paths: ['a'] });
  expect(await redo()).toMatchObject({ paths: ['b'], revert: true, restores: true });
  expect((await net.list())[0].files).toHaveLength(2);
  await expect(redo()).rejects.toThrow(/nothing to redo/);
});

test('a redo does not bring back what was refused and put back', async () => {
  const { root, history, stage, origin, redo } = setUp({ a: '1' });
  const changes = stage({ a: '2' });
  writeTree(root, { a: '2' });
  await history.revert(changes, origin(), Date.now());
  await expect(redo()).rejects.toThrow(/nothing to redo/);
});

test("changes that may be the user's are named as such, and unclaimed ones go only by name", async () => {
  const { root, history, stage, origin, undo } = setUp({});
  const call = origin();
  await history.land(stage({ a: '1' }), { ...call, doubt: 'unsure' });
  await history.land(stage({ a: '1', b: '1' }), { ...call, doubt: 'unclaimed' });
  expect(await undo()).toEqual({ call: 'call-1', paths: ['a'], mayBeYours: true });
  await expect(undo()).rejects.toThrow(/nothing to undo/);
  await undo('call-1');
  expect(readTree(root)).toEqual({});
});

test('an undo that fails after it was announced says so', async () => {
  const { root, history, land } = setUp({ a: '1' });
  await land({ a: '2' });
  const heard = [];
  const saveMeanwhile = async ([what]) => {
    heard.push(what.failed);
    writeTree(root, { a: 'mine' });
  };
  await expect(history.undo(root, undefined, saveMeanwhile)).rejects.toThrow(/changed after/);
  expect(heard).toEqual([undefined, expect.stringContaining('changed after')]);
});

test.for(['files', 'by-products'])('1,100 %s, then an edit of the last: both are undone', async (kind) => {
  const tree = (text) => Object.fromEntries(Array.from({ length: 1100 }, (_, at) => [1000 + at, text]));
  const { root, history, origin, land, undo } = setUp(tree('old'));
  const quiet = new Set(kind === 'files' ? [] : Object.keys(tree('')).map((name) => join(root, name)));
  await land(tree('new'), { quiet });
  await tick();
  // As an agent's own tool edits.
  const path = join(root, '2099');
  const before = readEntry(path);
  writeFileSync(path, 'end');
  await history.record([{ path, before, after: readEntry(path) }], origin());
  if (kind === 'files') utimesSync(join(root, '2098'), 1, 1);
  await undo();
  writeFileSync(join(root, '2097'), 'own');
  await expect(undo()).rejects.toThrow(/^2097 changed after/);
  rmSync(join(root, '2097'));
  writeFileSync(join(root, '2097'), 'old');
  await undo();
  expect(readTree(root)).toEqual(tree('old'));
});

test('a file too large to hash as it lands is undone call by call', async () => {
  const { base, root, history, origin, undo } = setUp({ big: '' });
  const path = join(root, 'big');
  for (const more of [0, 1]) {
    const staged = join(base, 'staged');
    writeFileSync(staged, '');
    truncateSync(staged, 257 * 2 ** 20 + more);
    await tick();
    await history.land([{ path, before: entryOnDisk(path), after: entryOnDisk(staged) }], origin(), {
      since: Date.now(),
    });
  }
  await tick();
  await undo();
  await undo();
  expect(statSync(path).size).toBe(0);
});

test("undo does not take back the user's change of a large file's mode", async () => {
  const { root, land, undo } = setUp({ a: '' });
  await land({ a: 'x'.repeat(2 ** 21) });
  await tick();
  chmodSync(join(root, 'a'), 0o700);
  await expect(undo()).rejects.toThrow(/changed after/);
});

test('large files push out only each other, even beside a small edit in one call', async () => {
  const cap = { bytes: 2 ** 22, sets: 100, age: 60_000 };
  const big = (digit) => digit.repeat(3 * 2 ** 19);
  const { root, net, land, undo } = setUp({ a: '1', b: '1', big: big('0') }, cap);
  await land({ a: '2', b: '1', big: big('0') });
  for (const digit of '1234') await land({ a: '2', b: '2', big: big(digit) });
  await undo('call-1');
  await net.revert('one', ['b'], quietly);
  await undo('call-5');
  await expect(undo('call-2')).rejects.toThrow(/too large to keep any longer/);
  expect(readTree(root)).toEqual({ a: '1', b: '1', big: big('3') });
});

test('no kept change set gives way to another, and large ones leave room for small ones', async () => {
  const { history, stage } = setUp({}, { bytes: 2 ** 20, sets: 100, age: 60_000 });
  const hold = (size) => history.shelve(stage({ a: 'x'.repeat(size) }), { size });
  await hold(1);
  await hold(2 ** 20 - 1100);
  await expect(hold(500_000)).rejects.toThrow(/no room/);
  await hold(2);
  await history.prune();
  expect(history.listShelved().map(({ note }) => note)).toEqual([
    { size: 1 },
    { size: 2 ** 20 - 1100 },
    { size: 2 },
  ]);
});

const DAMAGE = {
  emptied: (file) => writeFileSync(file, ''),
  truncated: (file) => truncateSync(file, 2),
  altered: (file) => writeFileSync(file, readFileSync(file, 'utf8').replace('c', 'x')),
  missing: (file) => rmSync(file),
  'written through another name': (_, other) => appendFileSync(other, 'more\n'),
};

test.for(Object.keys(DAMAGE))('an old content that is %s is never written', async (how) => {
  const { base, root, history, net, land, undo } = setUp({ a: 'a\nb\nc\n', b: '1' });
  linkSync(join(root, 'a'), join(base, 'other'));
  await land({ a: 'A\nb\nc\n', b: '2' });
  const [landed] = history.landings.of(root);
  const { before } = landed.changes.find(({ path }) => path === join(root, 'a'));
  DAMAGE[how](before.type === 'file' && 'path' in before.content && before.content.path, join(base, 'other'));

  const damaged = /stored copy of a is damaged/;
  await expect(undo()).rejects.toThrow(damaged);
  await expect(net.revert('one', ['a', 'b'], quietly)).rejects.toThrow(damaged);
  const { before: shown, after } = await net.diff('one', 'a');
  const hunk = { session: 'one', path: 'a', hash: after.hash, line: 0 };
  await expect(net.revertHunk(hunk, quietly)).rejects.toThrow(damaged);
  expect([shown.text, (await net.list())[0].files.length]).toEqual([null, 2]);
  expect(await markLines(history, root, join(root, 'a'), after.text)).toEqual([]);
  expect(readTree(root)).toEqual({ a: 'A\nb\nc\n', b: '2' });
});

test('a refused write is not put back from a stored copy that is damaged', async () => {
  const { root, history, stage, origin } = setUp({ a: '1' });
  const held = await history.shelve(stage({ a: '2' }), {});
  writeTree(root, { a: '2' });
  writeFileSync(join(held.slot, '0.before'), '');
  await expect(history.revert(held.changes, origin(), 0)).rejects.toThrow(/damaged/);
  expect(readTree(root)).toEqual({ a: '2' });
});
