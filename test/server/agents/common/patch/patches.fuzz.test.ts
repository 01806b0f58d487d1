import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exactPatch } from '../../../../../server/agents/common/patch/patch-edit';
import { Refusal } from '../../../../../server/support/errors';
import { applied, patchOf, trickyFile, trickyLine } from '../../../../support/patches';

const RUNS = { seed: Number(process.env.FAULT_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 150) };

test('any text gives a result or a refusal', () => {
  const heading = fc.constantFrom('*** Update File: f', '*** Delete File: f', '*** Update File: other');
  const lines = fc.array(
    fc.oneof(
      trickyLine,
      heading,
      trickyLine.map((line) => `-${line}`),
    ),
    { maxLength: 8 },
  );
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    lines.map((some) => patchOf('*** Update File: f', ...some)),
  );
  const outcomes = new Set();
  fc.assert(
    fc.property(text, trickyFile, (patch, f) => {
      try {
        outcomes.add(typeof applied(patch, { f }));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        outcomes.add('refusal');
      }
    }),
    { ...RUNS, numRuns: 10 * RUNS.numRuns },
  );
  expect(outcomes).toEqual(new Set(['object', 'refusal']));
});

test('a pinned patch gives exactly the approved bytes', () => {
  fc.assert(
    fc.property(trickyFile, trickyFile, (before, after) => {
      const patch = exactPatch([{ path: 'f', before, after }]);
      fc.pre(patch !== null);
      expect(applied(patch, { f: before })).toEqual({ f: after?.toString() ?? null });
    }),
    { ...RUNS, numRuns: 3 * RUNS.numRuns },
  );
});
