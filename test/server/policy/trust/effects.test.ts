import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Judge } from '../../../../server/judge/judge';
import { patternProblem } from '../../../../server/policy/matching/patterns';
import { askerWith } from '../../../../server/policy/trust/effects/circumstances';
import { DifferenceSearch } from '../../../../server/policy/trust/effects/differences';
import { describeEffects } from '../../../../server/policy/trust/effects/summary';
import { STRICTNESS } from '../../../../server/protocol/decision';
import { imagine, recommended, rules } from '../../../support/judging';

const preset = (more?) => ({ ...recommended, ...more });
const withRules = (...rows) => preset({ rules: rules(...rows) });
const policyOf = (workspace, others?) => imagine({ ...others, workspace }).policy;
const effectsOf = (before, after, others?) =>
  describeEffects(policyOf(before, others), policyOf(after, others));
const many = Array.from({ length: 24 }, (_, index) => `pkg/${index}`);

const edit = (effect, action, patterns, before, after, ...more) =>
  [before, after].map((keys) => withRules([effect, action, patterns, keys], ...more));
const added = (...row) => [preset(), withRules(row)];

test.each([
  [
    [preset(), preset({ disable: 'env-files' })],
    [
      'Agents could now read `.env` and `.env.*` in any folder.',
      'Agents could now ask to write `.env` and `.env.*` in any folder.',
    ],
  ],
  [
    edit('deny', 'read', 'hr', {}, { except: 'hr/open' }),
    ['Agents could now read `hr/open`.', 'Agents could now ask to write `hr/open`.'],
  ],
  [
    edit('deny', 'write', '**/*.sql', {}, { except: 'test' }),
    ['Agents could now ask to write `*.sql` in `test`.'],
  ],
  [
    edit('allow', 'write', many, {}, { write: [...many, 'scripts/'] }),
    ['Writing `scripts/` no longer asks.'],
  ],
  [edit('allow', 'write', '{a,b}', {}, { write: '{a,b,c}' }), ['Writing `c` no longer asks.']],
  [
    edit('allow', 'write', 'src/lib', {}, { write: 'src' }),
    ['Writing `src` (beyond `src/lib`) no longer asks.'],
  ],
  [
    [preset(), preset({ defaults: { write: 'allow' } })],
    ['Writing files that no rule names no longer asks.'],
  ],
  [
    edit('deny', 'write', 'x', { write: ['x', '**/*.lock'] }, {}, ['allow', 'write', 'src']),
    ['Agents could now write `*.lock` in `src`.', 'Agents could now ask to write `*.lock` in any folder.'],
  ],
  [
    [{}, { disable: 'env-files' }].map((more) =>
      preset({ ...more, rules: rules(['allow', 'write', ['a', 'b', 'c']]) }),
    ),
    [
      'Agents could now read `.env` and `.env.*` in any folder.',
      'Agents could now write `.env` and `.env.*` in `a`, `b` and `c`.',
      'Agents could now ask to write `.env` and `.env.*` in any folder.',
    ],
  ],
  [
    edit('ask', 'run', 'make', {}, { host: true }),
    ['Agents could now ask to run `make` outside the sandbox, with your credentials.'],
  ],
  [
    added('allow', 'net', 'a.test', { methods: ['GET', 'HEAD'] }),
    ['Reaching `a.test` no longer asks, when the method is `GET` or `HEAD`.'],
  ],
  [
    edit('allow', 'net', 'a.test', { methods: 'GET' }, {}),
    ['Reaching `a.test` no longer asks, unless the method is `GET`.'],
  ],
  [
    edit('allow', 'net', 'a.test', {}, { private: true }),
    ['Agents could now reach `a.test` at a private address.'],
  ],
  [
    edit('allow', 'write', 'a', { when: { agents: 'one' } }, { when: { agents: ['one', 'two'] } }),
    ['Writing `a` no longer asks, when the agent is `two`.'],
  ],
  [
    edit('deny', 'run', 'deploy', {}, { when: { hours: '22:00-06:00' } }),
    ['Agents could now run `deploy`, when the time is from 06:00 to 22:00.'],
  ],
  [
    edit('allow', 'tool', 'db/query', { limit: '5/min' }, {}),
    ['Agents could now use `db/query`, when that was done 5 times this minute already.'],
  ],
  [
    added('allow', 'tool', 'db/query', { args: { table: 'logs' } }),
    ['Using `db/query` no longer asks, when `table` is `logs`.'],
  ],
  [added('allow', 'run', 'make'), ['Running `make` where there is no sandbox no longer asks.']],
  [
    added('allow', 'run', 'make', { host: true, reveal: '.env' }),
    [
      'Agents could now run `make` outside the sandbox, with your credentials.',
      'Running `make` now reveals `.env`.',
    ],
  ],
  [
    edit('deny', 'run', 'make', { freeze: true }, {}),
    ['Trying to run `make` no longer freezes the session.'],
  ],
  [edit('ask', 'run', 'make', { risk: 'critical' }, {}), ['A grant could now let agents run `make`.']],
  [
    edit('allow', 'delegate', 'explore', { scope: { read: 'src' } }, {}),
    ['Delegating to `explore` no longer confines the subagent to `read src`.'],
  ],
  [
    edit('allow', 'read', 'hr', { label: 'pii' }, {}, ['deny', 'net', '*', { when: { labels: 'pii' } }]),
    ['Reading `hr` no longer labels the session `pii`.'],
  ],
  [
    edit('allow', 'tool', 'hr/*', {}, { audit: 'none' }),
    ['Traces would hold only the decision where agents use `hr/*`.'],
  ],
  [[preset(), preset({ sandbox: { env: 'TOKEN' } })], ['Commands are given your variable TOKEN.']],
])('looser %#: $1', ([before, after], sentences) => {
  expect(effectsOf(before, after).loosens).toEqual(sentences);
  expect(effectsOf(after, before)).toMatchObject({
    loosens: [],
    tightens: expect.arrayContaining([expect.any(String)]),
  });
});

