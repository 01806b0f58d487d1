import type { RuleSpec } from '../../policy-schema/schema';
import type { Action } from '../protocol/decision';
import { actionsOf, restricts } from './rule';
import { clausesOf } from './rule-keys';

const MOST_LISTED = 8;

const OPENINGS = {
  allow: 'Agents may',
  ask: 'Agents must ask before they',
  deny: 'Agents may not',
  label: 'A session is marked once its agents',
  audit: 'Calls are traced where agents',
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

/** A rule in one plain sentence. `quote` sets off each piece of the policy's own text. */
export function sentenceOf(rule: RuleSpec, quote: (text: string) => string): string {
  const listed = (texts: string[], type: 'conjunction' | 'disjunction'): string => {
    const rest = texts.length > MOST_LISTED ? [`${texts.length - MOST_LISTED} more`] : [];
    return new Intl.ListFormat('en', { type }).format([...texts.slice(0, MOST_LISTED).map(quote), ...rest]);
  };
  const targets = actionsOf(rule).map(
    (action) =>
      `${verbOf(rule, action)} ${listed(rule[action] ?? [], rule.effect === 'allow' ? 'conjunction' : 'disjunction')}`,
  );
  const clauses = clausesOf(rule, {
    quote,
    allOf: (texts) => listed(texts, 'conjunction'),
    anyOf: (texts) => listed(texts, 'disjunction'),
  });
  return `${[`${OPENINGS[rule.effect ?? (rule.label ? 'label' : 'audit')]} ${targets.join(', and ')}`, ...clauses].join(', ')}.`;
}
