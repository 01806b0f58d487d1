// Says what kind of value stands at a place in a rule or a test, so that completion and hover agree about it.
import { CONDITION_KEYS, CONDITIONS } from '../../policy/conditions';
import { RULE_KEY_NAMES, RULE_KEYS } from '../../policy/rule-keys';
import { type Action, ACTIONS } from '../../protocol/decision';

/** An action stands for the targets of that action. */
export type ValueKind = Action | 'methods' | 'labels' | 'agent' | 'user' | 'task' | 'nothing';

const TEST_VALUES = new Map<string, ValueKind>([
  ...ACTIONS.map((action): [string, ValueKind] => [action, action]),
  ['cwd', 'read'],
  ['method', 'methods'],
  ['labels', 'labels'],
  ['agent', 'agent'],
  ['user', 'user'],
  ['task', 'task'],
]);

/** `keys` is a path such as `rules.when.agents`, and `ruleAction` is the action of the rule around it. */
export function valueKindAt(keys: string, ruleAction: Action | undefined): ValueKind {
  const [section, outerKey = '', innerKey] = keys.split('.');
  if (section === 'tests') return TEST_VALUES.get(outerKey) ?? 'nothing';
  const key = RULE_KEY_NAMES.find((name) => name === outerKey);
  if (section !== 'rules' || !key) return 'nothing';
  const { values } = RULE_KEYS[key];
  switch (values) {
    case 'targets':
      return ACTIONS.find((action) => action === key) ?? ruleAction ?? 'nothing';
    case 'paths':
      return 'read';
    case 'nested keys': {
      const condition = CONDITION_KEYS.find((name) => name === innerKey);
      return condition
        ? CONDITIONS[condition].offers
        : (ACTIONS.find((action) => action === innerKey) ?? 'nothing');
    }
    case 'methods':
    case 'labels':
    case 'nothing':
      return values;
  }
}
