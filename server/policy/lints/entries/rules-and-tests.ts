// These lints look at one rule or one test at a time.
import { ACTIONS, isFileAction } from '../../../protocol/decision';
import { BUILT_IN_PREFIX } from '../../built-in';
import { actionsOf } from '../../rule';
import { freeName } from '../../yaml/add-rules';
import { scalarText } from '../../yaml/values';
import { rewrite } from '../fixes';
import type { Lint } from '../lint';

const ONE_ACTION = `one of ${ACTIONS.slice(0, -1).join(', ')} and ${ACTIONS.at(-1)}`;

export const RULE_AND_TEST_LINTS: Lint[] = [
  {
    code: 'duplicate-name',
    severity: 'error',
    manual: 'Rules and tests',
    checks: {
      rule({ yaml, at, rule: { name }, index, earlierNames, allNames }) {
        if (!earlierNames.has(name)) return null;
        const range = yaml.rangeOf([...at, 'name']);
        const fix = rewrite(range, scalarText(freeName(`${name}-${index + 1}`, allNames)));
        return { message: `another rule in this file is named \`${name}\``, range, fix };
      },
      *settings({ yaml, spec: { secrets = [] } }) {
        const earlierNames = new Set<string>();
        for (const [index, { name }] of secrets.entries()) {
          const message = `another secret in this file is named \`${name}\``;
          if (earlierNames.has(name)) yield { message, range: yaml.rangeOf(['secrets', index, 'name']) };
          earlierNames.add(name);
        }
      },
    },
  },
  {
    code: 'reserved-name',
    severity: 'error',
    manual: 'Rules and tests',
    checks: {
      rule: ({ yaml, at, rule }) =>
        rule.name.startsWith(BUILT_IN_PREFIX) && {
          message: `only Airlock's own rules have names that start with \`${BUILT_IN_PREFIX}\``,
          range: yaml.rangeOf([...at, 'name']),
        },
    },
  },
  {
    code: 'no-target',
    severity: 'error',
    manual: 'Rules and tests',
    checks: {
      rule: ({ yaml, at, rule }) =>
        actionsOf(rule).length === 0 && {
          message: `a rule needs ${ONE_ACTION}`,
          range: yaml.rangeOf([...at, 'name']),
        },
      test: ({ yaml, at, test }) =>
        ACTIONS.every((action) => test[action] === undefined) && {
          message: `a test needs ${ONE_ACTION}`,
          range: yaml.rangeOf([...at, 'expect'], 'key'),
        },
    },
  },
  {
    code: 'mixed-targets',
    severity: 'error',
    manual: 'Rules and tests',
    checks: {
      rule({ yaml, at, rule }) {
        const [first, ...others] = actionsOf(rule);
        const other = others.find((action) => !isFileAction(action));
        return (
          other && {
            message: `\`${first}\` and \`${other}\` need a rule each`,
            range: yaml.rangeOf([...at, other], 'key'),
          }
        );
      },
      test({ yaml, at, test }) {
        const [first, other] = ACTIONS.filter((action) => test[action] !== undefined);
        return (
          other && {
            message: `\`${first}\` and \`${other}\` need a test each`,
            range: yaml.rangeOf([...at, other], 'key'),
          }
        );
      },
    },
  },
  {
    code: 'failed-test',
    severity: 'warning',
    manual: 'Rules and tests',
    needsJudgement: true,
    checks: {
      testResult({ yaml, index, message, effect, expected }) {
        if (message === null) return null;
        if (effect === expected) return { message, range: yaml.rangeOf(['tests', index, 'rule']) };
        const range = yaml.rangeOf(['tests', index, 'expect']);
        return { message, range, fix: rewrite(range, effect) };
      },
    },
  },
];