test.each([
  [
    'a reworded pattern',
    edit('allow', 'write', 'docs', {}, { write: 'docs/**' }),
    'Changing rule `r0` made no difference',
  ],
  ['an allowance that a denial beats', added('allow', 'read', '.env'), 'Adding rule `r0` made no difference'],
  ['a label that nothing depends on', edit('allow', 'read', 'hr', { label: 'pii' }, {}), 'no longer labels'],
  ['more redaction', [preset(), preset({ trace: { redact: 'phone' } })], 'Traces leave out'],
])('%s is mentioned, and not called looser', (_, [before, after], words) => {
  expect(effectsOf(before, after)).toEqual({
    loosens: [],
    tightens: [],
    alsoChanges: [expect.stringContaining(words)],
  });
});

test("what the user's or the machine's layer still forbids is not called looser", () => {
  for (const layer of ['user', 'machine']) {
    const others = { [layer]: { rules: rules(['deny', 'read', ['**/.env', '**/.env.*']]) } };
    expect(effectsOf(preset(), preset({ disable: 'env-files' }), others).loosens).toEqual([]);
  }
});

test('a change that is too large to compare says so', () => {
  const paths = Array.from({ length: 4000 }, (_, index) => `pkg/${index}`);
  expect(effectsOf(preset(), withRules(['allow', 'write', paths])).loosens.slice(1)).toEqual([
    expect.stringMatching(/too large to compare in full, and may do more.*rule `r0`/),
  ]);
});

test('leaving the preset is compared in full', () => {
  const { loosens } = effectsOf(preset(), { defaults: { read: 'allow', write: 'ask', run: 'allow' } });
  expect(loosens.join()).toMatch(/could now read `\.env`.*`sudo`.* no longer asks/);
  expect(loosens.join()).not.toContain('too large');
});

test.each(['read', 'run', 'net', 'tool', 'delegate'])('any valid %s patterns can be compared', (action) => {
  const pieces = 'a b * ** / ? { } , . : ~ [ ] \\ - " é %2A https:// 8080 ::1 10.0.0.0/8 {a,b}'.split(' ');
  const pattern = fc
    .array(fc.constantFrom(...pieces, ' '), { minLength: 1, maxLength: 7 })
    .map((parts) => parts.join('').trim())
    .filter((text) => patternProblem(action, text) === null);
  const holds = (one, other, except) => {
    const allowed = ['allow', action, other];
    const versions = [{}, { except }].map((more) => ({ rules: rules(['deny', action, one, more], allowed) }));
    // An edit is explained, or else named as one that made no difference.
    expect(Object.values(effectsOf(versions[0], versions[1])).flat()).not.toEqual([]);
  };
  fc.assert(fc.property(pattern, pattern, pattern, holds), {
    seed: 18,
    numRuns: process.env.FAULT_SEED ? 1000 : 15,
  });
});

