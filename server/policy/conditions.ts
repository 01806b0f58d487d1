// This is the one table of the conditions under a rule's `when`. A condition that is added to the schema does not
// compile until it has an entry here, which the engine, the lints and the descriptions of rules all read.
import type { RuleSpec } from '../../policy-schema/schema';
import { matchesWildcard, parseWildcard } from './matching/wildcard';
import { type Access, type Asker, type FileAccess, isFileAccess, type Rule } from './rule';
import type { Wording } from './wording';

type Conditions = Required<NonNullable<RuleSpec['when']>>;
export type ConditionKey = keyof Conditions;

type Condition<Value> = {
  describe(value: Value, wording: Wording): string;
  /** What the editor offers as values, beyond the schema's own words. */
  offers: 'agent' | 'user' | 'task' | 'labels' | 'nothing';
} & (
  | { about: 'asker'; holds(value: Value, asker: Asker): boolean }
  | { about: 'file'; holds(value: Value, asker: Asker, access: FileAccess, rule: Rule): boolean }
);

export const CONDITIONS: { [Key in ConditionKey]: Condition<Conditions[Key]> } = {
  agents: {
    about: 'asker',
    offers: 'agent',
    holds: (agents, { agent }) =>
      matchesAny(
        agents.flatMap((name) => [name, `${name}/*`]),
        agent,
      ),
    describe: (agents, { anyOf }) => `the agent is ${anyOf(agents)}`,
  },
  users: {
    about: 'asker',
    offers: 'user',
    holds: (users, { user }) => matchesAny(users, user),
    describe: (users, { anyOf }) => `the user is ${anyOf(users)}`,
  },
  tasks: {
    about: 'asker',
    offers: 'task',
    holds: (tasks, { task }) => matchesAny(tasks, task),
    describe: (tasks, { anyOf }) => `the task is ${anyOf(tasks)}`,
  },
  labels: {
    about: 'asker',
    offers: 'labels',
    holds: (labels, asker) => labels.some((label) => asker.labels.includes(label)),
    describe: (labels, { anyOf }) => `the session is labelled ${anyOf(labels)}`,
  },
  hours: {
    about: 'asker',
    offers: 'nothing',
    holds(spans, { time }) {
      const minute = time.getHours() * 60 + time.getMinutes();
      return spans.some(({ start, end }) =>
        start < end ? minute >= start && minute < end : minute >= start || minute < end,
      );
    },
    describe: (spans) =>
      `the time is ${spans.map(({ start, end }) => `from ${clockTime(start)} to ${clockTime(end)}`).join(' or ')}`,
  },
  // This comes before `ignored`, because where it fails git need not be asked.
  own: {
    about: 'file',
    offers: 'nothing',
    holds: (isOwn, asker, { path }) => isOwn === asker.owns(path),
    describe: (isOwn) => `the session ${isOwn ? 'made' : 'did not make'} the file`,
  },
  ignored: {
    about: 'file',
    offers: 'nothing',
    holds(isIgnored, _, access, { effect }) {
      const answer = access.ignored();
      // Where git cannot say, the condition holds only for a rule that allows nothing.
      return answer === null ? effect !== 'allow' : answer === isIgnored;
    },
    describe: (isIgnored) => `git ${isIgnored ? 'ignores' : 'does not ignore'} the path`,
  },
};

export const CONDITION_KEYS = Object.keys(CONDITIONS) as ConditionKey[];
const ASKER_KEYS = CONDITION_KEYS.filter((key) => CONDITIONS[key].about === 'asker');
const FILE_KEYS = CONDITION_KEYS.filter((key) => CONDITIONS[key].about === 'file');

function matchesAny(patterns: string[], value: string | undefined): boolean {
  return !!value && patterns.some((pattern) => matchesWildcard(parseWildcard(pattern), value));
}

export function clockTime(minutes: number): string {
  return [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');
}

function valueOf<Key extends ConditionKey>(rule: RuleSpec, key: Key): Conditions[Key] | undefined {
  const when: Partial<Conditions> | undefined = rule.when;
  return when?.[key];
}

/** A condition about a file holds where there is no file to test. */
function conditionHolds<Key extends ConditionKey>(
  key: Key,
  rule: Rule,
  asker: Asker,
  access?: FileAccess,
): boolean {
  const value = valueOf(rule, key);
  if (value === undefined) return true;
  const condition: Condition<Conditions[Key]> = CONDITIONS[key];
  if (condition.about === 'asker') return condition.holds(value, asker);
  return !access || condition.holds(value, asker, access, rule);
}

/** Returns whether the rule's conditions on who asks, and when, all hold. */
export function holdsForAsker(rule: Rule, asker: Asker): boolean {
  return !rule.when || ASKER_KEYS.every((key) => conditionHolds(key, rule, asker));
}

/** Returns whether the rule may hold for one file and not for the next, though its patterns cover both. */
export function dependsOnFile({ when }: Rule): boolean {
  return when !== undefined && FILE_KEYS.some((key) => when[key] !== undefined);
}

/** Returns whether all of the rule's conditions hold for this access. */
export function holds(rule: Rule, access: Access, asker: Asker): boolean {
  if (!holdsForAsker(rule, asker) || rule.holds?.(access, asker) === false) return false;
  return (
    !rule.when || !isFileAccess(access) || FILE_KEYS.every((key) => conditionHolds(key, rule, asker, access))
  );
}

export function describeConditions(rule: RuleSpec, wording: Wording): string[] {
  return CONDITION_KEYS.flatMap(<Key extends ConditionKey>(key: Key) => {
    const value = valueOf(rule, key);
    const condition: Condition<Conditions[Key]> = CONDITIONS[key];
    return value === undefined ? [] : condition.describe(value, wording);
  });
}
