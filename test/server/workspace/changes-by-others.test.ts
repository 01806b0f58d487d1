import { chmodSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fileNameFor } from '../../../server/support/ids';
import { fileEntry, readEntry } from '../../../server/workspace/files/entries';
import { History } from '../../../server/workspace/history/history';
import { findHunks, splitLines } from '../../../server/workspace/files/hunks';
import { markLines } from '../../../server/workspace/blame/line-marks';
import { NetChanges } from '../../../server/workspace/net-changes/net-changes';
import { useTrees } from '../../support/workspace/trees';

const quietly = async () => {};
/** A line for each character. */
const lines = (text) => text && text.replaceAll(/./g, '$&\n');

/** One file, whose texts here have a character for each byte. Null stands for no file. */
function setUp(first) {
  const { root, state, origin } = useTrees({});
  const path = join(root, 'a');
  const history = new History(state);
  const net = new NetChanges(history, root);
  const save = (text) =>
    text === null ? rmSync(path, { force: true }) : writeFileSync(path, text, 'latin1');
  save(first);
  return {
    root,
    path,
    history,
    net,
    save,
    read: () => readEntry(path) && readFileSync(path, 'latin1'),
    land(text, session = 'one', mode?) {
      const before = readEntry(path);
      const kept = before?.type === 'file' ? before.mode : 0o644;
      const after = text === null ? null : fileEntry(Buffer.from(text, 'latin1'), mode ?? kept);
      return history.land([{ path, before, after }], origin(session));
    },
    listed: async () => (await net.list()).map(({ session }) => session).sort(),
    async hunk(index, session = 'one') {
      const { before, after } = await net.diff(session, 'a');
      const hunks = findHunks(splitLines(before?.text ?? ''), splitLines(after?.text ?? ''));
      const line = hunks[index % hunks.length]?.after.start;
      return after && line !== undefined ? { session, path: 'a', hash: after.hash, line } : null;
    },
  };
}

test("keeping a hunk and then reverting the file leaves the user's line between the agent's", async () => {
  const { net, land, save, read, hunk, listed } = setUp(lines('abcdefg'));
  await land(lines('Abcdefg'));
  save(lines('Abc1efg'));
  await land(lines('Abc1efG'));
  await net.acceptHunk(await hunk(0));
  save(lines('A2c1efG'));
  await net.revert('one', ['a'], quietly);
  expect([read(), await listed()]).toEqual([lines('A2c1efg'), []]);
});

test("the diff, its hunks and the marks have only the agent's lines", async () => {
  const { root, path, history, net, land, save, read, hunk } = setUp(lines('abcde'));
  await land(lines('aBcde'));
  save(lines('aB1d2'));
  expect((await net.diff('one', 'a')).before.text).toBe(lines('ab1d2'));
  expect(await markLines(history, root, path, read())).toMatchObject([{ start: 1, end: 2 }]);
  await expect(net.revertHunk({ ...(await hunk(0)), line: 4 }, quietly)).rejects.toThrow(/not part/);
  await net.revertHunk(await hunk(0), quietly);
  expect(read()).toBe(lines('ab1d2'));
});

const BOM = '\xef\xbb\xbf';
test.each([
  ['one of the lines that the agent replaced', ...['abcd', 'aBCd', 'aB1d', 'ab1d'].map(lines)],
  ["a line within the agent's", ...['ad', 'aBCd', 'aB1Cd', 'a1d'].map(lines)],
  ['a file that the agent created', ...[null, 'ABC', 'A1C2', '12'].map(lines)],
  ["only a removal from the agent's new file", ...[null, 'ABC', 'AC', null].map(lines)],
  ['a deleted line typed back', ...['abcde', 'ae', 'ace', 'abcde'].map(lines)],
  ['a line after one with no ending', 'a', 'a\nB', 'a\nB\n1', 'a\n1'],
  ['other line endings', 'a\nb\nc\n', 'a\nB\nc\n', 'a\r\nB\r\nc\r\n', 'a\r\nb\r\nc\r\n'],
  [
    'CRLF with a mark',
    `${BOM}a\r\nb\r\n`,
    `${BOM}A\r\nb\r\n`,
    `${BOM}1\r\nA\r\nb\r\n`,
    `${BOM}1\r\na\r\nb\r\n`,
  ],
  ['a new mark', 'a\nb\n', 'A\nb\n', `${BOM}A\nb\n`, `${BOM}a\nb\n`],
  ['Latin-1', ...['\xe9bc', '\xe8bc', '\xe8b\xff', '\xe9b\xff'].map(lines)],
])("a revert keeps the user's edit: %s", async (_, first, agents, users, reverted) => {
  const { net, land, save, read, listed } = setUp(first);
  await land(agents);
  save(users);
  await net.revert('one', ['a'], quietly);
  expect([read(), await listed()]).toEqual([reverted, []]);
});

