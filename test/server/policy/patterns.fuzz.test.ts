import fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapePath } from '../../../server/policy/matching/path-pattern';
import { patternProblem } from '../../../server/policy/matching/patterns';
import { imagine, rules } from '../../support/judging';

const RUNS = { seed: Number(process.env.FAULT_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 150) };
const PIECES = {
  read: [
    'a',
    'é',
    'e\u0301',
    '/',
    '**',
    '*',
    '?',
    '{',
    '}',
    ',',
    '\\',
    '.',
    '..',
    '~',
    '[',
    '(',
    '!',
    ' ',
    'C:',
    '😀',
    '\n',
  ],
  run: [
    'git',
    'rm',
    'sh -c',
    ' ',
    ' ',
    '-',
    '--',
    '-rf',
    '*',
    '"',
    "'",
    '\\',
    '$',
    '$(',
    ')',
    '`',
    '|',
    ';',
    '=',
    '<<',
    '\n',
  ],
  net: [
    'a',
    'test',
    '.',
    '*',
    ':',
    '/',
    '[',
    ']',
    '::',
    '10.0.0.0',
    '8',
    '443',
    'https://',
    '@',
    '%',
    '%2e',
    '?',
    'ü',
    '0x7f',
  ],
  tool: ['a', '/', '*', ' ', '\\', '.', '(', '\n'],
};
const textOf = (action) =>
  fc
    .array(
      fc.oneof(
        { weight: 9, arbitrary: fc.constantFrom(...PIECES[action]) },
        fc.string({ unit: 'binary', maxLength: 2 }),
      ),
      {
        minLength: 1,
        maxLength: 12,
      },
    )
    .map((pieces) => pieces.join(''));

test.each(Object.keys(PIECES))(
  'any text is a %s pattern or gets a message, and any target a decision',
  (action) => {
    let accepted = 0;
    const property = fc.property(textOf(action), textOf(action), (pattern, target) => {
      const problem = patternProblem(action, pattern);
      expect(problem ?? 'no problem').toMatch(/\w+ \w+/);
      if (problem !== null) return;
      accepted++;
      const judge = imagine({ user: {} }, { grants: [{ id: 'g', action, pattern }] });
      for (const text of [target, pattern])
        expect(['allow', 'ask', 'deny']).toContain(judge.effect(action, text));
    });
    fc.assert(property, RUNS);
    expect(accepted).toBeGreaterThan(0);
  },
);

test('a pattern that could cost much is refused, and the costliest that is not still decides', () => {
  expect(patternProblem('read', '{a,b}'.repeat(40))).toMatch(/alternatives/);
  expect(patternProblem('read', 'a*'.repeat(40))).toMatch(/at most/);
  const judge = imagine({
    user: {
      rules: rules(
        ['allow', 'read', `${'**/'.repeat(40)}*a*a*b`],
        ['allow', 'tool', `a/${'*a'.repeat(40)}b`],
      ),
    },
  });
  expect(judge.effect('read', escapePath(`${'a/'.repeat(200)}${'a'.repeat(255)}`))).toBe('deny');
  expect(judge.effect('tool', `a/${'a'.repeat(4000)}`)).toBe('deny');
});
