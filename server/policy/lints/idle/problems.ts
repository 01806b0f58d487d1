import type { Action } from '../../../protocol/decision';
import type { Rule } from '../../rule';
import { scalarText, valueAt } from '../../yaml/values';
import type { Fix, KeyPath, YamlFile } from '../../yaml/yaml-file';
import { removeItem, rewrite } from '../fixes';
import type { PolicyParts, Problem } from '../lint';

export type InLayer = PolicyParts['ruleInLayer'];

/** A corrected name matches more than before, which lets agents do more unless the rule denies. */
export function respelled(
  { yaml, rule }: { yaml: YamlFile; rule: Pick<Rule, 'effect'> },
  at: KeyPath,
  why: string,
  meant: string | undefined,
): Problem {
  const range = yaml.rangeOf(at);
  if (!meant) return { message: why, range };
  const widens = rule.effect !== (at.at(-2) === 'except' ? 'allow' : 'deny');
  return {
    message: `${why}; did you mean \`${meant}\`?`,
    range,
    fix: rewrite(range, scalarText(meant), widens),
  };
}

export function removePattern(yaml: YamlFile, at: KeyPath, place: KeyPath, amount = 1): Fix | undefined {
  return amount > 1
    ? removeItem(yaml, [...at, ...place], 'Remove this pattern')
    : removeItem(yaml, at, 'Remove this rule');
}

/** A file that extends this one may have added exceptions, which are not written here. */
export function writtenIn(yaml: YamlFile, at: KeyPath, rule: Rule, key: Action | 'except'): string[] {
  const patterns = rule[key] ?? [];
  if (key !== 'except' || patterns.length === 0) return patterns;
  return patterns.slice(0, [valueAt(yaml.value, [...at, key]) ?? []].flat().length);
}
