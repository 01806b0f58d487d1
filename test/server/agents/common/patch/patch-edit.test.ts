import { expect, test } from 'vitest';
import { exactPatch } from '../../../../../server/agents/common/patch/patch-edit';
import { applied, patchOf } from '../../../../support/patches';

const updated = (text, ...lines) => applied(patchOf('*** Update File: f', ...lines), { f: text }).f;

test.each([
  ['keeps CRLF', 'a\r\nb\r\n', ['@@', '-a', '+x', '+y'], 'x\r\ny\r\nb\r\n'],
  ['keeps CR', 'a\rb\r', ['@@', '-a', '+x'], 'x\rb\r'],
  ['keeps mixed endings', 'a\nb\r\nc\n', ['@@', '-b', '+x', ' c', '+y'], 'a\nx\r\nc\ny\n'],
  ['keeps a byte-order mark', '\ufeffa\n', ['@@', '-a', '+b'], '\ufeffb\n'],
  ['does not double that mark', '\ufeffa\n', ['@@', '-\ufeffa', '+\ufeffb'], '\ufeffb\n'],
  ['ends an unterminated file', 'a\r\nb', ['@@', '-a', '+x'], 'x\r\nb\r\n'],
  ['fills an empty file', '', ['@@', '+x'], 'x\n'],
  ['empties a file', 'a\n', ['@@', '-a'], ''],
  ['appends lines that have no context', 'a\nb\n\n', ['@@ a', '+x'], 'a\nb\n\nx\n'],
  ['keeps loosely matched context as it is', '  a \u2014\nb\n', [' a -', '-b', '+c'], '  a \u2014\nc\n'],
  ['prefers an exact match to an earlier loose one', ' a\na\n', ['@@', '-a', '+x'], ' a\nx\n'],
  ['looks after an anchor', 'a\nf\na\n', ['@@ f', '-a', '+x'], 'a\nf\nx\n'],
  ['looks at the end', 'a\nb\na\n', ['@@', '-a', '+x', '*** End of File'], 'a\nb\nx\n'],
  ['overlooks a blank line after a hunk', 'a\nb\n', ['@@', '-a', '+x', ''], 'x\nb\n'],
])('an update %s', (_name, before, lines, after) => expect(updated(before, ...lines)).toBe(after));

test('sections apply in order, also from a patch with CRLF', () => {
  const patch = patchOf(
    '*** Add File: new\n+1',
    '*** Update File: new\n*** Move to: moved\n@@\n-1\n+2',
    '*** Delete File: old',
    '*** Add File: empty',
  ).replaceAll('\n', '\r\n');
  expect(applied(patch, { old: 'x' })).toEqual({ new: null, moved: '2\n', old: null, empty: '' });
});

test.each([
  ['*** Add File: f\n+x', /starts with/],
  [patchOf(), /names no file/],
  [patchOf('*** Environment ID: elsewhere', '*** Add File: f'), /line 2 .* not understood/],
  [patchOf('*** Update File: f'), /no change for f/],
  [patchOf('*** Update File: f', '-b'), /does not fit f/],
  [patchOf('*** Update File: absent', '-a'), /not a plain file/],
  [patchOf('*** Update File: binary', '-a'), /not UTF-8/],
])('%j is refused', (patch, why) => {
  expect(() => applied(patch, { f: 'a\n', binary: Buffer.from([0xff]) })).toThrow(why);
});

test('a patch that would take too long is refused', () => {
  const line = 'x'.repeat(5000);
  expect(() => updated(`${line}\n`.repeat(3000), ...Array(1000).fill(` ${line}`), '-b')).toThrow(
    /too costly/,
  );
  const again = Array(1000).fill('*** Update File: f\n+b');
  expect(() => applied(patchOf(...again), { f: `${line}\n`.repeat(400) })).toThrow(/too costly/);
});

test.each(['/a ', '/a\u0085', '/a\n*** Delete File: /b', '/a\ud800'])('the path %j is not pinned', (path) => {
  expect(exactPatch([{ path, before: null, after: Buffer.from('x\n') }])).toBeNull();
});
