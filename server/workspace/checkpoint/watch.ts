import { Mutex } from 'async-mutex';
import type { ChangeSet } from '../change-set';
import type { Checkpoint } from './checkpoint';
import type { Findings } from './findings';

/** What changed on disk during one stretch of time. */
export interface Stretch {
  changes: ChangeSet;
  /** Paths that changed too, but with no copy of what was there. */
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

  /** What changed since the last call. Unless it `goesOn`, later calls find nothing. */
  collect(goesOn: boolean): Promise<Stretch> {
    return this.mutex.runExclusive(() => this.cut(goesOn));
  }

  private async cut(goesOn: boolean): Promise<Stretch> {
    const { checkpoint, taken } = this;
    if (!taken) return { changes: [], uncopied: [], notes: [], release: () => Promise.resolve() };
    const yields = this.isCommandOver;
    this.isCommandOver = true;
    this.taken = undefined;
    const goOn = goesOn ? (next: Findings): void => void (this.taken = next) : undefined;
    const changes = await checkpoint.changes(taken, { yields, goOn });
    const release = (): Promise<void> => checkpoint.release(changes);
    return { changes, uncopied: [...taken.lost], notes: checkpoint.notes(changes), release };
  }
}
