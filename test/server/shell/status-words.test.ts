import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeCheck } from '../../../extension/text/turn-words';
import { mayHideFailure } from '../../../server/protocol/words/status-words';

test.each([
  ['npm test 2>&1 | tail -20', true],
  ['npm test || true', true],
  ['npm test; echo done', true],
  ['npm test\necho done', true],
  ['npm test &', true],
  ['npm test\n', false],
  ['cd app &&\n  npm test &> log 2>&1', false],
  [`grep 'a|b' "c;\\"d" e\\|f`, false],
])('%j may hide a failure: %s', (line, expected) => expect(mayHideFailure(line)).toBe(expected));

test('wherever Bash hides a failure, the line is marked', () => {
  const part = fc.constantFrom('true', 'false', `true '|'`, `false ";" 2>&1`, `true "'"`);
  const next = fc.tuple(fc.constantFrom(' && ', ' || ', ' | ', '; ', '\n', ' & '), part);
  fc.assert(
    fc.property(part, fc.array(next, { maxLength: 3 }), (first, rest) => {
      const line = first + rest.flat().join('');
      const isHidden = line.includes('false') && spawnSync('bash', ['-c', line]).status === 0;
      return !isHidden || mayHideFailure(line);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('the editor gives no tick to a draft whose check may hide a failure', () => {
  const commands = [{ text: 'npm test | tail', status: 0, mayHideFailure: true, isAfterLastEdit: true }];
  expect(describeCheck({ commands, ranAfterLastEdit: true })).toEqual({
    text: '1 command ran after the last edit, but a pipe or a later part may hide a failure.',
    isGood: false,
  });
});

test.each([
  [{ status: 0, madeLastEdit: true }, 'The last edit was made by the last command, which passed.'],
  [{ status: 2, madeLastEdit: true }, 'The last edit was made by the last command, which failed (2).'],
  [
    { status: 0, madeLastEdit: true, mayHideFailure: true },
    'The last edit was made by the last command, whose last part passed.',
  ],
  [{ status: 0, madeLastEdit: false }, 'No command ran after the last edit.'],
])('with %j as the last command, the editor gives no tick, and says: %s', (command, text) =>
  expect(describeCheck({ commands: [command], ranAfterLastEdit: false })).toEqual({ text, isGood: false }),
);
