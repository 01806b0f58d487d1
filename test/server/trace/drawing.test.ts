import { createPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { timeLeft } from '../../../extension/text/words';
import { changesWithinLines, readPatch } from '../../../server/trace-view/patch';
import { colourLines } from '../../../server/trace-view/syntax';
import { fitWithin, ticksOf, zoomed } from '../../../server/trace-view/timeline-data';

const line = fc
  .array(fc.constantFrom('const ', 'a', ' = ', '"', '/*', '*/', '<b>', '# ', '--', '++', '`', '😀', '@@ '))
  .map((parts) => parts.join(''));
const lines = fc.array(line, { minLength: 1, maxLength: 12 });

test('each line of a diff has the number that it has in its file, with any line ends', () => {
  fc.assert(
    fc.property(lines, lines, fc.constantFrom('\n', '\r\n'), (before, after, end) => {
      const read = readPatch(createPatch('a', before.join(end) + end, after.join(end) + end)).flat();
      for (const [side, file] of Object.entries({ before, after })) {
        const own = read.filter((one) => one[side]);
        expect(own.map((one) => file[one[side] - 1])).toEqual(own.map(({ text }) => text));
      }
      const balance = (kind) => read.filter((one) => one.kind === kind).length;
      expect(balance('added') - balance('removed')).toBe(after.length - before.length);
    }),
    { seed: 18 },
  );
});

test('colouring keeps every character, whatever the file is called', () => {
  const path = fc.constantFrom(
    'a.ts',
    'A.PY',
    'a.md',
    'a.html',
    'Dockerfile',
    'a.extend',
    'a.constructor',
    '',
  );
  fc.assert(
    fc.property(path, lines, (name, code) => {
      expect(colourLines(name, code).map((pieces) => pieces.map(({ text }) => text).join(''))).toEqual(code);
    }),
    { seed: 18 },
  );
  expect(colourLines('SRC/A.TSX', ['/* one', 'two */ return'])[1]).toMatchObject([
    { colour: 'comment' },
    {},
    { text: 'return', colour: 'keyword' },
  ]);
});

test('the words that changed within a line are marked', () => {
  const [hunk] = readPatch('@@ -1 +1 @@\n-let total = price;\n+let total = prices;\n');
  const marked = [...changesWithinLines(hunk)].map(([{ text }, stretch]) => text.slice(...stretch));
  expect(marked).toEqual(['price', 'prices']);
});

test('a timeline of any length has a few distinct ticks, and zooming stays within the session', () => {
  const length = fc.integer({ min: 5, max: 32 }).map((power) => 2 ** power);
  const part = fc.double({ min: 0, max: 1, noNaN: true });
  fc.assert(
    fc.property(fc.nat(), length, part, part, (offset, lasts, at, factor) => {
      const whole = { from: 1.7e12 + offset, to: 1.7e12 + offset + lasts };
      const labels = ticksOf(whole, 8).map(({ label }) => label);
      expect(labels.length).toBeGreaterThan(1);
      expect(labels.length).toBeLessThanOrEqual(8);
      expect(new Set(labels).size).toBe(labels.length);
      const { from, to } = fitWithin(whole, zoomed(whole, whole.from + at * lasts, factor)) ?? whole;
      expect([from >= whole.from, to > from, to <= whole.to]).toEqual([true, true, true]);
    }),
    { seed: 18 },
  );
});

test.each([
  [4 * 3600 - 1, '4 h left'],
  [3.5 * 3600, '3 h 30 min left'],
  [15 * 60 - 1, '15 min left'],
  [59, 'under a minute left'],
])('%d seconds are %s', (seconds, words) => {
  expect(timeLeft(new Date(seconds * 1000).toISOString(), 0)).toBe(words);
});
