import type { SandboxPlan } from '../../protocol/sandbox-plan';
import type { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { CheckpointWatch } from '../../workspace/checkpoint/watch';
import type { Collected, Interim } from '../sandbox';
import type { Launched } from './launch';
import type { Ending } from './supervise';

/** What becomes of one command's writes, which is all that differs between the levels. */
export interface Writes {
  interim?: Interim;
  /** The sandbox is built, and the command is about to start. */
  attach?(launched: Launched): void;
  /** The command has ended. */
  collect(ending: Ending): Promise<Collected>;
  /** What the processes that outlive it have written, while they run. */
  collectSoFar?: () => Promise<Collected>;
  /** The last of those has ended. */
  collectLast(): Promise<Collected>;
  /** No process is left. The command may never have started. */
  close(): Promise<void>;
}

/** At `confined`, writes land at once, and are found afterwards. */
export async function writesInPlace(checkpoint: Checkpoint, plan: SandboxPlan): Promise<Writes> {
  const watch = await CheckpointWatch.start(checkpoint);
  async function collect(goesOn: boolean): Promise<Collected> {
    const found = await watch.collect(goesOn);
    // The command could not open a hidden file, so an edit of one is the user's own.
    const changes = found.changes.filter(
      ({ path, before, after }) =>
        !(before?.type === 'file' && after?.type === 'file' && plan.hides(path, false)),
    );
    return { ...found, changes, landed: true, stale: [], refused: [] };
  }
  return {
    collect: ({ survivors }) => collect(survivors),
    collectSoFar: () => collect(true),
    collectLast: () => collect(false),
    close: async () => (await watch.collect(false)).release(),
  };
}
