import { lutimesSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { yieldToEventLoop } from '../../../support/event-loop';
import { isWithin } from '../../../support/paths';
import { count } from '../../../support/text';
import type { Change } from '../../../workspace/files/change-set';
import { ifReachable, tryLstat } from '../../files';
import { unmarkIndex, type MarkedIndex } from '../overlay/git-index';
import { readUpper, TooManyChanges, type StagedChanges, type UpperLayer } from './upper-layer';
import { withProgress } from '../../../support/progress';

const MAX_CHANGES = 500_000;

export const noChanges = (): StagedChanges => ({
  changes: [],
  stale: [],
  refused: [],
  notes: [],
  lost: [],
  touched: [],
});

/** The staged copy of `path`, where the command wrote one and no link leads to it. */
function stagedFile(root: UpperLayer, path: string): string | undefined {
  const staged = join(root.upper, relative(root.path, path));
  for (let parent = dirname(staged); parent !== root.upper; parent = dirname(parent))
    if (!tryLstat(parent)?.isDirectory()) return undefined;
  return tryLstat(staged)?.isFile() ? staged : undefined;
}

/** A writable root need not exist yet. Gives the changes that make it and its missing parents. */
function foldersLeadingTo(path: string): Change[] {
  if (tryLstat(path)) return [];
  return [...foldersLeadingTo(dirname(path)), { path, before: null, after: { type: 'folder', mode: 0o755 } }];
}

/** Git prunes the record of any worktree that it cannot see, and a command sees only its own. */
function retainWorktreeRecords(outcome: StagedChanges): void {
  const deleted = new Set(outcome.changes.filter(({ after }) => !after).map(({ path }) => path));
  const records = [...deleted]
    .filter((path) => basename(path) === 'gitdir' && basename(dirname(dirname(path))) === 'worktrees')
    .filter((path) => {
      const pointer = tryLstat(path)?.isFile() && ifReachable(() => readFileSync(path, 'utf8').trim());
      const dotGit = pointer && resolve(dirname(path), pointer);
      return dotGit && tryLstat(dotGit) && !deleted.has(dotGit);
    })
    .map((path) => dirname(path));
  for (const record of records) {
    outcome.changes = outcome.changes.filter(
      ({ path, after }) => after !== null || !(isWithin(record, path) || isWithin(path, record)),
    );
    outcome.refused.push({
      path: record,
      why: 'it records a worktree that still exists outside the sandbox',
    });
  }
}

/** Turns a command's upper layers into its change set. `scratch` is a folder for git to work in. */
export async function readStaged(
  roots: UpperLayer[],
  indexes: MarkedIndex[],
  scratch: string,
  maxChanges = MAX_CHANGES,
): Promise<StagedChanges> {
  const outcome = noChanges();
  for (const root of roots) {
    for (const index of indexes) {
      const staged = isWithin(root.path, index.path) && stagedFile(root, index.path);
      if (staged) outcome.lost.push(...(await unmarkIndex(scratch, index, staged)));
    }
    const known = outcome.changes.length;
    try {
      await withProgress(root.path, 'Reading what the command wrote', () =>
        readUpper(root, outcome, maxChanges),
      );
    } catch (error) {
      if (!(error instanceof TooManyChanges)) throw error;
      const why = `the command changed more than ${count(maxChanges, 'file')}, so none of its changes landed. Do the work in parts`;
      return { ...noChanges(), refused: [{ path: root.path, why }] };
    }
    if (outcome.changes.length === known) continue;
    const made = foldersLeadingTo(root.path).filter(
      ({ path }) => !outcome.changes.some((other) => other.path === path),
    );
    outcome.changes.splice(known, 0, ...made);
  }
  retainWorktreeRecords(outcome);
  if (outcome.lost.length === 0) return outcome;

  const why = "it is hidden from the agent and would be removed, so none of the command's changes landed";
  return { ...noChanges(), refused: [...new Set(outcome.lost)].map((path) => ({ path, why })) };
}

/**
 * Gives files that were only touched their new times. Without this, make would rebuild for ever a target that
 * comes out the same as before. Returns those files, each with the change time that it had until now.
 */
export async function landTimes(
  touched: StagedChanges['touched'],
  plan: SandboxPlan,
): Promise<Map<string, number>> {
  const changedAt = new Map<string, number>();
  plan.prefetch?.(touched.map(({ path }) => path));
  for (const { path, before, mtimeMs } of touched) {
    await yieldToEventLoop();
    const now = tryLstat(path);
    if (now?.ino !== before.ino || now.ctimeMs !== before.ctimeMs || plan.deniesWrite(path, false)) continue;
    // A new time on git's index would vouch for entries that git has yet to check.
    if (basename(path) === 'index') continue;
    ifReachable(() => lutimesSync(path, now.atime, mtimeMs / 1000));
    changedAt.set(path, now.ctimeMs);
  }
  return changedAt;
}
