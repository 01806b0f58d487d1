// A review shows a draft as it was at one moment, while the agent may go on changing it. So the listed files are linked
// to a folder of the review's own. Whatever else the draft holds is looked at again here, and is listed after all if the
// policy would by now ask about it.
import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Draft } from '../../drafts/draft';
import { byPath, changeOf, type DraftWrite, isWork } from '../../drafts/draft-files';
import type { Verdict } from '../../judge/judge';
import { Proposal } from '../../review/proposal';
import { removeTree } from '../../sandbox/files';
import { mapWithYields } from '../../support/event-loop';
import { StoredRecord } from '../../support/stored-record';
import { count } from '../../support/text';
import type { ChangeSet, Entry } from '../../workspace/files/change-set';
import { cacheHashesForReview } from '../../workspace/files/hashing';
import { isOnDisk, pointsAtPath } from '../../workspace/files/on-disk';
import {
  copyChanges,
  fromStored,
  storedChangesSchema,
  toStored,
} from '../../workspace/history/stored-changes';
import type { Loss } from '../../workspace/repository/losses/losses';
import { unseenInGit } from '../../workspace/repository/new-history';
import type { Call } from '../call';
import { accessOf } from '../changes/change-access';
import { lossesOf } from '../changes/git-history';
import { findGitContent } from '../changes/routine-changes';

const MAX_SHOWN_VERSIONS = 200;
const MAX_SHOWN_VERSION_BYTES = 1024 * 1024;

const ROUND_RECORD = new StoredRecord({
  version: 1,
  schema: z.object({ changes: storedChangesSchema }),
  onDamage: 'forget',
});

/** What a command has done to git, which lands with the draft or not at all. Its content is still the command's. */
export interface Pending {
  writes: DraftWrite[];
  started: number;
}

export interface Snapshot {
  folder: string;
  /** The draft's `workCount` at that moment. */
  workCount: number;
  /** The changes that the person answers for one by one, and for each path which write of the agent's that is. */
  listed: ChangeSet;
  written: Map<string, number>;
  /** What is shown beside those, and lands only if the person alters nothing. */
  attached: ChangeSet;
  pending: Pending | undefined;
  losses: Loss[];
  warnings: string[];
  /** The verdicts on what is shown. */
  verdicts: Map<string, Verdict>;
}

/** The draft's changes, with a command's over them. */
export function withPending(writes: DraftWrite[], pending: Pending | undefined): DraftWrite[] {
  const all = new Map(writes.map((write) => [write.path, write]));
  for (const write of pending?.writes ?? []) {
    const { before } = all.get(write.path) ?? write;
    if (before ?? write.after) all.set(write.path, { ...write, before });
    else all.delete(write.path);
  }
  return [...all.values()].sort(byPath);
}

export const writesIn = ({ files }: Draft): DraftWrite[] =>
  files.changed.map((file) => ({ ...changeOf(file), role: file.role }));

/** What is not listed is judged as a build's or an install's, which it was found to be when it was drafted. */
export function judgeDrafted(call: Call, writes: DraftWrite[]): Promise<Verdict[]> {
  const judge = call.judge();
  judge.prefetch(writes.map(({ path }) => path));
  const asOutput = { isInstalled: () => true, routine: () => 'by-products' as const };
  return mapWithYields(writes, (write) =>
    judge.access({ ...accessOf(write), ...(write.role !== 'source' && asOutput) }),
  );
}

/** An ignore file may have been changed back, and the stash that held a file's content may have been dropped. */
async function findNoLongerRoutine(call: Call, own: DraftWrite[], all: DraftWrite[]): Promise<DraftWrite[]> {
  const files = own.filter(({ before, after }) => (after ?? before)?.type !== 'folder');
  const outputs = files.filter(({ role }) => role === 'output' || role === 'installed');
  const verdicts = await judgeDrafted(call, outputs);
  const checkouts = files.filter(({ role }) => role === 'checkout');
  const known = checkouts.length > 0 ? await findGitContent(call, all) : undefined;
  return [
    ...outputs.filter((_, index) => verdicts[index]?.effect === 'ask'),
    ...checkouts.filter(({ path }) => !known?.has(path)),
  ];
}

/**
 * A commit may hold another version of a file than the working one, as where that was changed after it was staged. So may
 * the index, from where it would go into the user's own next commit.
 */
