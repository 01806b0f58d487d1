import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  applyHunks,
  carryOver,
  countConflicts,
  hunkAt,
  hunksBetween,
  movedLine,
  sameInEditor,
} from '../../../extension/text/hunks';

const texts = fc
  .array(fc.constantFrom('a', 'b', 'c', ''), { maxLength: 12 })
  .map((lines) => lines.join('\n'));

test('applying every hunk gives the new text', () => {
  const property = fc.property(texts, texts, (before, after) => {
    expect(applyHunks(before, hunksBetween(before, after))).toBe(after);
  });
  fc.assert(property, { seed: 1 });
});

test('a line that no hunk touches is found again in the new text', () => {
  const property = fc.property(texts, texts, (before, after) => {
    const hunks = hunksBetween(before, after);
    const touched = (line) =>
      hunks.some(({ oldStart, removed }) => line >= oldStart && line < oldStart + removed.length);
    const kept = [...before.split('\n').entries()].filter(([line]) => !touched(line));
    expect(kept.map(([line]) => after.split('\n')[movedLine(hunks, line)])).toEqual(
      kept.map(([, text]) => text),
    );
  });
  fc.assert(property, { seed: 2 });
});

test('a removal is found from the line above it and the line below it', () => {
  const hunks = hunksBetween('a\nb\ngone\nc\nd', 'a\nb\nc\nd');
  expect([0, 1, 2, 3].map((line) => hunkAt(hunks, line)?.removed)).toEqual([
    undefined,
    ['gone'],
    ['gone'],
    undefined,
  ]);
});

test('what an editor does to line endings and the byte-order mark is no edit', () => {
  expect(sameInEditor('\uFEFFa\r\nb\nc\r', 'a\nb\nc\n')).toBe(true);
  expect(sameInEditor('a\n', 'a\n\n')).toBe(false);
  expect(sameInEditor('a\n', 'a \n')).toBe(false);
});

test('typing is carried to a new proposal, and both are kept where they clash', () => {
  expect(carryOver('a\nb\nc\n', 'a\nb\nmine\n', 'new\nb\nc\n')).toBe('new\nb\nmine\n');
  const clash = carryOver('a\n', 'mine\n', 'new\n');
  expect(clash).toMatch(/mine\n=======\nnew/);
  expect(countConflicts(clash)).toBe(1);
});
