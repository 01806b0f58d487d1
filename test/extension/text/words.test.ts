import { expect, test } from 'vitest';
import { shownSides, unseenChanges } from '../../../extension/text/file-sides';
import { folderName, shortTarget } from '../../../extension/text/words';

const side = (text, more = {}) => ({ type: 'file', size: 2048, hash: 'abc', mode: 0o644, text, ...more });

test.each([
  [side('a\n'), side('b\n'), []],
  [side('a\n'), side('a\n', { mode: 0o755 }), ['The mode changes from 644 to 755.']],
  [side('a\r\n'), side('a\n'), ['The line endings change.']],
  [side('\uFEFFa'), side('a'), ['The byte-order mark changes.']],
  [null, side('a', { mode: 0o755 }), ['The new file is executable.']],
  [side('a'), null, ['This deletes the file.']],
])('what a diff of lines would hide is said in words (%#)', (before, after, notes) => {
  expect(unseenChanges({ path: 'x', before, after })).toEqual(notes);
});

test('a text file that becomes a link is described on both sides, never shown as its target', () => {
  const shown = shownSides({ path: 'x', before: side('a'), after: side('../key', { type: 'link' }) });
  expect(shown).toMatchObject({ isText: false, after: 'Symbolic link to ../key\n' });
  expect(shown.before).toContain('2,048 bytes');
});

test.each([
  [['/code/shop', '/code/blog'], 'shop'],
  [['/code/main/shop', '/code/fix/shop'], 'main/shop'],
  [['/a/code/shop', '/b/code/shop', '/c/shop'], 'a/code/shop'],
  [['/shop', '/code/shop'], '/shop'],
])('among %j, the first is called %s', (all, name) => {
  expect(folderName(all[0], all)).toBe(name);
});

test.each([
  ['/w/..data/a', '..data/a'],
  ['/w', '.'],
  ['/work/a', '/work/a'],
])('in /w, the file %s is shown as %s', (target, shown) => {
  expect(shortTarget('/w', { action: 'read', target })).toBe(shown);
});
