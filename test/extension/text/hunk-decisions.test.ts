import fc from 'fast-check';
import { expect, test } from 'vitest';
import { reviewHunks, textWith } from '../../../extension/text/hunk-decisions';
import { placeInFile } from '../../../extension/text/hunk-placement';
import { layOutInline } from '../../../extension/text/inline-layout';
import { wordEdits } from '../../../extension/text/word-edits';

const before = 'a\nb\nc\nd\ne\n';
const proposed = 'A\nA2\nb\nc\nd\nE\n';
const hunksOf = (text, accepted = []) => reviewHunks({ before, proposed, text }, new Set(accepted));
const texts = fc
  .array(fc.constantFrom('a', 'b', 'c', ''), { maxLength: 12 })
  .map((lines) => lines.join('\n'));

test('a rejected hunk leaves the text, stays listed at its old lines, and can be taken back in', () => {
  const [first, second] = hunksOf(proposed);
  const text = textWith(before, [first, second], second.key, false);
  expect(text).toBe('A\nA2\nb\nc\nd\ne\n');
  const hunks = hunksOf(text, [first.key]);
  expect(hunks).toMatchObject([{ state: 'accepted' }, { state: 'rejected', newStart: 5 }]);
  expect(textWith(before, hunks, second.key, true)).toBe(proposed);
});

test('a hunk that is typed over is undecided again, and is not listed as rejected too', () => {
  const accepted = hunksOf(proposed).map(({ key }) => key);
  expect(hunksOf(proposed.replace('E', 'mine'), accepted).map(({ state }) => state)).toEqual([
    'accepted',
    'undecided',
  ]);
});

test('the inline view holds exactly the old text and the text that would land', () => {
  const property = fc.property(texts, texts, texts, (old, agents, text) => {
    const { lines } = layOutInline(text, reviewHunks({ before: old, proposed: agents, text }, new Set()));
    const without = (kind) =>
      lines
        .filter((line) => line.kind !== kind)
        .map((line) => line.text)
        .join('\n');
    expect([without('added'), without('removed')]).toEqual([old, text]);
  });
  fc.assert(property, { seed: 3 });
});

test('the marked words turn the old line into the new one', () => {
  const words = fc.array(fc.constantFrom('one', 'two', ' ', '(', '.')).map((parts) => parts.join(''));
  const property = fc.property(words, words, (old, fresh) => {
    const edited = wordEdits(old, fresh).reduceRight(
      (line, edit) =>
        line.slice(0, edit.oldStart) + fresh.slice(edit.newStart, edit.newEnd) + line.slice(edit.oldEnd),
      old,
    );
    expect(edited).toBe(fresh);
  });
  fc.assert(property, { seed: 4 });
});

test.each([
  ['a changed line', before, 'a\nB\nc\nd\ne\n', true],
  ['a changed line below unsaved text', `mine\n${before}`, 'a\nB\nc\nd\ne\n', true],
  ['a line that the person has typed over', 'a\nmine\nc\nd\ne\n', 'a\nB\nc\nd\ne\n', false],
  ['three new lines', before, `${before}1\n2\n3\n`, false],
  ['a very long line', before, before.replace('b', 'b'.repeat(200)), false],
])('in the file, %s is fully shown or is known not to be', (_, fileText, text, isFullyShown) => {
  const hunks = reviewHunks({ before, proposed: text, text }, new Set());
  expect(placeInFile(before, fileText, hunks)).toMatchObject([{ isFullyShown }]);
});
