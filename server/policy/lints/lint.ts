import type { RuleSpec, TestSpec } from '../../../policy-schema/schema';
import { ACTIONS } from '../../protocol/decision';
import { BUILT_IN_PREFIX } from '../built-in';
import { checkPatterns } from './patterns';
import { actionsOf, isFileAction } from '../rule';
import type { KeyPath, YamlFile } from '../reading/yaml';

/** The keys that mean something in rules of one action only. */
const KEY_ACTIONS = {
  methods: 'net',
  private: 'net',
  args: 'tool',
  host: 'run',
  live: 'run',
  reveal: 'run',
  scope: 'delegate',
} as const;

/** The keys that say how an access goes ahead, and so mean nothing in a denial. */
export const GIVING_KEYS = ['host', 'live', 'reveal', 'private', 'limit', 'scope'] as const;

/** What the schema cannot say about one rule. */
export function checkRule(yaml: YamlFile, at: KeyPath, rule: RuleSpec): void {
  const error = (code: string, message: string, ...path: PropertyKey[]): void =>
    yaml.report(
      'error',
      code,
      message,
      yaml.rangeOf([...at, ...path], path.at(-1) === 'name' ? 'value' : 'key'),
    );
  const [first, ...others] = actionsOf(rule);

  if (rule.name.startsWith(BUILT_IN_PREFIX)) {
    error(
      'reserved-name',
      `only Airlock's own rules have names that start with \`${BUILT_IN_PREFIX}\``,
      'name',
    );
  }
  if (!rule.effect && !rule.label) error('missing-key', 'a rule needs an `effect`, or a `label`', 'name');
  if (!first) {
    return error('no-target', 'a rule needs one of read, write, delete, run, net, tool and delegate', 'name');
  }
  const stranger = others.find((action) => !isFileAction(action));
  if (stranger) {
    return error('mixed-targets', `\`${first}\` and \`${stranger}\` need a rule each`, stranger);
  }
  for (const [key, action] of Object.entries(KEY_ACTIONS)) {
    if (key in rule && first !== action) error('misplaced-key', `\`${key}\` is for \`${action}\` rules`, key);
  }
  for (const key of ['ignored', 'own'] as const) {
    if (rule.when?.[key] === undefined || isFileAction(first)) continue;
    error('misplaced-key', `\`${key}\` is for rules on paths`, 'when', key);
  }
  for (const key of GIVING_KEYS) {
    if (!rule[key] || rule.effect === 'allow' || rule.effect === 'ask') continue;
    error('misplaced-key', `\`${key}\` is for \`allow\` and \`ask\` rules`, key);
  }
  if (rule.freeze && rule.effect !== 'deny') error('misplaced-key', '`freeze` is for `deny` rules', 'freeze');
  checkPatterns(yaml, at, rule, first);
}

export function checkTest(yaml: YamlFile, at: KeyPath, test: TestSpec): void {
  const [first, second] = ACTIONS.filter((action) => test[action] !== undefined);
  if (!first) {
    const message = 'a test needs one of read, write, delete, run, net, tool and delegate';
    yaml.report('error', 'no-target', message, yaml.rangeOf([...at, 'expect'], 'key'));
  } else if (second) {
    const message = `\`${first}\` and \`${second}\` need a test each`;
    yaml.report('error', 'mixed-targets', message, yaml.rangeOf([...at, second], 'key'));
  }
}
