import type { Choice } from '../../review/proposal';
import type { CommandResult } from '../../sandbox/sandbox';
import type { ChangeSet } from '../../workspace/files/change-set';
import { Conflict } from '../../workspace/paths/open-folder';
import type { FirstIndexes } from '../../workspace/repository/landing/indexes-at-start';
import type { Call } from '../call';
import { checkNoMoreIsLost } from './git-history';
import type { Circumstances, InPlace } from './in-place/in-place';
import { type FoundChanges, isByProduct } from './sort-changes';

/** What a command wrote, and all that is known of how it ran. */
export interface FinishedCommand extends Omit<CommandResult, 'release'>, Circumstances {
  indexes?: FirstIndexes;
  connections: string[];
  /** Whether a review ends once the caller has stopped waiting. */
  withdraws?: boolean;
  /** Of changes that are on disk already, only critical ones are put before a person. */
  asksOnlyCritical?: boolean;
}

/** Lands those of a command's changes that were admitted. Changes that are on disk already are only noted for Undo. */
export class ChangeWriter {
  landedAny = false;
  /** A file that is edited after this moment is no longer only the command's work. */
  readonly commandEnded = Date.now();

  constructor(
    private readonly call: Call,
    private readonly found: FoundChanges,
    private readonly commandStarted: number,
    private readonly inPlace: InPlace | undefined,
  ) {}

  landAllowed(changes: ChangeSet): Promise<void> {
    return this.land(changes, { isOnDisk: this.found.landed, isReviewed: false });
  }

  async landChoice({ changes, altered }: Choice): Promise<void> {
    const { call, found } = this;
    try {
      if (!found.landed) {
        await checkNoMoreIsLost(call, changes, found.losses);
        return await this.land(changes, { isOnDisk: false, isReviewed: true });
      }
      // What the person replaced is put back first, so that their version lands as any other would.
      const replaced = new Set(altered.map(({ change }) => change));
      const asWritten = altered.map(({ proposed }) => proposed);
      await call.files.history.revert(asWritten, call.origin, this.commandEnded);
      const untouched = changes.filter((change) => !replaced.has(change));
      await this.land(untouched, { isOnDisk: true, isReviewed: true });
      await this.land([...replaced], { isOnDisk: false, isReviewed: true });
    } catch (error) {
      // A conflict is a refusal, which leaves the review open to be merged. Git's own files cannot be merged.
      throw found.whole && error instanceof Conflict ? new Error(error.message) : error;
    }
  }

  private async land(
    changes: ChangeSet,
    { isOnDisk, isReviewed }: Record<'isOnDisk' | 'isReviewed', boolean>,
  ): Promise<void> {
    if (changes.length === 0) return;
    const { call } = this;
    const { session, files } = call;
    const quiet = new Set(changes.map(({ path }) => path).filter((path) => isByProduct(call, path)));
    const owned = changes.filter(({ path, before }) => !quiet.has(path) && (!before || session.owns(path)));
    const byAgent = new Set(isOnDisk ? await this.inPlace?.record(changes, quiet, isReviewed) : changes);
    if (!isOnDisk) await files.history.land(changes, call.origin, { quiet, since: this.commandStarted });
    this.landedAny = true;
    session.own(owned.filter((change) => byAgent.has(change)).map(({ path }) => path));
    files.announceChange(changes);
  }
}