test.each([
  ['makes anew what the agent deleted', 'old\n', null, 'mine\n'],
  ['deletes what the agent edited', 'old\n', 'new\n', null],
  ["replaces the agent's file with one that has the same brackets", null, 'agent {\n}\n', 'mine {\n}\n'],
  ['edits a binary file', '\0a', '\0b', '\0c'],
])('nothing is listed or reverted where the user %s', async (_, first, agents, users) => {
  const { net, land, save, read, listed } = setUp(first);
  await land(agents);
  save(users);
  await expect(net.revert('one', ['a'], quietly)).rejects.toThrow(/later edits/);
  expect([read(), await listed()]).toEqual([users, []]);
});

test('a change leaves the list while another branch is checked out, and comes back with its own', async () => {
  const { net, land, save, read, listed } = setUp(lines('abc'));
  await land(lines('aBc'));
  save(lines('abcz'));
  expect(await listed()).toEqual([]);
  save(lines('aBc'));
  await net.revert('one', ['a'], quietly);
  expect(read()).toBe(lines('abc'));
});

test('two sessions in one file each have their own hunks', async () => {
  const { net, land, read } = setUp(lines('abcd'));
  await land(lines('Abcd'));
  await land(lines('ABcd'), 'two');
  await land(lines('ABCd'));
  expect((await net.diff('two', 'a')).before.text).toBe(lines('AbCd'));
  await net.revert('one', ['a'], quietly);
  expect(read()).toBe(lines('aBcd'));
});

test.each([
  ["the user's mode stays", undefined, 0o600, 0o600],
  ["the agent's mode goes", 0o755, 0o755, 0o644],
])('%s', async (_, agents, users, reverted) => {
  const { path, net, land, save } = setUp(lines('abc'));
  chmodSync(path, 0o644);
  await land(lines('Abc'), 'one', agents);
  save(lines('Ab1'));
  chmodSync(path, users);
  await net.revert('one', ['a'], quietly);
  expect(statSync(path).mode & 0o777).toBe(reverted);
});

test('a hunk that version 0.1.0 noted as kept stays kept, and so does the line that it overlooked', async () => {
  const { root, path, history, net, land, save, read } = setUp(lines('abcde'));
  await land(lines('Abcde'));
  save(lines('Ab1de'));
  await land(lines('Ab1dE'));
  const kept = { [`one ${path}`]: { base: lines('Abcde'), time: Date.now() } };
  mkdirSync(join(history.folder, 'kept'));
  writeFileSync(
    join(history.folder, 'kept', `${fileNameFor(root)}.json`),
    JSON.stringify({ format: 1, kept }),
  );
  await net.revert('one', ['a'], quietly);
  expect(read()).toBe(lines('Ab1de'));
});

test("no sequence of keep and revert loses a user's line, or keeps an agent's that nobody kept", async () => {
  const step = fc.record({
    does: fc.constantFrom(
      'user',
      'user',
      'agent',
      'agent',
      'agent',
      'keepHunk',
      'revertHunk',
      'keep',
      'revert',
    ),
    session: fc.constantFrom('one', 'one', 'two'),
    at: fc.nat(20),
    removes: fc.nat(2),
    adds: fc.nat(2),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 14 }), async (steps) => {
      const { net, land, save, read, hunk, listed } = setUp('first 1\nfirst 2\nfirst 3\nfirst 4\n');
      const held = (writer) => splitLines(read() ?? '').filter((line) => line.startsWith(writer));
      const removedByUser = [];
      async function reverting(work) {
        const users = held('user');
        await work();
        expect(held('user')).toEqual(expect.arrayContaining(users));
        expect(new Set(held('')).size).toBe(held('').length);
        expect(held('').filter((line) => removedByUser.includes(line))).toEqual([]);
      }
      for (const [number, { does, session, at, removes, adds }] of steps.entries()) {
        if (does === 'user' || does === 'agent') {
          const now = held('');
          const added = Array.from({ length: adds }, (_, index) => `${does} ${number}.${index}\n`);
          const removed = now.splice(at % (now.length + 1), removes, ...added);
          if (does === 'user') removedByUser.push(...removed);
          await (does === 'user' ? save(now.join('')) : land(now.join(''), session));
        } else if ((await listed()).includes(session)) {
          const request = await hunk(at, session);
          if (does === 'keep') net.accept(session, ['a']);
          if (does === 'keepHunk') await net.acceptHunk(request);
          if (does === 'revertHunk') await reverting(() => net.revertHunk(request, quietly));
          if (does === 'revert') await reverting(() => net.revert(session, ['a'], quietly));
        }
      }
      for (const session of ['two', 'one'])
        if ((await listed()).includes(session)) await reverting(() => net.revert(session, ['a'], quietly));
      const mayStay = steps.some(
        ({ does, session }) => does.startsWith('keep') || (does === 'agent' && session === 'two'),
      );
      expect(mayStay ? [] : held('agent')).toEqual([]);
    }),
    { seed: 13, numRuns: 40 },
  );
});
