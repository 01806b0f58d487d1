import { relative } from 'node:path';
import { strictest } from '../../policy/decide';
import { GIT_CONTENT_RULE } from '../../policy/routine';
import { type Effect, STRICTNESS } from '../../protocol/decision';
import { isInByProductFolder, isInDependencyFolder } from '../../protocol/dependency-folders';
import { findContainers, rankChanges } from '../../review/grouping';
import type { CommandResult } from '../../sandbox/sandbox';
import { mapWithYields } from '../../support/event-loop';
import { isBeneath, isWithin } from '../../support/paths';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import { isSameIndex } from '../../workspace/files/same-git-index';
import { cacheHashesOfMoves } from '../../workspace/files/hashing';
import { atLeastAsk, Judging } from '../judging';
import type { BusyFiles } from './busy-files';
import type { Loss } from '../../workspace/repository/losses/losses';
import type { Call } from '../call';
import { accessOf, UNSAVED } from './change-access';
import { askingForLosses } from './git-history';
import { describeNewWorktree } from './worktrees';
import { type KnownChanges, routineFacts } from './routine-changes';
import { unlessPushed } from './pushed-contents';
import type { Verdict } from '../../judge/judge';
import { installJudge } from '../../judge/installs';
import { withProgress } from '../../support/progress';
import { count } from '../../support/text';

const IGNORE_FILE = /[\\/](\.gitignore|\.git[\\/]info[\\/]exclude)$/;
const CACHE_FOLDER = /[\\/]\.\w+_cache[\\/]/;

export interface FoundChanges extends Pick<CommandResult, 'changes' | 'stale' | 'landed'> {
  /** Whether it touches git's own files, and so lands whole or not at all. */
  whole: boolean;
  /** The command that made the changes. */
  text: string;
  /** The history that it destroys. */
  losses?: Loss[];
  /** By path, the changes of working files that git accounts for. */
  known?: KnownChanges;
}

export interface SortedChanges extends Record<Effect, ChangeSet> {
  /** By path. A folder that only holds other changes has none. */
  verdicts: Map<string, Verdict>;
  /** The call's `permissionsStamp` at the time of those verdicts. */
  permissionsStamp: string;
}

/** `relative` is slow, and a change set may have a hundred thousand paths. */
function fromRoot({ root }: Call, path: string): string {
  return isBeneath(root, path) ? path.slice(root.length) : relative(root, path);
}

/** By-products are left out of the Changes view and of the trace's diffs, though Undo covers them. */
export function isByProduct(call: Call, path: string): boolean {
  return isInByProductFolder(fromRoot(call, path));
}

/** Tools put ignore files in their own folders, which says nothing about the project's files. */
function isProjectIgnoreFile(call: Call, path: string): boolean {
  return IGNORE_FILE.test(path) && !isInDependencyFolder(fromRoot(call, path)) && !CACHE_FOLDER.test(path);
}

export function isGitFile({ session }: Call, path: string): boolean {
  const { gitFolder } = session.workspace;
  return /[\\/]\.git([\\/]|$)/.test(path) || (gitFolder !== null && isBeneath(gitFolder, path));
}

/** Leaves out changes that do not count, and says whether the rest must land together. */
export function findChanges(
  call: Call,
  { text, changes: all, landed, stale }: Omit<FoundChanges, 'whole'>,
): FoundChanges {
  // Commands that only read, such as `git diff`, refresh git's index. That is nothing to hold others back for.
  const refreshed = new Set(
    all.filter(({ path, before, after }) => isSameIndex(path, before, after)).map(({ path }) => path),
  );
  const changes = all.filter(({ path }) => !refreshed.has(path) || !(landed || stale.includes(path)));
  const whole = changes.some(({ path }) => isGitFile(call, path) && !refreshed.has(path));
  return { text, changes, landed, whole, stale: stale.filter((path) => !refreshed.has(path)) };
}

