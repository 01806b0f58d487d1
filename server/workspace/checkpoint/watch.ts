import { Mutex } from 'async-mutex';
import type { ChangeSet } from '../files/change-set';
import type { Checkpoint } from './checkpoint';
import type { Findings } from './findings';

/** Describes what changed on disk during one period of time. */
export interface WatchedPeriod {
  changes: ChangeSet;
  /** These paths changed too, but there is no copy of what they held. */
  uncopied: string[];
  notes: string[];
  release: () => Promise<void>;
}

/** Finds the writes of one command, and then those of the processes that it leaves running. */
export class CheckpointWatch {
  private readonly mutex = new Mutex();
  private isCommandOver = false;

  private constructor(
    private readonly checkpoint: Checkpoint,
    private taken: Findings | undefined,
  ) {}

  static async start(checkpoint: Checkpoint): Promise<CheckpointWatch> {
    return new CheckpointWatch(checkpoint, await checkpoint.take());
  }

  /**
   * Returns what changed since the last call. Unless `continues` is set, the watch ends and later calls find
   * nothing.
   */
  collect(continues: boolean): Promise<WatchedPeriod> {
    return this.mutex.runExclusive(() => this.endPeriod(continues));
  }

  private async endPeriod(continues: boolean): Promise<WatchedPeriod> {
    const { checkpoint, taken } = this;
    if (!taken) return { changes: [], uncopied: [], notes: [], release: () => Promise.resolve() };
    const defersToLater = this.isCommandOver;
    this.isCommandOver = true;
    this.taken = undefined;
    const onNextTake = continues ? (next: Findings): void => void (this.taken = next) : undefined;
    const changes = await checkpoint.changes(taken, { defersToLater, onNextTake });
    const release = (): Promise<void> => checkpoint.release(changes);
    return { changes, uncopied: [...taken.uncopiedPaths], notes: checkpoint.notes(changes), release };
  }
}
