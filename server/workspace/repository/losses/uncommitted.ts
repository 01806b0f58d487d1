import { join } from 'node:path';
import type { Examination } from './examination';
import { idOf } from '../reading/objects';
import { workingFile, workingFolders } from '../reading/working-files';

const linesOf = (bytes: Buffer | undefined): Set<string> => new Set(bytes?.toString('latin1').split(/\r?\n/));

/**
 * Whether a stash's changes are in the working files, as after `git stash pop`, so that dropping it loses nothing.
 */
export async function isApplied(examination: Examination, stash: string): Promise<boolean> {
  const [base, untracked] = await examination.git.resolve([`${stash}^1`, `${stash}^3`]);
  return (
    base !== undefined && isInWorkingFiles(examination, [[base, stash], ...(untracked ? [[untracked]] : [])])
  );
}

/**
 * Whether one worktree's files contain all of these differences. Each is a pair of commits, or a single root
 * commit.
 */
export async function isInWorkingFiles(
  { touched, git }: Examination,
  differences: string[][],
): Promise<boolean> {
  const compare = (commits: string[]): Promise<Buffer> =>
    git.ask(['diff-tree', '-r', '-z', '--root', '--no-commit-id', '--no-renames', ...commits]);
  const answer = Buffer.concat(await Promise.all(differences.map(compare)));
  const files = [...answer.toString().matchAll(/:\d+ (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/g)];

  async function fileHasChange(path: string, old: string, id: string, status: string): Promise<boolean> {
    const now = workingFile(touched.after, path);
    if (status === 'D' || !now) return status === 'D' && !now;
    const current = idOf(id, `blob ${now.length}\0`, now);
    if (current === id || current === old) return current === id;
    // The change may have been merged with later commits. Then the lines that it added are there, and those that it
    // removed are not.
    const stashed = linesOf(await git.ask(['cat-file', 'blob', id]));
    const original = linesOf(status === 'A' ? undefined : await git.ask(['cat-file', 'blob', old]));
    const present = linesOf(now);
    const added = [...stashed].filter((line) => !original.has(line));
    const removed = [...original].filter((line) => !stashed.has(line));
    if (added.length > 0) return added.every((line) => present.has(line));
    return removed.length > 0 ? !removed.some((line) => present.has(line)) : touched.after.isChanged(path);
  }

  for (const folder of workingFolders(touched).values()) {
    let isThere = true;
    for (const [, mode, old = '', id = '', status = '', name = ''] of files)
      isThere &&= mode === '160000' || (await fileHasChange(join(folder, name), old, id, status));
    if (isThere) return true;
  }
  return false;
}
