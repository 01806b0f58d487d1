// A change set that touches git's files lands as another git process would write it: under git's locks, in git's
// order, and only if it still fits what others have done to the repository since it was made.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { isOnDisk } from '../../files/on-disk';
import type { Change, ChangeSet } from '../../files/change-set';
import { Conflict } from '../../paths/open-folder';
import { RefOrigins } from '../known-content/ref-origins';
import { CommandTurns } from './command-turns';
import { withInspector } from '../reading/object-inspector';
import { releaseLeftLocks, withLocks } from './locks';
import { findClash } from './clashes';
import { ChangeSetSide } from '../reading/change-set-side';
import { findWrittenByBoth, findRefreshes } from './harmless-changes';
import { findTouchedRepositories, type TouchedRepository } from '../reading/touched-repositories';

/**
 * Sorts changes into git's own order, so that a git that reads meanwhile never finds a ref whose objects are
 * missing.
 */
function inGitsOrder(changes: ChangeSet, all: TouchedRepository[]): ChangeSet {
  const ranks = new Map<Change, number>();
  for (const { folder, before, after, changes: its } of all) {
    const objects = join(folder, 'objects');
    if (!before.isGitFolder(folder) || !after.isGitFolder(folder) || after.isChanged(objects)) continue;
    for (const [name, change] of its) {
      if (/^objects\/|^sharedindex\./.test(name)) ranks.set(change, change.after ? -2 : 1);
      else if (name === 'packed-refs') ranks.set(change, -1);
    }
  }
  return changes.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

export class GitLandings {
  readonly turns = new CommandTurns();
  readonly origins = new RefOrigins();
  /** Git's temporary repositories go in this folder. */
  readonly scratch: string;
  private readonly locks: string;

  constructor(folder: string) {
    this.scratch = join(folder, 'git-scratch');
    this.locks = join(folder, 'git-locks');
  }

  /** Runs at the daemon's start, after interrupted landings have been rolled back. */
  recover(): void {
    releaseLeftLocks(this.locks);
    rmSync(this.scratch, { recursive: true, force: true });
  }

  /** Calls `apply` under git's locks. Throws `Conflict` where the changes no longer fit the repository. */
  async land<Result>(
    changes: ChangeSet,
    { workspace, since }: { workspace: string; since?: number },
    apply: (due: ChangeSet) => Promise<Result>,
  ): Promise<Result> {
    const found = await findTouchedRepositories(changes);
    if (found.length === 0) return apply(changes);
    // A refresh of the index is not worth a wait, nor a conflict.
    const needless = findRefreshes(found).filter(
      ({ path, before }) => new ChangeSetSide().entry(`${path}.lock`) || !isOnDisk(path, before, since),
    );
    const left = new Set([...needless, ...found.flatMap((touched) => findWrittenByBoth(touched, since))]);
    const due = changes.filter((change) => !left.has(change));
    const all = left.size > 0 ? await findTouchedRepositories(due) : found;
    return withLocks(this.locks, all, async () => {
      for (const touched of all) {
        const place = { scratch: this.scratch, workspace };
        const clash = await withInspector(touched, place, (git) => findClash(touched, git, since));
        if (clash) throw new Conflict([clash.path], clash.what);
      }
      await this.origins.note(all);
      return apply(inGitsOrder(due, all));
    });
  }
}
