// Prepares a command's changes to git's own files for the gate: leaves out what is no change of the repository,
// clears what is no conflict, and finds the history that they destroy and the working files that they account for.

import { isOnDisk } from '../../workspace/files/on-disk';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import { fileEntry, readEntry } from '../../workspace/files/entries';
import { isSameIndex } from '../../workspace/files/same-git-index';
import type { FirstIndexes } from '../../workspace/repository/landing/indexes-at-start';
import { withInspector } from '../../workspace/repository/reading/object-inspector';
import { isLock } from '../../workspace/repository/landing/locks';
import { isRemoved, type Loss } from '../../workspace/repository/losses/losses';
import { clashOfRemoval } from '../../workspace/repository/landing/clashes';
import { LOOSE_OBJECT } from '../../workspace/repository/reading/objects';
import { INDEX } from '../../workspace/repository/reading/refs';
import {
  findWrittenByBoth,
  findRefreshes,
  findSharedIndexes,
} from '../../workspace/repository/landing/harmless-changes';
import {
  changesTo,
  findTouchedRepositories,
  type TouchedRepository,
} from '../../workspace/repository/reading/touched-repositories';
import type { Call } from '../call';
import { lossesOf } from './git-history';
import { findGitContent } from './routine-changes';
import { type FoundChanges, isGitFile } from './sort-changes';

interface CommandStart {
  started: number;
  indexes?: FirstIndexes;
}

/**
 * Gives each index the content that the command started from as its `before`, in place of the file itself.
 * From then on it is compared by what it stages, so that nobody's refresh is a conflict.
 */
function withFirstIndexes(
  all: TouchedRepository[],
  stale: Set<string>,
  { started, indexes }: CommandStart,
): Map<Change, Change> {
  const replaced = new Map<Change, Change>();
  for (const [, change] of all.flatMap((touched) => changesTo(touched, INDEX))) {
    const { path, before } = change;
    if (before?.type !== 'file') continue;
    const firstBytes = indexes?.read(path);
    const first = firstBytes ? fileEntry(firstBytes, before.mode) : readEntry(path);
    if (!firstBytes && (stale.has(path) || !isOnDisk(path, before, started))) continue;
    if (isOnDisk(path, first)) stale.delete(path);
    else stale.add(path);
    if (!stale.has(path) || isSameIndex(path, first, change.after))
      replaced.set(change, { ...change, before: first });
  }
  return replaced;
}

/** Locks belong to a running git, so none lands or is put back. Only a person can say that an old one is left over. */
function sortLocks(
  all: TouchedRepository[],
  { landed }: FoundChanges,
  stale: Set<string>,
): { leftOut: Change[]; broken: Loss[] } {
  const locks = all
    .filter((touched) => !isRemoved(touched))
    .flatMap((touched) => changesTo(touched, /./).filter(([name]) => isLock(name)));
  const removed = locks.filter(
    ([name, { path, after }]) => !landed && !after && !stale.has(path) && name !== 'gc.pid',
  );
  return {
    leftOut: locks.filter((lock) => !removed.includes(lock)).map(([, change]) => change),
    broken: removed.map(([name, { path }]) => ({ kind: 'lock', id: '', subject: name, ref: '', path })),
  };
}

export async function examineGit(
  call: Call,
  found: FoundChanges,
  start: CommandStart,
): Promise<FoundChanges> {
  const { landed } = found;
  const stale = new Set(found.stale);
  const written = await findTouchedRepositories(found.changes);
  if (written.length === 0) return found;
  if (landed) await call.files.history.git.origins.note(written);
  const replaced = landed ? undefined : withFirstIndexes(written, stale, start);
  const all = found.changes.map((change) => replaced?.get(change) ?? change);
  const touched = await findTouchedRepositories(all);

  const locks = sortLocks(touched, found, stale);
  const refreshes = findRefreshes(touched);
  const shared = findSharedIndexes(touched);
  const stagesNothing = touched.flatMap((one) => changesTo(one, INDEX)).length === refreshes.length;
  const leftOut = new Set([
    ...locks.leftOut,
    ...refreshes.filter(({ path }) => landed || stale.has(path)),
    ...(landed
      ? stagesNothing
        ? shared
        : []
      : touched.flatMap((one) => findWrittenByBoth(one, start.started))),
  ]);
  // A file that is named by its content can be written again, whatever has become of it.
  const named = touched
    .flatMap((one) => changesTo(one, LOOSE_OBJECT).map(([, change]) => change))
    .concat(shared);
  for (const { path } of [...leftOut, ...named.filter(({ before }) => !before)]) stale.delete(path);

  const changes = all.filter((change) => !leftOut.has(change));
  const bookkeeping = new Set([...refreshes, ...shared]);
  const inGitFolder = new Set(touched.flatMap((one) => [...one.changes.values()]));
  const changesGit = changes.some(
    (change) => !bookkeeping.has(change) && (inGitFolder.has(change) || isGitFile(call, change.path)),
  );

  // Nobody is asked about what could not land anyway.
  const place = { scratch: call.files.history.git.scratch, workspace: call.root };
  for (const one of landed ? [] : touched.filter((one) => !isRemoved(one))) {
    const clash = await withInspector(one, place, (git) => clashOfRemoval(one, git, start.started)).catch(
      () => undefined,
    );
    if (clash) stale.add(clash.path);
  }
  const losses = changesGit && stale.size === 0 ? [...locks.broken, ...(await lossesOf(call, changes))] : [];
  // Git's files that are on disk already may be somebody else's work, so they do not make the change set one whole.
  const whole = changesGit && (found.whole || !landed);
  return { ...found, changes, whole, stale: [...stale], losses, known: await findGitContent(call, changes) };
}

/** A refusal names the user's files alone, while the command's output may already have reported a commit. */
export function describeLostGitWork(call: Call, refused: ChangeSet): string[] {
  const movesRef = refused.some(
    ({ path }) => isGitFile(call, path) && /[\\/](HEAD|refs|reftable)([\\/]|$)/.test(path),
  );
  return movesRef && refused.some(({ path }) => !isGitFile(call, path))
    ? [
        'Nor did what git did in this command, such as a commit, a stash or a switch, whatever its output says.',
      ]
    : [];
}
