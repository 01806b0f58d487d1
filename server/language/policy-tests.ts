import type { TestSpec } from '../../policy-schema/schema';
import { type Asker, askerWithoutSession, Judge } from '../judge/judge';
import type { Policy } from '../policy/policy';
import type { LocatedTestResult } from '../policy/lints/lint';
import { ACTIONS } from '../protocol/decision';
import type { TestResult } from '../protocol/language';
import { oneLine } from '../support/text';
import type { Candidate } from './candidate';

const NOON = 12 * 60;

/**
 * Returns a function that points one judge at one asker after another, so that git is asked only once about each
 * path.
 */
export function judgeFor(
  { workspace, surroundings }: Pick<Candidate, 'workspace' | 'surroundings'>,
  policy: Policy,
): (asker: Partial<Asker>) => Judge {
  const nobody = askerWithoutSession({ agent: undefined, user: undefined, task: undefined, level: 'staged' });
  const asker = { ...nobody };
  const judge = new Judge({ policy, workspace, folders: surroundings.folders, asker });
  return (next) => {
    Object.assign(asker, nobody, next);
    return judge;
  };
}

/** Runs the tests of every file of a valid candidate, each against the whole layer. */
export function runTests(candidate: Candidate): LocatedTestResult[] {
  const tests = [...candidate.files.values()].flatMap(({ yaml, spec }) =>
    (spec?.tests ?? []).map((test, index) => ({ yaml, test, index })),
  );
  if (tests.length === 0) return [];
  const judge = judgeFor(candidate, candidate.alone());
  judge({}).prefetch(tests.flatMap(({ test }) => test.read ?? test.write ?? test.delete ?? []));
  return tests.map(({ yaml, test, index }) => ({
    file: yaml.file,
    range: yaml.rangeOf(['tests', index]),
    ...runTest(test, judge),
    yaml,
    index,
  }));
}

export function publicResult({ yaml, index, ...result }: LocatedTestResult): TestResult {
  return result;
}

function runTest(
  test: TestSpec,
  judge: (asker: Partial<Asker>) => Judge,
): Omit<TestResult, 'file' | 'range'> {
  const action = ACTIONS.find((each) => test[each] !== undefined) ?? 'read';
  const target = test[action] ?? '';
  const { agent, user, task, labels = [], level = 'staged', own = false, cwd = '.', method, args } = test;
  const time = new Date(2001, 0, 15, 0, test.time ?? NOON);
  const { effect, rule, source, reason } = judge({
    agent,
    user,
    task,
    labels,
    level,
    time,
    owns: () => own,
  }).access({
    action,
    target,
    cwd,
    shell: test.shell,
    method,
    args,
  });

  const passed = effect === test.expect && (test.rule === undefined || test.rule === rule);
  const wanted = test.rule === undefined ? test.expect : `${test.expect} by rule \`${test.rule}\``;
  const got = rule === null ? effect : `${effect} by rule \`${rule}\``;
  return {
    name: test.name ?? `${test.expect} ${action} ${oneLine(target)}`,
    passed,
    expected: test.expect,
    effect,
    rule,
    source,
    message: passed ? null : `expected ${wanted}, but got ${got}${source ? ` (${source})` : ''}: ${reason}`,
  };
}
