// Finds where two policies could differ: the patterns that only one of them has in that role.
import { type Action, ACTIONS, isFileAction } from '../../../protocol/decision';
import { fullest } from '../../audit';
import { getOrCreate } from '../../matching/wildcard';
import type { Policy } from '../../policy';
import { actionsOf, lowersAudit, type Rule } from '../../rule';
import { onlyAllows, termsOf } from '../compare-rules';

export interface EditedPattern {
  action: Action;
  text: string;
  /** This is null for the pattern that stands for a default. */
  rule: Rule | null;
  isException?: boolean;
  /** Whether the pattern is in the new policy, and not in the old one. */
  isAdded?: boolean;
  /** Whether an edit of this kind can ever give agents more. */
  mayLoosen: boolean;
}

export interface WrittenPattern {
  action: Action;
  text: string;
  rule: Rule;
  isException: boolean;
}

export function writtenPatterns(rule: Rule): WrittenPattern[] {
  return actionsOf(rule).flatMap((action) => [
    ...(rule[action] ?? []).map((text) => ({ action, text, rule, isException: false })),
    ...(rule.except ?? []).map((text) => ({ action, text, rule, isException: true })),
  ]);
}

function termsIn({ trace }: Policy, rule: Rule): string {
  return termsOf(rule) + (rule.audit ? fullest([rule.audit, trace.audit]) : '');
}

function* patternsOnlyIn(one: Policy, other: Policy, areAdded: boolean): Iterable<EditedPattern> {
  const others = new Map<string, Rule[]>();
  for (const rule of other.allRules) getOrCreate(others, rule.key, () => []).push(rule);
  const roleOf = ({ action, text, isException }: WrittenPattern): string =>
    `${action} ${isException} ${text}`;
  for (const rule of one.allRules) {
    const terms = termsIn(one, rule);
    const same = others.get(rule.key)?.filter((each) => termsIn(other, each) === terms) ?? [];
    if (same.includes(rule)) continue;
    const known = new Set(same.flatMap(writtenPatterns).map(roleOf));
    for (const pattern of writtenPatterns(rule)) {
      const { action, isException } = pattern;
      // Where the whole rule comes or goes, its exceptions are no edit of their own.
      if (known.has(roleOf(pattern)) || (isException && !same.some((each) => each[action]))) continue;
      const coversMore = areAdded !== isException;
      // Any rule that goes may have outweighed one that has less recorded.
      const mayRecordLess = coversMore ? lowersAudit(rule) : one.lowersAudit || other.lowersAudit;
      const mayOpen = coversMore ? rule.effect !== 'deny' : !onlyAllows(rule);
      yield { ...pattern, isAdded: areAdded, mayLoosen: mayOpen || mayRecordLess };
    }
  }
}

/** The defaults come first, since they reach furthest. */
export function editedPatterns(before: Policy, after: Policy): EditedPattern[] {
  const defaultsOf = ({ pool, ceiling }: Policy, action: Action): string =>
    [pool, ceiling].map((each) => each?.defaults[action]?.effect).join();
  return [
    ...ACTIONS.filter((action) => defaultsOf(before, action) !== defaultsOf(after, action)).map((action) => ({
      action,
      text: isFileAction(action) ? '**' : '*',
      rule: null,
      mayLoosen: true,
    })),
    ...patternsOnlyIn(after, before, true),
    ...patternsOnlyIn(before, after, false),
  ];
}
