import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { imagine, recommended, rules, useGoverned } from '../support/judging';
import { projectRoot } from '../support/machine';
import { expectRatio, timeInTurns } from './measure';

const KINDS = [
  (n) => ['allow', 'write', `pkg${n}/src`],
  (n) => ['deny', 'read', `**/*.kind${n}`],
  (n) => ['ask', 'run', `git verb${n}`],
  (n) => ['allow', 'net', `*.site${n}.example.com`],
  (n) => ['deny', 'tool', `server${n}/drop_*`],
];

/** What both engines can say: a rule, the same as a Cedar `like`, and a target that it matches. */
const SHARED_KINDS = [
  (n) => [
    ['allow', 'write', `pkg${n}/src`],
    `/imagined/work/pkg${n}/src/*`,
    `/imagined/work/pkg${n}/src/lib/a.ts`,
  ],
  (n) => [['deny', 'write', `**/*.kind${n}`], `*.kind${n}`, `/imagined/work/pkg${n - 1}/src/a.kind${n}`],
  (n) => [['allow', 'net', `*.site${n}.example.com`], `*.site${n}.example.com`, `www.site${n}.example.com`],
  (n) => [['allow', 'tool', `server${n}/list_*`], `server${n}/list_*`, `server${n}/list_tables`],
];

test('a hundred rules, beside Cedar', async () => {
  const cedar = createRequire(join(projectRoot, 'test/support/tools/package.json'))(
    '@cedar-policy/cedar-wasm/nodejs',
  );
  const kindOf = (n) => SHARED_KINDS[n % 4](n);
  const shared = Array.from({ length: 100 }, (_, n) => kindOf(n));
  const policies = shared.map(
    ([[effect, action], like]) =>
      `${effect === 'allow' ? 'permit' : 'forbid'} (principal, action == Action::"${action}", resource) when { context.target like "${String(like)}" };`,
  );
  expect(cedar.preparsePolicySet('rules', { staticPolicies: policies.join('\n') }).type).toBe('success');
  const judge = imagine({ user: { rules: rules(...shared.map(([rule]) => rule)) } });
  // A fifth of them match no rule.
  const requests = Array.from({ length: 1000 }, (_, n) => kindOf(n % 125)).map(([[, action], , target]) => [
    action,
    target,
  ]);
  const byAirlock = () =>
    requests.map(([action, target]) => judge.effect(action, target, { canonical: true }));
  const byCedar = () =>
    requests.map(
      ([id, target]) =>
        cedar.statefulIsAuthorized({
          principal: { type: 'Agent', id: 'agent' },
          action: { type: 'Action', id },
          resource: { type: 'Workspace', id: 'work' },
          context: { target },
          entities: [],
          preparsedPolicySetId: 'rules',
        }).response.decision,
    );
  expect(byAirlock()).toEqual(byCedar());
  expect(new Set(byAirlock())).toEqual(new Set(['allow', 'deny']));
  const [ours, theirs] = await timeInTurns([byCedar, byAirlock], { rounds: 15, warmUp: 5 });
  expectRatio("Cedar's decision under 100 rules, against Airlock's", {
    ours,
    theirs,
    unit: 'µs',
    atLeast: 20,
  });
});

test('ten times the rules', async () => {
  const requests = Array.from({ length: 200 }, (_, n) => [
    ['write', `/imagined/work/pkg${n % 100}/src/lib/a.ts`],
    ['read', `/imagined/work/docs/a.kind${n % 100}`],
    ['run', `git verb${n % 100} --all`],
    ['net', `https://www.site${n % 100}.example.com/`],
    ['tool', `server${n % 100}/drop_table`],
  ]).flat();
  const tasks = [1000, 100].map((length) => {
    const judge = imagine({ user: { rules: rules(...Array.from({ length }, (_, n) => KINDS[n % 5](n))) } });
    return () => requests.map(([action, target]) => judge.effect(action, target, { canonical: true }));
  });
  // A thousand requests a round, so milliseconds a round are microseconds a decision.
  const [ours, theirs] = await timeInTurns(tasks, { warmUp: 10 });
  expectRatio('a decision under 1,000 rules, against 100', { ours, theirs, unit: 'µs', atMost: 2 });
});

test('the paths of an install', async () => {
  const { judge, world } = useGoverned(recommended, { '.gitignore': 'node_modules\n' });
  const asInstalled = { canonical: true, isInstalled: () => true };
  const tasks = ['node_modules', 'src'].map((folder) => {
    const paths = Array.from({ length: 20_000 }, (_, n) => world.path(`${folder}/p${n % 1000}/lib/f${n}.js`));
    return () => {
      const call = judge();
      call.prefetch(paths);
      return paths.map((path) => call.effect('write', path, asInstalled));
    };
  });
  expect(tasks.map((task) => new Set(task()))).toEqual([new Set(['allow']), new Set(['ask'])]);
  const [ours, theirs] = await timeInTurns(tasks, { rounds: 5, warmUp: 1 });
  expectRatio('20,000 paths that git is asked about, against as many others', { ours, theirs, atMost: 10 });
});
