import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findWholeHunks } from '../../../../server/workspace/files/whole-hunks';
import { carryBase } from '../../../../server/workspace/net-changes/pending-lines';

const RUNS = { seed: Number(process.env.FAULT_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 500) };

test('the hunks turn one text into the other, however its lines repeat', () => {
  const text = fc.array(fc.constantFrom('a', 'b', '}'), { maxLength: 14, size: 'max' });
  const property = fc.property(text, text, fc.nat(10), (before, after, start) => {
    const patched = findWholeHunks(before, after, [{ start, end: start + 3 }]).reduceRight(
      (lines, hunk) =>
        lines.toSpliced(
          hunk.before.start,
          hunk.before.end - hunk.before.start,
          ...after.slice(hunk.after.start, hunk.after.end),
        ),
      before,
    );
    expect(patched).toEqual(after);
  });
  fc.assert(property, RUNS);
});

test.each([
  ['end', (name) => `function ${name}() {\n  if (${name}.ok) {\n    return null;\n  }\n}\n\n`],
  ['start and end', (name) => `/**\n * About ${name}.\n */\nfunction ${name}() {\n  return null;\n}\n\n`],
])("taking out an agent's functions leaves the user's whole, where all %s alike", (_, block) => {
  const textOf = (names) => names.map(block).join('');
  const turns = fc.array(fc.tuple(fc.constantFrom('agent', 'user'), fc.nat(20)), { maxLength: 6 });
  const property = fc.property(turns, (played) => {
    let names = ['old1', 'old2', 'old3'];
    let [base, written] = [textOf(names), textOf(names)];
    for (const [turn, [who, at]] of played.entries()) {
      if (who === 'agent') base = carryBase(base, written, textOf(names));
      names = names.toSpliced(at % (names.length + 1), 0, who + turn);
      if (who === 'agent') written = textOf(names);
    }
    expect(carryBase(base, written, textOf(names))).toBe(
      textOf(names.filter((name) => !name.startsWith('agent'))),
    );
  });
  fc.assert(property, RUNS);
});
