// A rule that nobody has trusted may still make things stricter. This copies such a rule with only those keys that
// the table of rule keys says it may retain.
import type { RuleSpec } from '../../../policy-schema/schema';
import { restricts, type Rule } from '../rule';
import { keysWhere } from '../rule-keys';

const RETAINED_KEYS = keysWhere(({ untrusted }) => untrusted === 'retained');
const DROPPED_KEYS = keysWhere(({ untrusted, compared }) => untrusted === 'dropped' && compared !== 'never');

export function hasKeyThatNeedsTrust(rule: RuleSpec): boolean {
  return DROPPED_KEYS.some((key) => rule[key]);
}

/** Returns the `deny` and `ask` rules, each without the keys that need trust. */
export function restrictionsOf(rules: Rule[]): Rule[] {
  return rules.filter(restricts).map((rule) => {
    const { name, source, key, origin } = rule;
    const safe = RETAINED_KEYS.filter((one) => one in rule);
    const taken: Partial<RuleSpec> = Object.fromEntries(safe.map((one) => [one, rule[one]]));
    return { ...taken, name, source, key, origin, untrusted: true };
  });
}
