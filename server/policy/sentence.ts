import type { RuleSpec } from '../../policy-schema/schema';
import type { Action } from '../protocol/decision';
import { describeScope } from '../protocol/scope';
import { actionsOf, restricts } from './rule';

const MOST_LISTED = 8;

const OPENINGS = {
  allow: 'Agents may',
  ask: 'Agents must ask before they',
  deny: 'Agents may not',
  label: 'A session is marked once its agents',
};

function verbOf(rule: RuleSpec, action: Action): string {
  return {
    read: restricts(rule) ? 'read, write or delete' : 'read',
    write: rule.effect === 'allow' ? 'read, write and delete' : 'write or delete',
    delete: 'delete',
    run: 'run',
    net: 'reach',
    tool: 'use the tool',
    delegate: 'delegate to',
  }[action];
}

const clockTime = (minutes: number): string =>
  [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');

/** What bounds a rule, and what follows from it, each as a clause. */
export function boundsOf(
  { when = {}, args = {}, limit, scope, freeze }: RuleSpec,
  listed: (texts: string[]) => string,
  quote: (text: string) => string,
): string[] {
  const conditions = [
    when.agents && `the agent is ${listed(when.agents)}`,
    when.users && `the user is ${listed(when.users)}`,
    when.tasks && `the task is ${listed(when.tasks)}`,
    when.labels && `the session is labelled ${listed(when.labels)}`,
    when.hours &&
      `the time is ${when.hours.map(({ start, end }) => `from ${clockTime(start)} to ${clockTime(end)}`).join(' or ')}`,
    when.ignored !== undefined && `git ${when.ignored ? 'ignores' : 'does not ignore'} the path`,
    when.own !== undefined && `the session ${when.own ? 'made' : 'did not make'} the file`,
    ...Object.entries(args).map(([name, pattern]) => `${quote(name)} is ${quote(pattern)}`),
  ].filter(Boolean);
  return [
    scope && `confined to ${quote(describeScope(scope))}`,
    limit && `at most ${limit.count} times per ${limit.per === 'min' ? 'minute' : limit.per}`,
    conditions.length > 0 && `when ${conditions.join(' and ')}`,
    freeze && 'and an attempt freezes the session',
  ].filter((clause) => typeof clause === 'string');
}

/** A rule in one plain sentence. `quote` sets off each piece of the policy's own text. */
export function sentenceOf(rule: RuleSpec, quote: (text: string) => string): string {
  const listed = (texts: string[], type: 'conjunction' | 'disjunction' = 'disjunction'): string => {
    const rest = texts.length > MOST_LISTED ? [`${texts.length - MOST_LISTED} more`] : [];
    return new Intl.ListFormat('en', { type }).format([...texts.slice(0, MOST_LISTED).map(quote), ...rest]);
  };
  const { label } = rule;
  const targets = actionsOf(rule).map(
    (action) =>
      `${verbOf(rule, action)} ${listed(rule[action] ?? [], rule.effect === 'allow' ? 'conjunction' : 'disjunction')}`,
  );
  const parts = [
    `${OPENINGS[rule.effect ?? 'label']} ${targets.join(', and ')}`,
    rule.except?.length && `except ${listed(rule.except, 'conjunction')}`,
    rule.methods && `by ${listed(rule.methods)}`,
    rule.private && 'at private addresses too',
    rule.host && 'outside the sandbox and with your credentials',
    rule.reveal && `with the hidden ${listed(rule.reveal, 'conjunction')}`,
    rule.live && 'with no time limit',
    ...boundsOf(rule, listed, quote),
    label && `which labels the session ${quote(label)}`,
  ];
  return `${parts.filter(Boolean).join(', ')}.`;
}