async function findOtherVersions(
  call: Call,
  all: DraftWrite[],
  withStashes: boolean,
): Promise<{ changes: ChangeSet; warnings: string[] }> {
  const { origins, scratch } = call.files.history.git;
  const visible = new Map(all.flatMap(({ path, after, role }) => (isWork(role) ? [[path, after]] : [])));
  const setting = {
    origins,
    scratch,
    workspace: call.root,
    most: MAX_SHOWN_VERSIONS,
    largest: MAX_SHOWN_VERSION_BYTES,
    withStashes,
  };
  const { versions, total } = await unseenInGit(all, (path) => visible.get(path) ?? null, setting);
  const extent = total > versions.length ? `The first ${versions.length} are` : 'That is';
  const warning = `What was staged, stashed or committed holds ${count(total, 'version')} that the files themselves do not. ${extent} shown too.`;
  return {
    changes: versions.map(({ path, id, entry, how }) => ({
      path: `${path} (${how} as ${id.slice(0, 12)})`,
      before: null,
      after: entry,
    })),
    warnings: total > 0 ? [warning] : [],
  };
}

/** Hold the draft's lock. */
export async function takeSnapshot(
  call: Call,
  draft: Draft,
  pending: Pending | undefined,
): Promise<Snapshot> {
  const { files } = draft;
  const own = writesIn(draft);
  const all = withPending(own, pending);
  const replaced = new Set(pending?.writes.map(({ path }) => path));
  const others = own.filter(({ path }) => !replaced.has(path));
  const sources = [
    ...others.filter(({ role }) => role === 'source'),
    ...(await findNoLongerRoutine(call, others, all)),
  ];
  // What a command has checked out over the agent's own work was merged with that, and must be seen too.
  const isUnseen = ({ path, role }: DraftWrite): boolean =>
    role === 'source' || files.at(path)?.role === 'source';
  const shownWhole = all.filter((write) => replaced.has(write.path) && isUnseen(write));
  // A stash that is made around a pull is about to be popped, and its content is reviewed then.
  const versions = await findOtherVersions(call, all, pending === undefined);
  const judged = [...sources, ...shownWhole].map((write): DraftWrite => ({ ...write, role: 'source' }));
  const verdicts = await judgeDrafted(call, judged);
  const losses = await lossesOf(call, all);

  const folder = files.layer.newScratchPath();
  mkdirSync(folder);
  const inPlace = sources
    .filter(({ path, before }) => pointsAtPath(path, before))
    .map(({ before }) => before);
  const listed = await copyChanges(sources.sort(byPath), folder, new Set(inPlace));
  await cacheHashesForReview(listed);
  return {
    folder,
    workCount: files.workCount,
    listed,
    written: new Map(listed.map(({ path }) => [path, files.at(path)?.written ?? 0])),
    attached: [...shownWhole, ...versions.changes],
    pending,
    losses,
    warnings: versions.warnings,
    verdicts: new Map(judged.map(({ path }, index) => [path, verdicts[index] as Verdict])),
  };
}

/** The files of the round that was last sent back, by path. */
function earlierRound({ earlierRound: slot, record }: Draft): Map<string, Entry | null> | undefined {
  const stored = record.round > 1 ? ROUND_RECORD.read(join(slot, 'round.json')) : undefined;
  return stored && new Map(fromStored(stored.changes, slot).map(({ path, after }) => [path, after]));
}

/** Keeps a snapshot that was sent back, so that the next round can show what has changed since. */
export async function keepAsEarlierRound(draft: Draft, { folder, listed }: Snapshot): Promise<void> {
  const afters = listed.map(({ path, after }) => ({ path, before: null, after }));
  ROUND_RECORD.write(join(folder, 'round.json'), { changes: await toStored(afters, folder) });
  await removeTree(draft.earlierRound);
  renameSync(folder, draft.earlierRound);
}

/** The paths whose bases were not copied, and have changed on disk since. What they held is no longer known. */
export function withUnknownBases(changes: ChangeSet): string[] {
  return changes.flatMap(({ path, before, after }) =>
    after && pointsAtPath(path, before) && !isOnDisk(path, before) ? path : [],
  );
}

/** Shows changes as they would land now, merged with what the user has saved. */
export function proposalOf(draft: Draft, listed: ChangeSet, attached: ChangeSet = []): Proposal {
  const proposal = new Proposal(draft.workspace.root, [...listed, ...attached], {
    stale: new Set(withUnknownBases(listed)),
    fixed: new Set(attached.map(({ path }) => path)),
    earlier: earlierRound(draft),
  });
  proposal.rebase();
  return proposal;
}
