import { test } from 'vitest';
import { imagine, recommended, rules, useGoverned } from '../support/judging';
import { expectRatio, timeInTurns } from './measure';

const KINDS = [
  (n) => ['allow', 'write', `pkg${n}/src`],
  (n) => ['deny', 'read', `**/*.kind${n}`],
  (n) => ['ask', 'run', `git verb${n}`],
  (n) => ['allow', 'net', `*.site${n}.example.com`],
  (n) => ['deny', 'tool', `server${n}/drop_*`],
];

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
  const tasks = ['node_modules', 'src'].map((folder) => {
    const paths = Array.from({ length: 20_000 }, (_, n) => world.path(`${folder}/p${n % 1000}/lib/f${n}.js`));
    return () => {
      const call = judge();
      call.prefetch(paths);
      return paths.map((path) => call.effect('write', path, { canonical: true }));
    };
  });
  const [ours, theirs] = await timeInTurns(tasks, { rounds: 5, warmUp: 1 });
  expectRatio('20,000 paths that git is asked about, against as many others', { ours, theirs, atMost: 10 });
});
