import { sep } from 'node:path';
import { PathRules } from '../policy/path-rules';
import { type FileAction, type Rule, withoutExcepted } from '../policy/rule';
import type { Site } from '../policy/site';
import { obtain } from '../policy/wildcard';

/** For each rule, those of a workspace's files that it matches. The paths start at the root. */
export function filesByRule(
  rules: Rule[],
  action: FileAction,
  files: string[],
  site: Site,
): Map<Rule, string[]> {
  const paths = new PathRules(rules, site);
  const matched = new Map<Rule, string[]>();
  for (const file of files) {
    const hits = paths.hits(site.root + sep + file.replaceAll('/', sep), action, 'covering');
    if (hits.length === 0) continue;
    for (const { rule } of withoutExcepted(hits)) obtain(matched, rule, () => []).push(file);
  }
  return matched;
}
