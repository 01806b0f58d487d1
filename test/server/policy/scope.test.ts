import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePolicy } from '../../../server/policy/reading/parse';
import { sentenceOf } from '../../../server/policy/sentence';
import { imagine, policyText, rules } from '../../support/judging';

const defaults = { read: 'allow', write: 'allow', run: 'allow', net: 'allow', tool: 'allow' };
const scoped = (...scopes) => imagine({ workspace: { defaults } }, { scopes });
const parse = (rule) =>
  parsePolicy('policy.yaml', policyText({ rules: { name: 'a', ...rule } }), 'workspace');

test.each([
  ['read', 'src/a', 'allow'],
  ['delete', 'src/a', 'allow'],
  ['write', 'docs/a', 'deny'],
  ['read', 'other', 'deny'],
  ['read', '/usr/bin/env', 'allow'],
  ['read', '/opt/listed', 'deny'],
  ['run', 'cd src && npm test', 'allow'],
  ['run', 'npm test; npm install', 'deny'],
  ['run', './npm test', 'deny'],
  ['run', '$tool test', 'deny'],
  ['run', 'npm test >other', 'deny'],
  ['net', 'https://example.com/a', 'allow'],
  ['net', 'example.com:22', 'deny'],
  ['tool', 'tracker/create', 'deny'],
])('in a scope, %s %s gets %s', (action, target, effect) => {
  const scope = { write: ['src'], read: ['docs', '/opt/listed'], run: ['npm test'], net: ['example.com'] };
  expect(scoped(scope).effect(action, target)).toBe(effect);
});

test('mounts show a file exactly where a file tool may read it, and lock none that it may write', () => {
  const path = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 3 });
  const pattern = fc.array(fc.constantFrom('a', 'b', '*', '**'), { minLength: 1, maxLength: 2 });
  const patterns = fc.array(
    pattern.map((names) => names.join('/')),
    { maxLength: 2 },
  );
  const scopes = fc.array(fc.record({ read: patterns, write: patterns }), { minLength: 1, maxLength: 2 });
  fc.assert(
    fc.property(scopes, fc.array(path, { minLength: 8 }), (all, paths) => {
      const judge = scoped(...all);
      const plan = judge.plan();
      for (const names of paths) {
        const places = names.map((_, index) => ['/imagined/work', ...names.slice(0, index + 1)].join('/'));
        const file = places.at(-1);
        // As a scan goes: it stops at a hidden folder, and at one that can hide nothing.
        const end = places.find((one) => one === file || plan.hides(one, true) || !plan.mayHideBeneath(one));
        expect(plan.hides(end, end !== file)).toBe(judge.effect('read', file) === 'deny');
        const isLocked = places.some((one) => plan.deniesWrite(one, one !== file));
        expect(isLocked).toBe(judge.effect('write', file) === 'deny');
      }
    }),
    { seed: 8, numRuns: 30 },
  );
});

test("the machine layer's scopes and freezes count beside the workspace's", () => {
  const layer = (name, more) => ({
    defaults,
    rules: rules(['allow', 'delegate', '*', { scope: { read: name } }], ['deny', 'read', 'vault', more]),
  });
  const judge = imagine({ workspace: layer('a', { risk: 'high' }), machine: layer('b', { freeze: true }) });
  expect(judge.verdict('delegate', 'plan').scopes).toEqual([{ read: ['a'] }, { read: ['b'] }]);
  expect(judge.verdict('read', 'vault').source).toBe(judge.policy.freezing[0].source);
});

test.each([
  [{ effect: 'ask', read: 'a', freeze: true }, '`freeze` is for `deny` rules'],
  [{ effect: 'allow', read: 'a', scope: {} }, '`scope` is for `delegate` rules'],
  [{ effect: 'deny', delegate: 'a', scope: {} }, '`scope` is for `allow` and `ask` rules'],
  [{ effect: 'allow', delegate: 'a', scope: { tool: 'x' } }, '`server/tool`'],
  [{ effect: 'allow', delegate: 'a', scope: { raed: 'x' } }, '`read`'],
])('%j is an error', (rule, message) => {
  expect(parse(rule).yaml.findings).toMatchObject([
    { severity: 'error', message: expect.stringContaining(message) },
  ]);
});

test('a rule in words names its scope and its freeze', () => {
  const words = (rule) => sentenceOf({ name: 'a', ...rule }, String);
  expect(words({ effect: 'allow', delegate: ['plan'], scope: { read: ['docs'] } })).toBe(
    'Agents may delegate to plan, confined to read docs.',
  );
  expect(words({ effect: 'deny', run: ['nc'], freeze: true })).toBe(
    'Agents may not run nc, and an attempt freezes the session.',
  );
});
