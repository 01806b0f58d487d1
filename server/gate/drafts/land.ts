// Lands what a person approved of a draft, together with the parts that no review lists, and takes that out of the draft.
import { lutimesSync } from 'node:fs';
import type { Draft } from '../../drafts/draft';
import { byPath, type DraftFiles, type DraftWrite } from '../../drafts/draft-files';
import { followUser } from '../../drafts/follow-user';
import { workingState } from '../../drafts/git-state';
import type { Choice } from '../../review/proposal';
import { ifReachable, tryLstat } from '../../sandbox/files';
import { describeError, Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import type { ChangeSet } from '../../workspace/files/change-set';
import { entryOnDisk } from '../../workspace/files/on-disk';
import { stagesNewContent } from '../../workspace/repository/new-history';
import type { Call } from '../call';
import { describeAlterations } from '../changes/change-report';
import { checkNoMoreIsLost } from '../changes/git-history';
import { namesOf } from '../changes/in-place/notices';
import { isByProduct } from '../changes/sort-changes';
import { explain } from '../ruling';
import { judgeDrafted, type Snapshot, withPending, writesIn } from './snapshot';
import { withProgress } from '../../support/progress';

export interface LandedDraft {
  /** Whether the command's changes to git landed too. */
  hasPending: boolean;
  notes: string[];
}

const isGitState = ({ role }: DraftWrite): boolean => role === 'git' || role === 'checkout';
const isCheckout = ({ role }: DraftWrite): boolean => role === 'checkout';
const pathsOf = (changes: { path: string }[]): string[] => changes.map(({ path }) => path);

/** A rule that was added after a file was drafted still holds. */
async function refuseIfDenied(call: Call, writes: DraftWrite[]): Promise<void> {
  const denied = (await judgeDrafted(call, writes)).find(
    ({ effect, rule }) => effect === 'deny' && rule !== null,
  );
  if (denied) throw new Refusal(`the policy now denies ${denied.target}: ${explain(denied)}`);
}

/** Picks what holds the agent's own version of a file, which must not land where the person has altered that. */
async function madeFromOwnVersion(
  call: Call,
  files: DraftFiles,
  unlisted: DraftWrite[],
): Promise<DraftWrite[]> {
  const outputs = unlisted.filter(({ role }) => role === 'output');
  if (!unlisted.some(isCheckout))
    return [...outputs, ...unlisted.filter(({ role, path }) => role === 'git' && path.endsWith('/index'))];
  // A switch cannot land without its index. So where that holds the agent's work, the switch goes too.
  const { origins, scratch } = call.files.history.git;
  if (!(await stagesNewContent(unlisted, { origins, scratch, workspace: call.root }))) return outputs;
  const state = new Set(workingState(files));
  return [...outputs, ...unlisted.filter(({ path }) => state.has(path))];
}

/** Gives files that were only touched their new times, so that a build outside the draft agrees with one in it. */
function landTimes(files: DraftFiles): string[] {
  const touched = files.all.filter(({ isSame, role }) => isSame && role !== 'landed');
  for (const { path, role } of touched) {
    const [drafted, real] = [tryLstat(files.locate(path)), tryLstat(path)];
    if (role !== 'git' && drafted?.isFile() && real?.isFile() && drafted.mtimeMs > real.mtimeMs)
      ifReachable(() => lutimesSync(path, real.atime, drafted.mtimeMs / 1000));
  }
  return pathsOf(touched);
}

/** `asDrafted` landed just as the draft has them. A command that is running may have any of those open, so they stay. */
async function takeOut(files: DraftFiles, asDrafted: string[], others: string[]): Promise<void> {
  const staying = files.mounts > 0 ? asDrafted.filter((path) => files.at(path)?.after) : [];
  await files.rebase(staying.map((path) => ({ path, base: entryOnDisk(path), role: 'landed' })));
  await files.forget([...asDrafted.filter((path) => files.at(path)?.role !== 'landed'), ...others]);
  await files.tidy();
}

async function land(call: Call, writes: DraftWrite[], since: number | undefined): Promise<void> {
  const changes = writes.map(({ path, before, after }) => ({ path, before, after })).sort(byPath);
  const quiet = new Set(pathsOf(changes).filter((path) => isByProduct(call, path)));
  await call.files.history.land(changes, call.origin, { quiet, since, keepsContent: true });
  call.files.announceChange(changes);
}

/** `shelveSkipped` gives whether the skipped files are stored elsewhere now. Until then they stay in the draft. */
export function landDraft(
  call: Call,
  draft: Draft,
  snapshot: Snapshot,
  choice: Choice,
  shelveSkipped: (changes: ChangeSet) => Promise<boolean>,
): Promise<LandedDraft> {
  const { files } = draft;
  const { written } = snapshot;
  const isListed = ({ path }: { path: string }): boolean => written.has(path);
  const isCurrent = ({ path }: { path: string }): boolean => files.at(path)?.written === written.get(path);
  const [chosen, skipped] = [choice.changes.filter(isListed), choice.skipped.filter(isListed)];
  const sources = chosen.map((change): DraftWrite => ({ ...change, role: 'source' }));
  const isRevised = choice.skipped.length > 0 || choice.altered.some(({ by }) => by === 'reviewer');

  async function landAndTakeOut(): Promise<LandedDraft> {
    draft.tell(...(await followUser(files, call.root, 'whole')));
    const notes = describeAlterations(
      call.root,
      choice.altered.filter(({ change }) => isListed(change)),
    );
    // The rest of a draft that has grown since may have been built from what nobody has seen.
    const hasGrown = files.workCount !== snapshot.workCount;
    const unlisted = hasGrown
      ? []
      : writesIn(draft).filter((write) => !isListed(write) && write.role !== 'source');
    const outdated = new Set(isRevised ? await madeFromOwnVersion(call, files, unlisted) : []);
    let rest = unlisted.filter((write) => !outdated.has(write));
    let pending = hasGrown || isRevised || choice.altered.length > 0 ? undefined : snapshot.pending;
    const all = withPending([...sources, ...rest], pending);
    await refuseIfDenied(call, all);
    try {
      await checkNoMoreIsLost(call, all, snapshot.losses);
      await land(call, all, pending?.started);
    } catch (error) {
      if (!all.some(isGitState)) throw error;
      // The person's answer is about the files, which need not wait for git.
      [pending, rest] = [undefined, rest.filter((write) => !isGitState(write))];
      await land(call, [...sources, ...rest], undefined);
      notes.push(`what you did with git in the draft did not land: ${describeError(error)}.`);
    }

    try {
      // Where the agent has changed a file again, its next review starts from the version that this one showed.
      const shown = new Map(snapshot.listed.map(({ path, after }) => [path, after]));
      const changedAgain = pathsOf(chosen.filter((change) => !isCurrent(change)));
      await files.rebase(
        changedAgain.map((path) => ({ path, base: shown.get(path) ?? null, role: 'source' })),
      );
      const shelved = skipped.length > 0 && (await shelveSkipped(skipped)) ? skipped.filter(isCurrent) : [];
      const altered = choice.altered.map(({ change }) => change).filter(isCurrent);
      const differing = new Set(pathsOf([...altered, ...(pending?.writes ?? []), ...outdated, ...shelved]));
      const landed = [
        ...pathsOf([...chosen.filter(isCurrent), ...rest]),
        ...(hasGrown ? [] : landTimes(files)),
      ];
      await takeOut(
        files,
        landed.filter((path) => !differing.has(path)),
        [...differing],
      );
    } catch (error) {
      // What has landed must not be reported as failed. The draft's copies now equal the real files, and go by themselves.
      logError(error, call.id);
    }
    if (skipped.length > 0) notes.push(`${namesOf(call, skipped)} did not land: the user left it out.`);
    if (outdated.size > 0)
      notes.push('what you had built or staged from your own version was dropped. Build or stage it again.');
    if ([...outdated].some(isCheckout))
      notes.push("you are on the user's branch again, with the files that landed.");
    return { hasPending: pending !== undefined, notes };
  }
  return withProgress(call.root, 'Landing the draft', () => files.lock.runExclusive(landAndTakeOut));
}
