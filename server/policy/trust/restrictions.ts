// What can be taken from a rule that nobody has trusted. Every key of the format is classed here, and only
// those known to be safe are copied, so a new key gives nothing until someone has thought about it.
import type { RuleSpec } from '../../../policy-schema/schema';
import { restricts, type Rule } from '../rule';

/** What each key does on a `deny` or `ask` rule. A key that is missing here does not compile. */
const KEY_CLASSES: Record<keyof RuleSpec, 'safe' | 'gives'> = {
  name: 'safe',
  effect: 'safe',
  read: 'safe',
  write: 'safe',
  delete: 'safe',
  run: 'safe',
  net: 'safe',
  tool: 'safe',
  delegate: 'safe',
  except: 'safe',
  reason: 'safe',
  risk: 'safe',
  when: 'safe',
  limit: 'safe',
  methods: 'safe',
  args: 'safe',
  scope: 'safe',
  freeze: 'safe',
  // Another rule may allow something to sessions that carry the label.
  label: 'gives',
  private: 'gives',
  host: 'gives',
  live: 'gives',
  reveal: 'gives',
};
const RULE_KEYS = Object.keys(KEY_CLASSES) as (keyof RuleSpec)[];

export function hasGivingKey(rule: RuleSpec): boolean {
  return RULE_KEYS.some((key) => KEY_CLASSES[key] === 'gives' && rule[key]);
}

/** The `deny` and `ask` rules, each with its safe keys alone. */
export function restrictionsOf(rules: Rule[]): Rule[] {
  return rules.filter(restricts).map((rule) => {
    const { name, source, key, origin } = rule;
    const safe = RULE_KEYS.filter((one) => KEY_CLASSES[one] === 'safe' && one in rule);
    const taken: Partial<RuleSpec> = Object.fromEntries(safe.map((one) => [one, rule[one]]));
    return { ...taken, name, source, key, origin, untrusted: true };
  });
}
