// Says how much of an access is recorded. This is apart from deciding it, so that an access which is denied because
// its session is frozen, or which passes unjudged, leaves no more in the trace than any other.
import { type Audit, AUDITS } from '../protocol/decision';
import { holds } from './conditions';
import type { Policy } from './policy';
import { type Access, type Asker, isFileAccess, lowersAudit, restricts, type Rule } from './rule';
import type { EnforcedKeys, KeysLeftTo } from './rule-keys';

export type AuditKeys = EnforcedKeys<'audit', KeysLeftTo<'audit'>>;

export const recordsLess = (one: Audit, other: Audit): boolean => AUDITS.indexOf(one) < AUDITS.indexOf(other);

/** Returns the fullest of these levels, or undefined where there is none. */
export function fullest(levels: (Audit | undefined)[]): Audit | undefined {
  return AUDITS.findLast((level) => levels.includes(level));
}

/**
 * A rule that a person wrote asks for `full` unless it says otherwise, and so does a built-in restriction. Airlock's
 * other rules have no say, since nobody could give them the key.
 */
export function auditAskedBy(rule: Rule): Audit | undefined {
  const hasSay = rule.origin === 'file' || (rule.origin === 'built-in' && restricts(rule));
  return rule.audit ?? (hasSay ? 'full' : undefined);
}

/** Returns the fullest level that a matching rule asks for, or undefined where no rule has a say. */
export function auditOf(policy: Policy, asker: Asker, given: Access): Audit | undefined {
  // An agent could name a link so that a rule matches it, and so keep any file's changes off the record.
  const access = isFileAccess(given) ? { ...given, aliases: [] } : given;
  const matches = [policy.pool, policy.ceiling].flatMap((pool) => pool?.rules.matches(access) ?? []);
  const level = fullest(
    matches
      .filter(({ rule, guessed, loose }) => !((guessed || loose) && lowersAudit(rule)))
      .filter(({ rule }) => auditAskedBy(rule) && holds(rule, access, asker))
      .map(({ rule }) => auditAskedBy(rule)),
  );
  return level && fullest([level, policy.trace.audit]);
}
