import { readdir } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { PathRules } from '../../policy/matching/path-rules';
import { type FileAction, type Rule, withoutExcepted } from '../../policy/rule';
import { shownPath, type Site } from '../../policy/site';
import { obtain } from '../../policy/matching/wildcard';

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

const MOST_ENTRIES = 50_000;
/** Looked into only for a pattern that names them. */
const BULKY_FOLDERS = ['.git', 'node_modules', '.venv'];

/** The workspace's files that a valid pattern covers, nearest first. `isAll` is false where the search gave up. */
export async function filesMatching(
  pattern: string,
  site: Site,
): Promise<{ files: string[]; isAll: boolean }> {
  const rule: Rule = { name: '', key: '', source: null, origin: 'file', effect: 'allow', read: [pattern] };
  const paths = new PathRules([rule], site);
  const reaches = (path: string, where: 'covering' | 'beneath'): boolean =>
    paths.hits(path, 'read', where).length > 0;
  const [folders, files] = [[site.root], [] as string[]];
  let seen = 0;
  for (const folder of folders) {
    if (seen > MOST_ENTRIES) return { files, isAll: false };
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      seen++;
      if (!entry.isDirectory()) {
        if (reaches(path, 'covering')) files.push(shownPath(site.root, path));
      } else if (!BULKY_FOLDERS.includes(entry.name) || pattern.includes(entry.name)) {
        if (reaches(path, 'covering') || reaches(path, 'beneath')) folders.push(path);
      }
    }
  }
  return { files, isAll: true };
}