describe('against the engine', () => {
  const KINDS = {
    file: {
      actions: ['read', 'write', 'delete'],
      patterns: ['a', 'a/b', '**/b', 'a/*.md', '**/*.md', '{a,c}/d', '~/n', '**'],
      targets: ['a/x', 'a/b/x', 'a/x.md', 'a/b/x.md', 'a/d/x', 'c/d/x', 'c/b', 'x', 'x.md', '~/n/x', '~/n/b'],
      keys: [{ when: { own: true } }],
    },
    run: {
      actions: ['run'],
      patterns: ['git', 'git tag', 'git tag --force', 'git --force', 'make', 'ma*', '*'],
      targets: ['git log', 'git tag', 'git tag --force', 'git log --force', 'make', 'man', 'other'],
      keys: [{ limit: '2/hour' }],
    },
    net: {
      actions: ['net'],
      patterns: ['a.test', '*.a.test', 'b.a.test', 'https://a.test/v1', 'a.test:8080', '10.0.0.0/8', '*'],
      targets: [
        'https://a.test/',
        'https://a.test/v1/x',
        'http://a.test:8080/',
        'https://b.a.test/',
        'https://c.a.test/',
        'a.test:443',
        'http://10.1.1.1/',
        'https://z.test/',
      ],
      keys: [{ methods: ['GET'] }, { methods: ['POST'] }],
    },
    tool: {
      actions: ['tool'],
      patterns: ['db/*', 'db/get_*', '*/drop', 'db/drop', '*'],
      targets: ['db/get_a', 'db/drop', 'db/x', 'fs/drop', 'fs/x'],
      keys: [{ args: { table: 'logs' } }],
    },
  };
  const effect = fc.constantFrom('allow', 'ask', 'deny');

  function versions({ actions, patterns, keys }) {
    const some = (least) => fc.subarray(patterns, { minLength: least, maxLength: least + 1 });
    const more = fc.constantFrom({}, {}, {}, { when: { agents: 'one' } }, ...keys);
    const rule = fc
      .tuple(effect, fc.constantFrom(...actions), some(1), some(0), more)
      .filter(([one, , , , { limit }]) => !(limit && one === 'deny'))
      .map(([one, action, targets, except, rest]) => [one, action, targets, { except, ...rest }]);
    const defaults = fc.record(Object.fromEntries(actions.map((action) => [action, effect])));
    const edited = (old) =>
      fc.oneof(
        fc.constant(old),
        rule,
        some(1).map((targets) => old.with(2, targets)),
        some(0).map((except) => old.with(3, { ...old[3], except })),
      );
    return fc.tuple(defaults, defaults, fc.array(rule, { maxLength: 3 })).chain(([first, second, old]) =>
      fc
        .tuple(
          fc.constantFrom(first, first, first, second),
          fc.tuple(...old.map(edited)),
          fc.array(rule, { maxLength: 1 }),
        )
        .map(([next, kept, fresh]) => [
          { defaults: first, rules: rules(...old) },
          { defaults: next, rules: rules(...kept, ...fresh) },
        ]),
    );
  }

  /** This goes by the judge that hooks and `check` use, from a request's text. */
  function judgeOf(workspace) {
    const asker = askerWith({});
    const { policy } = imagine({ workspace });
    const judge = new Judge({ policy, workspace: policy.site, folders: policy.site, asker });
    return (request, facts, level = 'staged') => {
      Object.assign(asker, askerWith(facts), { level });
      const { effect, grantable } = judge.access({
        cwd: '.',
        method: facts.method,
        args: facts.args,
        ...request,
      });
      return { strictness: STRICTNESS[effect], grantable };
    };
  }

  function requestOf({ action, path, command, endpoint, name }) {
    if (!endpoint) return { action, target: path ?? name ?? command.words.map(({ text }) => text).join(' ') };
    const { host, port, request, address } = endpoint;
    const target = request
      ? `${request.scheme}://${host}:${port}/${request.path.join('/')}`
      : `${host}:${port}`;
    return { action, target, address: address?.toString() };
  }

  // The search cannot try everything, so a longer run may find a rare policy in which it misses a request.
  const runs = { seed: Number(process.env.FAULT_SEED ?? 18), numRuns: process.env.FAULT_SEED ? 600 : 25 };

  test.each(Object.entries(KINDS))(
    '%s: all that is called looser or stricter has a request that is',
    (_, kind) => {
      let checked = 0;
      const holds = ([before, after]) => {
        const [old, next] = [before, after].map(judgeOf);
        for (const { example, direction } of new DifferenceSearch(policyOf(before), policyOf(after))
          .differences) {
          const { access, facts, isUnconfined } = example;
          const [was, is] = [old, next].map((judge) =>
            judge(requestOf(access), facts, isUnconfined ? 'checked' : 'staged'),
          );
          const gain = was.strictness - is.strictness || Number(is.grantable) - Number(was.grantable);
          expect(Math.sign(gain)).toBe(direction === 'looser' ? 1 : -1);
          checked++;
        }
      };
      fc.assert(fc.property(versions(kind), holds), runs);
      expect(checked).toBeGreaterThan(20);
    },
  );

  test.each(Object.entries(KINDS))(
    '%s: where any request is decided more loosely, something is called looser',
    (_, kind) => {
      const circumstances = [
        {},
        { own: true, method: 'POST', args: { table: 'logs' }, used: { count: 2, per: 'hour' } },
      ];
      const allFacts = circumstances.flatMap((facts) => [facts, { ...facts, agent: 'one' }]);
      const requests = kind.actions.flatMap((action) => kind.targets.map((target) => ({ action, target })));
      let looser = 0;
      const holds = ([before, after]) => {
        const [old, next] = [before, after].map(judgeOf);
        const gained = requests.filter((request) =>
          allFacts.some((facts) => next(request, facts).strictness < old(request, facts).strictness),
        );
        looser += Math.sign(gained.length);
        expect(effectsOf(before, after).loosens.length > 0 ? [] : gained).toEqual([]);
      };
      fc.assert(fc.property(versions(kind), holds), runs);
      expect(looser).toBeGreaterThan(5);
    },
  );
});
