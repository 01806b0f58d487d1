// Much of what git writes is a cache or its own bookkeeping, which two gits can both write without any conflict.

import { join } from 'node:path';
import { isOnDisk } from '../../files/on-disk';
import type { Change } from '../../files/change-set';
import { stageTheSame } from '../../files/git-index';
import { stagedIn } from '../reading/staged-files';
import { idOfLoose, LOOSE_OBJECT, unpack } from '../reading/objects';
import { INDEX, worktreeOf } from '../reading/refs';
import { ChangeSetSide } from '../reading/change-set-side';
import { changesTo, type TouchedRepository } from '../reading/touched-repositories';

/** Git writes these files afresh each time, so the later writer wins. */
const NOTES = /^(worktrees\/[^/]+\/)?(COMMIT_EDITMSG|FETCH_HEAD|gc\.log|logs\/refs\/remotes\/.+)$/;
const SHARED_INDEX = /^(worktrees\/[^/]+\/)?sharedindex\.\w+$/;

/** Finds the changes that only update the cache in an index, as `git status` does. */
export function findRefreshes(all: TouchedRepository[]): Change[] {
  return all.flatMap((touched) => {
    const { folder, before, after } = touched;
    const refreshed = changesTo(touched, INDEX).filter(([name]) =>
      stageTheSame(stagedIn(before, folder, worktreeOf(name)), stagedIn(after, folder, worktreeOf(name))),
    );
    return refreshed.map(([, change]) => change);
  });
}

/** Finds the files that a split index shares with its later versions. Each is named after its content. */
export function findSharedIndexes(all: TouchedRepository[]): Change[] {
  return all.flatMap((touched) => changesTo(touched, SHARED_INDEX).map(([, change]) => change));
}

/** Finds the pending changes that are no longer needed, because another git has since written an equivalent file. */
export function findWrittenByBoth(touched: TouchedRepository, since: number | undefined): Change[] {
  const disk = new ChangeSetSide();
  const isOvertaken = ({ path, before }: Change): boolean => !isOnDisk(path, before, since);
  const objects = changesTo(touched, LOOSE_OBJECT).filter(([name, change]) => {
    if (!change.after || !isOvertaken(change)) return false;
    // Two gits may compress one object differently.
    return unpack(idOfLoose(name), disk.entry(join(touched.folder, name))) !== undefined;
  });
  const notes = changesTo(touched, NOTES).filter(([, change]) => change.after && isOvertaken(change));
  return [...objects, ...notes].map(([, change]) => change);
}
