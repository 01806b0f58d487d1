// These lints look at what a layer's rules mean together, and on this machine. They run once it has no error.
import { type Action, ACTIONS, isFileAction, LEVELS } from '../../../protocol/decision';
import { count, oneLine } from '../../../support/text';
import { statedDefault } from '../../layer';
import { actionsOf, type Match, restricts, type Rule, targetsOf } from '../../rule';
import { hasKeyForAllowOrAsk } from '../../rule-keys';
import { MAX_WORK, weightOf } from '../coverage-search';
import { valueAt } from '../../yaml/values';
import { exceptFrom, removeItem, rewrite } from '../fixes';
import { writtenIn } from '../idle/problems';
import type { Lint, Problem } from '../lint';
import { mayOverlap } from '../overlap';
import { alwaysAllows, alwaysRestricts, describeWideReach, filesHiddenBy } from '../reach';

/** A rule's targets are compared with its exceptions only where they make at most this many pairs. */
const MAX_PAIRS = 2500;

export const MEANING_LINTS: Lint[] = [
  {
    code: 'never-decides',
    severity: 'warning',
    manual: 'What rules mean together',
    marksUnusedText: true,
    checks: {
      ruleInLayer({ yaml, at, rule, search }) {
        const problem = (why: string): Problem => ({
          message: `this rule never decides what it names: ${why}`,
          range: yaml.rangeOf([...at, 'name']),
          fix: removeItem(yaml, at, 'Remove this rule'),
        });
        const isAllOut = (action: Action): boolean =>
          (rule[action] ?? []).every((text) => search.isExcepted(rule, action, text));
        if (rule.except && actionsOf(rule).every(isAllOut)) {
          return problem('`except` takes all of it out');
        }
        if (rule.effect !== 'allow' && rule.effect !== 'ask') return null;
        // What a rule adds to an access, such as `host` or a label, still holds where another rule asks.
        const addsSomething =
          hasKeyForAllowOrAsk(rule) || rule.label !== undefined || rule.audit !== undefined;
        const beats = ({ rule: other, direct, guessed }: Match): boolean =>
          !guessed &&
          alwaysRestricts(other) &&
          (other.effect === 'deny' || (rule.effect === 'allow' && direct && !addsSomething));

        const actions = actionsOf(rule);
        const winners = new Set<Rule>();
        for (const action of actions) {
          for (const text of rule[action] ?? []) {
            const winner = search.ruleCovering(action, text, beats, restricts(rule));
            if (!winner) return null;
            winners.add(winner);
          }
        }
        const why = `the strictest rule wins, and that is ${[...winners].slice(0, 3).map(nameAndSource).join(' or ')}`;
        const stillReads =
          rule.effect === 'allow' && rule.write?.some((text) => !search.ruleCovering('read', text, beats));
        if (search.gaveUp) return null;
        const [[winner], [target, ...more]] = [[...winners], targetsOf(rule)];
        // Whoever allows what a preset restricts wants it open, which takes an exception.
        const isLiftable =
          winner?.origin === 'preset' && more.length === 0 && valueAt(yaml.value, ['extends']);
        if (isLiftable && target) return { ...problem(why), fix: exceptFrom(yaml, winner.name, target) };
        if (!stillReads) return problem(why);
        const canRewrite = actions.length === 1 && !addsSomething;
        const fix = canRewrite ? rewrite(yaml.rangeOf([...at, 'write'], 'key'), 'read') : undefined;
        return { ...problem(`${why}; it only allows reading`), fix };
      },
    },
  },
  {
    code: 'idle-exception',
    severity: 'warning',
    manual: 'What rules mean together',
    marksUnusedText: true,
    checks: {
      *ruleInLayer({ yaml, at, rule, facts }) {
        const [action] = actionsOf(rule);
        if (!action || !rule.except || hasTooManyPairs(rule)) return;
        const targets = targetsOf(rule);
        const advice = isFileAction(action)
          ? "; an exception starts at the workspace's root, as a target does"
          : '';
        for (const [index, text] of writtenIn(yaml, at, rule, 'except').entries()) {
          if (targets.some((target) => mayOverlap(action, target, text, facts.policy.site))) continue;
          yield {
            message: `\`${text}\` is outside all that this rule names, so it takes nothing out${advice}`,
            range: yaml.rangeOf([...at, 'except', index]),
            fix: removeItem(yaml, [...at, 'except', index], 'Remove this exception'),
          };
        }
      },
    },
  },
  {
    code: 'ask-loosens-default',
    severity: 'warning',
    manual: 'What rules mean together',
    checks: {
      ruleInLayer({ yaml, at, rule, facts: { layer }, search }) {
        // A file with no defaults at all is meant to be extended.
        if (rule.effect !== 'ask' || !ACTIONS.some((action) => layer.defaults[action])) return null;
        // Inside what another rule allows, asking only tightens.
        const action = actionsOf(rule).find(
          (each) =>
            (statedDefault(layer, each)?.effect ?? 'deny') === 'deny' &&
            rule[each]?.some((text) => !search.ruleCovering(each, text, alwaysAllows)),
        );
        if (!action || search.gaveUp) return null;
        const range = yaml.rangeOf([...at, 'effect']);
        const message = `the default for ${action} is deny, so this rule opens what it names to a review`;
        return { message, range, fix: hasKeyForAllowOrAsk(rule) ? undefined : rewrite(range, 'deny') };
      },
    },
  },
  {
    code: 'wide-allow',
    severity: 'warning',
    manual: 'What rules mean together',
    checks: {
      *ruleInLayer({ yaml, at, rule, facts }) {
        if (rule.effect !== 'allow') return;
        for (const action of actionsOf(rule)) {
          for (const [index, text] of (rule[action] ?? []).entries()) {
            const reach = describeWideReach(rule, action, text, facts.policy.site);
            if (reach) yield { message: `this allows ${reach}`, range: yaml.rangeOf([...at, action, index]) };
          }
        }
      },
    },
  },
  {
    // Hiding a file does not hide what git has stored of it.
    code: 'tracked-hidden-file',
    severity: 'warning',
    manual: 'What rules mean together',
    checks: {
      *trackedFiles({ yaml, paths, facts: { layer, policy, places } }) {
        const hiding = layer.rules.filter((rule) => rule.read && alwaysRestricts(rule));
        if (hiding.length === 0) return;
        for (const [rule, [file = '', ...more]] of filesHiddenBy(hiding, paths, policy.site)) {
          const place = places.get(rule);
          const others = more.length > 0 ? ` and ${count(more.length, 'more file')}` : '';
          yield {
            file: place?.yaml.file,
            range: place
              ? place.yaml.rangeOf([...place.at, 'read'], 'key')
              : yaml.rangeOf(['extends'], 'key'),
            message: `rule \`${rule.name}\` hides \`${oneLine(file)}\`${others}, which git tracks, so \`git show\` still gives the content`,
          };
        }
      },
    },
  },
  {
    code: 'beyond-level',
    severity: 'warning',
    manual: 'What rules mean together',
    checks: {
      ruleInLayer({ yaml, at, rule, facts: { level } }) {
        if (level === 'staged' || !restricts(rule)) return null;
        for (const action of actionsOf(rule)) {
          const isUnseen = level === 'checked' && (action === 'read' || action === 'net');
          const isLate =
            (action === 'write' || action === 'delete') && (level === 'checked' || rule.effect === 'ask');
          if (!isUnseen && !isLate) continue;
          const gap = isUnseen
            ? `nothing holds a running command to this \`${action}\` rule`
            : "a command's writes land first, and this rule can only have them put back";
          const message = `commands run at level ${level} here, where ${gap}; \`airlock doctor\` says why`;
          return { message, range: yaml.rangeOf([...at, action], 'key') };
        }
        return null;
      },
      fileInLayer({ yaml, spec, facts: { layer, level } }) {
        const required = spec.sandbox?.require;
        if (
          !required ||
          required !== layer.sandbox.require ||
          LEVELS.indexOf(required) <= LEVELS.indexOf(level)
        )
          return null;
        const message = `commands run at level ${level} here, so all are denied; \`airlock doctor\` says why`;
        return { message, range: yaml.rangeOf(['sandbox', 'require']) };
      },
    },
  },
  {
    // A layer gets one such note, at the first rule that was not searched in full.
    code: 'search-limit',
    severity: 'note',
    manual: 'What rules mean together',
    checks: {
      layer({ facts: { places }, search: { stoppedAt } }) {
        const [skipped, ...more] = [...places.keys()].filter(hasTooManyPairs);
        const [, place] = [...places].find(([rule]) => rule === stoppedAt || rule === skipped) ?? [];
        if (!place) return null;
        const others = more.length > 0 ? ` and ${more.length} more` : '';
        const reasons = [
          stoppedAt &&
            `the search for \`never-decides\` and \`ask-loosens-default\` stopped at rule ${nameAndSource(stoppedAt)}, at its limit of ${MAX_WORK.toLocaleString('en')} steps`,
          skipped &&
            `the search for \`idle-exception\` left out rule ${nameAndSource(skipped)}${others}, past its limit of ${MAX_PAIRS.toLocaleString('en')} pairs of a target and an exception in one rule`,
        ];
        const range = place.yaml.rangeOf([...place.at, 'name']);
        return { file: place.yaml.file, range, message: reasons.filter(Boolean).join('; ') };
      },
    },
  },
];

const nameAndSource = ({ name, source }: Rule): string => `\`${name}\`${source ? ` (${source})` : ''}`;

function hasTooManyPairs(rule: Rule): boolean {
  return rule.except !== undefined && weightOf(targetsOf(rule)) * weightOf(rule.except) > MAX_PAIRS;
}
