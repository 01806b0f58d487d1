// Gathers the facts by which the policy tells a command's routine changes from those that a person must see.
import { basename } from 'node:path';
import { byProductJudge } from '../../judge/by-products';
import type { AccessRequest, Judge } from '../../judge/judge';
import { isInByProductFolder } from '../../protocol/dependency-folders';
import { pointsAtPath } from '../../workspace/files/on-disk';
import type { Change, ChangeSet, Entry } from '../../workspace/files/change-set';
import { inEffect } from '../../workspace/history/landings';
import { findKnownChanges, type KnownChange } from '../../workspace/repository/known-content/known-changes';
import type { Call } from '../call';

/** This many of a path's latest contents are compared with what a commit has. */
const REMEMBERED_ENTRIES = 40;

export type KnownChanges = Map<string, KnownChange>;

/** For each path with one of these file names: what it held before and after each landing that was allowed. */
function landedEntries({ files, root }: Call, names: Set<string>): Map<string, (Entry | null)[]> {
  const entries = new Map<string, (Entry | null)[]>();
  for (const { changes, doubt, undoes } of inEffect(files.history.landings.of(root))) {
    if (undoes || doubt === 'unclaimed') continue;
    for (const { path, before, after } of changes) {
      if (!names.has(basename(path))) continue;
      // An entry that was not copied names the file itself, which may hold anything by now.
      const stored = [before, after].filter((entry) => !pointsAtPath(path, entry));
      entries.set(path, [...stored, ...(entries.get(path) ?? [])].slice(0, REMEMBERED_ENTRIES));
    }
  }
  return entries;
}

/** Finds the changes of working files that git accounts for. */
export async function findGitContent(call: Call, changes: ChangeSet): Promise<KnownChanges> {
  const { root, policy } = call;
  const { origins, scratch } = call.files.history.git;
  if (!policy.pool.routines.includes('git-content')) return new Map();
  const wanted = changes.filter(
    ({ path }) => !isInByProductFolder(path.startsWith(root) ? path.slice(root.length) : path),
  );
  let landed: Map<string, (Entry | null)[]> | undefined;
  const earlierEntries = (path: string): (Entry | null)[] =>
    (landed ??= landedEntries(call, new Set(wanted.map((change) => basename(change.path))))).get(path) ?? [];
  return findKnownChanges(changes, wanted, { origins, earlierEntries, scratch, workspace: root });
}

export function routineFacts(
  call: Call,
  judge: Judge,
  { text, changes, known }: { text: string; changes: ChangeSet; known?: KnownChanges },
): (change: Change) => Pick<AccessRequest, 'routine' | 'isOnBranch'> {
  const isByProduct = byProductJudge({
    text,
    root: call.root,
    changes,
    owns: (path) => call.session.owns(path),
    isIgnoredFolder: (path) => judge.isIgnoredFolder(path),
  });
  return (change) => {
    const byGit = known?.get(change.path);
    if (!byGit) return { routine: () => (isByProduct(change) ? 'by-products' : undefined) };
    return { routine: () => (byGit.isRecord ? 'git-records' : 'git-content'), isOnBranch: byGit.isOnBranch };
  };
}
