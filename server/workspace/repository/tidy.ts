// Much of what git writes is a cache, a lock or a note to itself, and two gits write it without any conflict.

import { join } from 'node:path';
import { isOnDisk } from '../landing/apply-plan';
import type { Change } from '../change-set';
import { stageTheSame } from './index-file';
import { stagedIn } from './staged-files';
import { idOfLoose, LOOSE_OBJECT, unpack } from './objects';
import { INDEX, worktreeOf } from './refs';
import { Side } from './side';
import { changesTo, type Touched } from './touched';

/** Files that git writes afresh each time, so that the later writer wins. */
const NOTES = /^(worktrees\/[^/]+\/)?(COMMIT_EDITMSG|FETCH_HEAD|gc\.log|logs\/refs\/remotes\/.+)$/;
const SHARED_INDEX = /^(worktrees\/[^/]+\/)?sharedindex\.\w+$/;

/** The changes that only bring the cache in an index up to date, as `git status` does. */
export function findRefreshes(all: Touched[]): Change[] {
  return all.flatMap((touched) => {
    const { folder, before, after } = touched;
    const refreshed = changesTo(touched, INDEX).filter(([name]) =>
      stageTheSame(stagedIn(before, folder, worktreeOf(name)), stagedIn(after, folder, worktreeOf(name))),
    );
    return refreshed.map(([, change]) => change);
  });
}

/** The files that a split index shares with its later versions. Each is named by its content. */
export function findSharedIndexes(all: Touched[]): Change[] {
  return all.flatMap((touched) => changesTo(touched, SHARED_INDEX).map(([, change]) => change));
}

/** Changes that are not needed, because another git has written as good a file since. They have not landed. */
export function findBothWrote(touched: Touched, since: number | undefined): Change[] {
  const disk = new Side();
  const isOvertaken = ({ path, before }: Change): boolean => !isOnDisk(path, before, since);
  const objects = changesTo(touched, LOOSE_OBJECT).filter(([name, change]) => {
    if (!change.after || !isOvertaken(change)) return false;
    // Two gits may compress one object differently.
    return unpack(idOfLoose(name), disk.entry(join(touched.folder, name))) !== undefined;
  });
  const notes = changesTo(touched, NOTES).filter(([, change]) => change.after && isOvertaken(change));
  return [...objects, ...notes].map(([, change]) => change);
}