/** Judges any of the changes that were found, by the policy of this moment. */
export function changeJudge({ call, judge }: Judging, found: FoundChanges): (change: Change) => Verdict {
  const { text, changes, landed, losses } = found;
  const isInstalled = installJudge({ text, cwd: call.request.cwd, root: call.root, changes });
  judge.prefetch(changes.map(({ path }) => path));
  // A command that has changed an ignore file on disk must gain nothing from what git now says is ignored.
  const ignoresChanged = landed && changes.some(({ path }) => isProjectIgnoreFile(call, path));
  const withLosses = askingForLosses(losses);
  const factsOf = routineFacts(call, judge, found);
  return (change) => {
    const access = { ...accessOf(change), ...factsOf(change), isInstalled: () => isInstalled(change.path) };
    const byPolicy = withLosses(unlessPushed(call, change, judge.access(access)));
    const worktree = call.newWorktrees.find((top) => isWithin(top, change.path));
    const askBecause = worktree ? describeNewWorktree(worktree) : call.request.askBecause;
    const verdict = askBecause ? atLeastAsk(byPolicy, askBecause) : byPolicy;
    return ignoresChanged ? strictest([verdict, judge.access({ ...access, ignored: false })]) : verdict;
  };
}

/** Any deletion may be half of a move. With a conflict beside it, landing the rest could lose or double a file. */
function wouldSplitMove(call: Call, { changes, stale }: FoundChanges): boolean {
  return (
    stale.some((path) => !isByProduct(call, path)) &&
    changes.some(({ path, after }) => !after && !isByProduct(call, path))
  );
}

/** Judges each of a command's changes, and groups them by what must become of them. */
export async function sortChanges(call: Call, found: FoundChanges, busy: BusyFiles): Promise<SortedChanges> {
  const { changes, stale, landed } = found;
  const { permissionsStamp, files } = call;
  const judging = new Judging(call);
  const judge = changeJudge(judging, found);
  const changedMeanwhile = new Set(stale);
  const splitsMove = wouldSplitMove(call, found);
  const verdicts = new Map<string, Verdict>();

  const containers = findContainers(changes);
  function judgeOne(change: Change): void {
    if (containers.has(change)) return;
    let verdict = judge(change);
    if (verdict.effect === 'allow' && changedMeanwhile.has(change.path)) {
      verdict = {
        ...verdict,
        effect: 'deny',
        reason: 'it was changed by someone else while the command ran',
      };
    } else if (verdict.effect === 'allow' && splitsMove && !isByProduct(call, change.path)) {
      const reason =
        'the command moved or deleted files, and someone else changed one of its files meanwhile';
      verdict = { ...verdict, effect: 'deny', reason };
    } else if (busy.has(change.path)) {
      verdict = atLeastAsk(verdict, busy.get(change.path) ?? '');
    } else if (!landed && files.isUnsaved(change.path)) {
      verdict = atLeastAsk(verdict, UNSAVED);
    }
    verdicts.set(change.path, judging.tally(verdict));
    const keeper = found.known?.get(change.path)?.keeper;
    if (keeper && verdict.rule === GIT_CONTENT_RULE) files.history.git.origins.keepers.add(keeper);
  }
  await withProgress(call.root, `Checking ${count(changes.length, 'path')}`, (progress) => {
    progress.total = changes.length;
    return mapWithYields(changes, (change) => {
      progress.done++;
      judgeOne(change);
    });
  });
  if ([...verdicts.values()].some(({ effect }) => effect !== 'allow')) await cacheHashesOfMoves(changes);
  const ranks = rankChanges(changes, ({ path }) => STRICTNESS[verdicts.get(path)?.effect ?? 'deny']);
  const ranked = (effect: Effect): ChangeSet =>
    changes.filter((change) => ranks.get(change) === STRICTNESS[effect]);
  return { verdicts, permissionsStamp, allow: ranked('allow'), ask: ranked('ask'), deny: ranked('deny') };
}
