import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { PathRules } from '../../policy/matching/path-rules';
import type { Rule } from '../../policy/rule';
import { shownPath, type Site } from '../../policy/site';
import { BY_PRODUCT_FOLDERS } from '../../protocol/dependency-folders';

const MOST_ENTRIES = 50_000;

/**
 * Returns the workspace's files that a valid pattern covers, nearest first. `isAll` is false where the search gave
 * up.
 */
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
      } else if (!BY_PRODUCT_FOLDERS.includes(entry.name) || pattern.includes(entry.name)) {
        // Folders that tools fill are large, so they are entered only for a pattern that names them.
        if (reaches(path, 'covering') || reaches(path, 'beneath')) folders.push(path);
      }
    }
  }
  return { files, isAll: true };
}
