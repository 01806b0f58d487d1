import type { SandboxPlan } from '../../protocol/sandbox-plan';
import type { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { CheckpointWatch } from '../../workspace/checkpoint/watch';
import type { Collected, Interim } from '../sandbox';
import type { LaunchedCommand } from './launch';
import type { CommandEnding } from './supervise';

/** Finds one command's writes. This is all that differs between `staged` and `confined`. */
export interface WriteCollector {
  interim?: Interim;
  /** Called when the sandbox is built and the command is about to start. */
  attach?(launched: LaunchedCommand): void;
  /** Collects the writes once the command has ended. */
  collect(ending: CommandEnding): Promise<Collected>;
  /** Collects what the processes that outlive the command have written so far. */
  collectSoFar?: () => Promise<Collected>;
  /** Files that its processes have written since `time` and that have yet to be collected. Only where writes are staged. */
  writtenSince?(time: number): string[];
  /** Collects the remaining writes, once the last of those processes has ended. */
  collectLast(): Promise<Collected>;
  /** Called when no process is left, even if the command never started. */
  close(): Promise<void>;
}

/** At `confined`, writes land at once, and are found afterwards. */
export async function writesInPlace(checkpoint: Checkpoint, plan: SandboxPlan): Promise<WriteCollector> {
  const watch = await CheckpointWatch.start(checkpoint);
  async function collect(isStillRunning: boolean): Promise<Collected> {
    const found = await watch.collect(isStillRunning);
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
