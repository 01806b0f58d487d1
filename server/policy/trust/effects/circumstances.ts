// The same access can be decided in several ways, by who asks, when and how. This lists the circumstances that the
// rules for an access tell apart, and says in words under which of them something happens.
import type { Period } from '../../../../policy-schema/values';
import { clockTime, CONDITION_KEYS, CONDITIONS, type ConditionKey } from '../../conditions';
import { type Access, type Asker, isFileAccess, type Rule } from '../../rule';
import { anyOf, quote } from '../../wording';
import { fill } from './samples';

/** Where an access's rules tell more circumstances apart, the plainest ones are tried. */
const MAX_CIRCUMSTANCES = 256;
/** Of each thing that varies, only this many values are tried together with the values of another. */
const COMBINED_VALUES = 16;
const DAY = 24 * 60;
const PERIODS: Period[] = ['min', 'hour', 'session'];
const METHODS = ['POST', 'PUT', 'PATCH', 'DELETE', 'GET', 'OTHER'];

export interface Facts extends Pick<Asker, 'agent' | 'user' | 'task'> {
  labels?: string[];
  minute?: number;
  own?: boolean;
  ignored?: boolean;
  method?: string;
  args?: Record<string, string>;
  /** How often the rules that match have been used. */
  used?: Rule['limit'];
}

/** One thing that can vary. Its first value is the one that no rule names. */
export interface Dimension {
  values: { facts: Facts; words: string }[];
  /** Gives a clause for some of the values, such as "the method is `GET`". */
  clause(words: string): string;
}

/** A value for each dimension, by its index. */
export type Circumstance = number[];

function dimension(clause: Dimension['clause'], named: [string, Facts][], plain: Facts = {}): Dimension {
  const values = [...new Map(named)].map(([words, facts]) => ({ words, facts }));
  return { clause, values: [{ words: '', facts: plain }, ...values] };
}

function ofNames(key: 'agents' | 'users' | 'tasks', fact: 'agent' | 'user' | 'task') {
  return (rules: Rule[]): Dimension =>
    dimension(
      (words) => `the ${fact} is ${words}`,
      rules.flatMap(({ when }) => when?.[key] ?? []).map((name) => [quote(name), { [fact]: fill(name) }]),
    );
}

function ofFile(key: 'own' | 'ignored') {
  const words = CONDITIONS[key].describe(true, { quote, anyOf, allOf: anyOf });
  return (rules: Rule[]): Dimension =>
    dimension(String, rules.some(({ when }) => when?.[key] !== undefined) ? [[words, { [key]: true }]] : []);
}

/** A condition that is added to the schema does not compile until it can be varied here. */
const OF_CONDITIONS: Record<ConditionKey, (rules: Rule[]) => Dimension> = {
  agents: ofNames('agents', 'agent'),
  users: ofNames('users', 'user'),
  tasks: ofNames('tasks', 'task'),
  own: ofFile('own'),
  ignored: ofFile('ignored'),
  labels: (rules) =>
    dimension(
      (words) => `the session is labelled ${words}`,
      rules.flatMap(({ when }) => when?.labels ?? []).map((label) => [quote(label), { labels: [label] }]),
    ),
  hours(rules) {
    const spans = rules.flatMap(({ when }) => when?.hours ?? []);
    const edges = [...new Set(spans.flatMap(({ start, end }) => [start % DAY, end % DAY]))].sort(
      (a, b) => a - b,
    );
    const values = edges.map((minute, index) => ({
      words: `from ${clockTime(minute)} to ${clockTime(edges[(index + 1) % edges.length] ?? 0)}`,
      facts: { minute },
    }));
    return { clause: (words) => `the time is ${words}`, values };
  },
};

/** `rules` are those whose targets match the access. */
export function dimensionsOf(rules: Rule[]): Dimension[] {
  if (rules.length === 0) return [];
  const methods = rules.flatMap((rule) => rule.methods ?? []).map((method) => method.toUpperCase());
  const filled = (args: Record<string, string>): Facts['args'] =>
    Object.fromEntries(Object.entries(args).map(([name, pattern]) => [name, fill(pattern)]));
  const all = [
    ...CONDITION_KEYS.map((key) => OF_CONDITIONS[key](rules)),
    dimension(
      (words) => `the method is ${words}`,
      methods.map((method) => [quote(method), { method }]),
      { method: METHODS.find((method) => !methods.includes(method)) },
    ),
    dimension(
      String,
      rules
        .flatMap(({ args }) => (args ? [args] : []))
        .map((args): [string, Facts] => [
          Object.entries(args)
            .map(([name, pattern]) => `${quote(name)} is ${quote(pattern)}`)
            .join(' and '),
          { args: filled(args) },
        ]),
    ),
    dimension(
      (words) => `that was done ${words} already`,
      rules
        .flatMap(({ limit }) => limit ?? [])
        .map((used) => [`${used.count} times this ${used.per === 'min' ? 'minute' : used.per}`, { used }]),
    ),
  ];
  return all.filter(({ values }) => values.length > 1);
}

export function circumstancesOf(dimensions: Dimension[]): Circumstance[] {
  const plainness = (circumstance: Circumstance): number => circumstance.filter(Boolean).length;
  return dimensions.reduce<Circumstance[]>(
    (earlier, { values }) =>
      earlier
        .flatMap((start) =>
          values
            .slice(0, start.some(Boolean) ? COMBINED_VALUES : MAX_CIRCUMSTANCES)
            .map((_, index) => [...start, index]),
        )
        .sort((a, b) => plainness(a) - plainness(b))
        .slice(0, MAX_CIRCUMSTANCES),
    [[]],
  );
}

export function factsOf(dimensions: Dimension[], circumstance: Circumstance): Facts {
  const parts = dimensions.map(({ values }, index) => values[circumstance[index] ?? 0]?.facts);
  return parts.reduce<Facts>((all, part) => ({ ...all, ...part }), {});
}

/** Returns a clause such as "when the method is `GET`", or an empty text where these are all the circumstances. */
export function describeCircumstances(dimensions: Dimension[], some: Circumstance[]): string {
  const clauses = { when: [] as string[], unless: [] as string[] };
  for (const [place, one] of dimensions.entries()) {
    const taken = new Set(some.map((circumstance) => circumstance[place]));
    if (taken.size === one.values.length) continue;
    const isNamed = one.values.every(({ words }, index) => words !== '' || !taken.has(index));
    const values = one.values.filter((_, index) => taken.has(index) === isNamed);
    clauses[isNamed ? 'when' : 'unless'].push(one.clause(values.map(({ words }) => words).join(' or ')));
  }
  const { when, unless } = clauses;
  return [
    when.length > 0 && `when ${when.join(' and ')}`,
    unless.length > 0 && `unless ${unless.join(' or ')}`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function askerWith({ agent, user, task, labels = [], minute = DAY / 2, own, used }: Facts): Asker {
  return {
    agent,
    user,
    task,
    labels,
    time: new Date(2001, 0, 15, 0, minute),
    level: 'staged',
    grants: [],
    owns: () => own === true,
    // What was done within a minute was done within the hour too.
    used: (_, per) => (used && PERIODS.indexOf(per) >= PERIODS.indexOf(used.per) ? used.count : 0),
  };
}

export function accessWith(access: Access, { ignored = false, method, args = {} }: Facts): Access {
  if (isFileAccess(access)) return { ...access, ignored: () => ignored };
  if (access.action === 'run') return access;
  if (access.action !== 'net') return { ...access, args };
  const { request } = access.endpoint;
  return request && method
    ? { ...access, endpoint: { ...access.endpoint, request: { ...request, method } } }
    : access;
}
