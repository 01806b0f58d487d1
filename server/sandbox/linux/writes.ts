import type { SandboxPlan } from '../../protocol/sandbox-plan';
import type { Checkpoint } from '../../workspace/checkpoint';
import type { CommandResult, Interim } from '../sandbox';
import type { Launched } from './launch';
import type { Ending } from './supervise';

/** What becomes of one command's writes, which is all that differs between the levels. */
export interface Writes {
  interim?: Interim;
  /** The sandbox is built, and the command is about to start. */
  attach?(launched: Launched): void;
  /** The command has ended. */
  collect(ending: Ending): Promise<Omit<CommandResult, 'status'>>;
  /** No process is left. The command may never have started. */
  close(): Promise<void>;
}

/** At `confined`, writes land at once, and are found afterwards. */
export async function writesInPlace(checkpoint: Checkpoint, plan: SandboxPlan): Promise<Writes> {
  const taken = await checkpoint.take();
  let isCollected = false;
  return {
    async collect() {
      isCollected = true;
      const changes = await checkpoint.changes(taken);
      const notes = checkpoint.notes(changes);
      return {
        // The command could not open a hidden file, so an edit of one is the user's own.
        changes: changes.filter(
          ({ path, before, after }) =>
            !(before?.type === 'file' && after?.type === 'file' && plan.hides(path, false)),
        ),
        landed: true,
        stale: [],
        refused: [],
        notes,
        release: () => checkpoint.release(changes),
      };
    },
    async close() {
      if (!isCollected) await checkpoint.release(await checkpoint.changes(taken));
    },
  };
}
