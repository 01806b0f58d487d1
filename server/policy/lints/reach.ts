// These functions tell the lints how far a rule reaches.
import { join, sep } from 'node:path';
import { type Action, isFileAction } from '../../protocol/decision';
import { isWithin } from '../../support/paths';
import { INTERPRETER } from '../command-grants';
import { parseCommandPattern } from '../matching/command-pattern';
import { literalNames, parsePathPattern } from '../matching/path-pattern';
import { PathRules } from '../matching/path-rules';
import { getOrCreate } from '../matching/wildcard';
import { type Match, restricts, type Rule, withoutExcepted } from '../rule';
import { isConditional } from '../rule-keys';
import type { Site } from '../site';

export function alwaysRestricts(rule: Rule): boolean {
  return rule.origin === 'built-in' ? rule.effect === 'deny' : restricts(rule) && !isConditional(rule);
}

export function alwaysAllows({ rule, guessed }: Match): boolean {
  return rule.effect === 'allow' && rule.origin !== 'built-in' && !guessed && !isConditional(rule);
}

/** Returns, for each rule, those of the files that it keeps from being read. The paths start at the root. */
export function filesHiddenBy(rules: Rule[], files: string[], site: Site): Map<Rule, string[]> {
  const paths = new PathRules(rules, site);
  const matched = new Map<Rule, string[]>();
  for (const file of files) {
    const hits = paths.hits(site.root + sep + file.replaceAll('/', sep), 'read', 'covering');
    if (hits.length === 0) continue;
    for (const { rule } of withoutExcepted(hits)) getOrCreate(matched, rule, () => []).push(file);
  }
  return matched;
}

/** Says what a pattern of an `allow` rule opens, if that is far more than a person is likely to mean. */
export function describeWideReach(rule: Rule, action: Action, text: string, site: Site): string | null {
  if (isFileAction(action)) {
    if (!/^[~/{]/.test(text)) return null;
    const coversHome = parsePathPattern(text).some(({ start, segments }) => {
      const names = literalNames(segments);
      const isAll = segments.slice(names.length).every((segment) => segment === '**' || segment.glob === '*');
      return (
        start !== 'workspace' &&
        isAll &&
        isWithin(join(start === 'home' ? site.home : '/', ...names), site.home)
      );
    });
    return coversHome ? 'the whole home folder, with every credential that no other rule denies' : null;
  }
  if (action === 'net')
    return /^(\w+:\/\/)?\*(:\d+)?\/?\**$|^[^/]+\/0$/.test(text) ? 'sending data to any host' : null;
  if (action === 'tool') return /^\*(\/\*)?$/.test(text) ? 'every tool of every server' : null;
  if (action !== 'run') return null;
  if (text === '*') return `every command, even ${rule.host ? 'on the host' : 'where there is no sandbox'}`;
  const runsCode = rule.host && INTERPRETER.test(parseCommandPattern(text).baseName.join(''));
  return runsCode
    ? 'any code on the host, with your credentials: an agent chooses what an interpreter runs'
    : null;
}
