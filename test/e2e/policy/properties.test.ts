import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STRICTNESS } from '../../../server/protocol/decision';
import { escapePath, parsePathPattern } from '../../../server/policy/matching/path-pattern';
import { PathTrie } from '../../../server/policy/matching/path-trie';
import { imagine } from '../../support/judging';

const pick = fc.constantFrom;
const joined = (names, separator = '/') =>
  fc.array(pick(...names), { minLength: 1, maxLength: 3 }).map((parts) => parts.join(separator));
const pathPattern = fc
  .tuple(pick('', '', '~/'), joined(['a', 'b', '*', '**', 'a*']))
  .map((parts) => parts.join(''));
const PATTERNS = {
  read: pathPattern,
  write: pathPattern,
  delete: pathPattern,
  run: pick('git', 'git push', 'git push -f', 'cat', '* push'),
  net: pick('*', '*.example.com', 'a.example.com:22', '10.0.0.0/8', 'https://a.example.com/x'),
  tool: pick('a/*', '*/b', 'a/b'),
};
const effect = pick('allow', 'ask', 'deny');
const ruleOf = (effects, actions = Object.keys(PATTERNS)) =>
  pick(...actions).chain((action) =>
    fc.record({
      effect: effects,
      [action]: PATTERNS[action],
      except: fc.array(PATTERNS[action], { maxLength: 1 }),
    }),
  );
const defaults = fc.dictionary(pick(...Object.keys(PATTERNS)), effect);
const grants = fc.array(fc.record({ id: pick('g'), action: pick('read', 'write'), pattern: pathPattern }), {
  maxLength: 1,
});
const judging = (stated, rules, given) =>
  imagine(
    { user: { defaults: stated, rules: rules.map((rule, n) => ({ name: `r${n}`, ...rule })) } },
    { grants: given },
  );

const PATHS = ['a', 'b', 'a/a', 'a/b', 'b/ab', 'a/b/a', 'b/a/b', 'c/c/c'];
const REQUESTS = [
  ...['read', 'write', 'delete'].flatMap((action) =>
    [...PATHS, '~/a', '~/b/a'].map((path) => [action, path]),
  ),
  ...['git log', 'git push --force', '$x push', 'cat a/b > b'].map((command) => ['run', command]),
  ...['a.example.com:22', 'https://a.example.com/x', 'example.org', '10.0.0.1'].map((host) => ['net', host]),
  ...['a/b', 'c/b', 'a/c'].map((tool) => ['tool', tool]),
];
const effects = (judge) =>
  REQUESTS.map(([action, target]) => judge.effect(action, target, { canonical: target[0] !== '~' }));
const runs = { seed: 7, numRuns: 120 };

test('the order of rules never changes an effect', () => {
  const orders = fc
    .array(ruleOf(effect), { maxLength: 10, size: 'max' })
    .chain((rules) => fc.tuple(fc.constant(rules), fc.shuffledSubarray(rules, { minLength: rules.length })));
  fc.assert(
    fc.property(defaults, orders, grants, (stated, [rules, shuffled], given) => {
      expect(effects(judging(stated, shuffled, given))).toEqual(effects(judging(stated, rules, given)));
    }),
    runs,
  );
});

test('adding a deny never loosens an effect', () => {
  fc.assert(
    fc.property(
      defaults,
      fc.array(ruleOf(effect)),
      ruleOf(pick('deny')),
      grants,
      (stated, rules, added, given) => {
        const before = effects(judging(stated, rules, given));
        const after = effects(judging(stated, [added, ...rules], given));
        return after.every((now, index) => STRICTNESS[now] >= STRICTNESS[before[index]]);
      },
    ),
    runs,
  );
});

test("a plan's answers for a folder hold for every file beneath it", () => {
  const rules = fc.array(ruleOf(effect, ['read', 'write']), { maxLength: 4 });
  const folders = ['work', 'work/a', 'work/b', 'work/a/b', 'home', 'home/a', 'home/b/a'].map(
    (name) => `/imagined/${name}`,
  );
  fc.assert(
    fc.property(defaults, rules, grants, (stated, list, given) => {
      const plan = judging(stated, list, given).plan();
      return folders.every((folder) => {
        const files = PATHS.map((path) => `${folder}/${path}`);
        const hidden = files.filter((file) => plan.hides(file, false));
        return (
          (plan.mayHideBeneath(folder) || hidden.length === 0) &&
          (!plan.hides(folder, true) || hidden.length === files.length) &&
          (!plan.deniesWrite(folder, true) || files.every((file) => plan.deniesWrite(file, false)))
        );
      });
    }),
    { ...runs, numRuns: 600 },
  );
});

test('every character but a wildcard is literal', () => {
  const text = fc.string({ unit: pick(...'ab.()[]{},!+@|^$\\*? "\n~é-'.split('')), minLength: 1 });
  fc.assert(
    fc.property(text, text, (head, tail) => {
      const trie = new PathTrie(false);
      for (const { segments } of parsePathPattern(`${escapePath(head)}*${escapePath(tail)}`))
        trie.add(segments, 1);
      const covers = (name) => trie.covering([name]).length > 0;
      return covers(`${head}x${tail}`) && !covers(`x${head}${tail}`) && !covers(`${head}${tail}x`);
    }),
    { ...runs, numRuns: 300 },
  );
});
