// Sorts what one command wrote in a draft by where it must go: to the draft, to a person at once, or nowhere.
import { dirname } from 'node:path';
import type { Role } from '../../drafts/bases';
import { byPath, changeOf, type DraftFiles } from '../../drafts/draft-files';
import type { Verdict } from '../../judge/judge';
import { rankChanges } from '../../review/grouping';
import { tryLstat } from '../../sandbox/files';
import { mapWithYields } from '../../support/event-loop';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import { readEntry } from '../../workspace/files/entries';
import { isSameIndex } from '../../workspace/files/same-git-index';
import { movesBranch } from '../../workspace/repository/new-history';
import type { Call } from '../call';
import type { FinishedCommand } from '../changes/change-writer';
import { examineGit } from '../changes/git-changes';
import { changeJudge, findChanges, type FoundChanges, isGitFile } from '../changes/sort-changes';
import { deniedWithoutRule, Judging } from '../judging';
import { roleOf } from './roles';

const [DRAFTED, AT_ONCE, DENIED] = [0, 1, 2];
const CHANGED_MEANWHILE = 'it was changed by someone else while the command ran';

export interface SortedWrites {
  found: FoundChanges;
  /** The call's `permissionsStamp` at the time of the verdicts. */
  permissionsStamp: string;
  /** By path. A folder that only holds other changes has a role, and no verdict. */
  verdicts: Map<string, Verdict>;
  roles: Map<string, Role>;
  drafted: ChangeSet;
  /** The critical changes, and those outside the workspace. */
  atOnce: ChangeSet;
  denied: ChangeSet;
}

/** Adds what earlier commands did to git's files, without which git could make no sense of these changes. */
function withEarlierGitWork(files: DraftFiles, changes: ChangeSet): ChangeSet {
  const own = new Set(changes.map(({ path }) => path));
  const earlier = files.changed.filter(({ role, path }) => role === 'git' && !own.has(path));
  return [...earlier.map(changeOf), ...changes].filter(({ before, after }) => before ?? after).sort(byPath);
}

/**
 * Leaves out a mere refresh of git's index. But a HEAD in the draft goes with the index of that moment, by which the
 * user's next commit is noticed.
 */
function withIndexesThatCount(call: Call, files: DraftFiles, changes: ChangeSet): ChangeSet {
  const heads = changes.filter(({ path }) => path.endsWith('/HEAD') && isGitFile(call, path));
  const wanted = new Set(heads.map(({ path }) => `${dirname(path)}/index`));
  const kept = changes.filter(
    ({ path, before, after }) => wanted.delete(path) || !isSameIndex(path, before, after),
  );
  const added = [...wanted].flatMap((path) => {
    const entry = files.at(path) ? null : readEntry(path);
    return entry?.type === 'file' ? { path, before: entry, after: entry } : [];
  });
  return [...kept, ...added];
}

/** The command saw the draft. Git and the policy are asked about its changes as changes of the workspace itself. */
async function examine(call: Call, files: DraftFiles, command: FinishedCommand): Promise<FoundChanges> {
  const own = withIndexesThatCount(call, files, command.changes);
  const ofWorkspace = own.map((change) => {
    const known = files.at(change.path);
    return known ? { ...change, before: known.base } : change;
  });
  const touchesGit = own.some(({ path }) => isGitFile(call, path));
  const all = touchesGit
    ? withEarlierGitWork(files, ofWorkspace)
    : ofWorkspace.filter(({ before, after }) => before ?? after);
  const found = await examineGit(call, findChanges(call, { ...command, changes: all }), command);
  const paths = new Set(own.map(({ path }) => path));
  // What only the draft had leaves no change of the workspace behind, but its deletion is judged all the same.
  const vanishing = own.filter(({ path, after }) => !after && files.at(path)?.base === null);
  return {
    ...found,
    changes: [...found.changes.filter(({ path }) => paths.has(path)), ...vanishing].sort(byPath),
  };
}

export async function sortWrites(
  call: Call,
  files: DraftFiles,
  command: FinishedCommand,
): Promise<SortedWrites> {
  const found = await examine(call, files, command);
  const { changes, whole, known } = found;
  const { permissionsStamp } = call;
  const [verdicts, roles] = [new Map<string, Verdict>(), new Map<string, Role>()];
  const judging = new Judging(call);
  const judge = changeJudge(judging, found);
  const stale = new Set(found.stale);
  const parents = new Set(changes.map(({ path }) => dirname(path)));
  await mapWithYields(changes.toReversed(), (change) => {
    const { path, before, after } = change;
    if (!parents.has(path) || (before && after)) {
      const verdict = judge(change);
      const role = roleOf(call, judging.judge, path, verdict, known?.has(path));
      // A listed file that the user saved meanwhile goes to the draft, whose review shows both versions.
      const isLost =
        stale.has(path) && (role !== 'source' || !after || files.at(path) !== undefined || whole);
      verdicts.set(path, judging.tally(isLost ? deniedWithoutRule(verdict, CHANGED_MEANWHILE) : verdict));
      roles.set(path, role);
    }
    // A folder that only holds other changes is listed if any of those is.
    const [role = 'source', parent] = [roles.get(path), dirname(path)];
    if (!roles.has(parent) || role === 'source') roles.set(parent, role);
  });
  const ranks = rankChanges(changes, ({ path }) => {
    const { effect = 'deny', risk } = verdicts.get(path) ?? {};
    return effect === 'deny' ? DENIED : risk === 'critical' || !files.covers(path) ? AT_ONCE : DRAFTED;
  });
  const ranked = (rank: number): ChangeSet => changes.filter((change) => ranks.get(change) === rank);
  return {
    found,
    permissionsStamp,
    verdicts,
    roles,
    drafted: ranked(DRAFTED),
    atOnce: ranked(AT_ONCE),
    denied: ranked(DENIED),
  };
}

/** Whether what a command did to git cannot wait in the draft, nor land without it. */
export async function needsReviewNow(
  call: Call,
  files: DraftFiles,
  { found, atOnce }: SortedWrites,
): Promise<boolean> {
  if (!found.whole) return false;
  const needsTheRest = ({ path }: Change): boolean => !files.covers(path) || !tryLstat(dirname(path));
  if (found.losses?.length || atOnce.some(needsTheRest)) return true;
  const { origins, scratch } = call.files.history.git;
  return movesBranch(withEarlierGitWork(files, found.changes), { origins, scratch, workspace: call.root });
}
