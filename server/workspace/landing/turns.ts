// Landings pause to let the daemon answer others, so several can be under way. Those that touch the same
// path, or a folder and something in it, take turns in the order in which they came. The rest do not wait,
// so that a small edit is not held up by a large install.
import { dirname } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import type { ChangeSet } from '../files/change-set';

interface Turn {
  workspace: string;
  changes: ChangeSet;
  over: Promise<unknown>;
}

async function overlap(one: ChangeSet, other: ChangeSet): Promise<boolean> {
  const [few, many] = one.length < other.length ? [one, other] : [other, one];
  const paths = new Set<string>();
  const above = new Set<string>();
  for (const { path } of few) {
    paths.add(path);
    for (let folder = dirname(path); !above.has(folder); folder = dirname(folder)) above.add(folder);
    await yieldToEventLoop();
  }
  const seen = new Set<string>();
  for (const { path } of many) {
    if (above.has(path)) return true;
    for (let name = path; !seen.has(name); name = dirname(name)) {
      if (paths.has(name)) return true;
      seen.add(name);
    }
    await yieldToEventLoop();
  }
  return false;
}

export class LandingTurns {
  private readonly open = new Set<Turn>();

  /** Runs `work` once all earlier work on any of these paths is over. */
  take<Result>(workspace: string, changes: ChangeSet, work: () => Promise<Result>): Promise<Result> {
    const earlier = [...this.open];
    const result = (async (): Promise<Result> => {
      for (const turn of earlier) if (await overlap(turn.changes, changes)) await turn.over;
      return work();
    })();
    const leave = (): boolean => this.open.delete(turn);
    const turn: Turn = { workspace, changes, over: result.then(leave, leave) };
    this.open.add(turn);
    return result;
  }

  /** Waits for the work that has been asked for so far, in this workspace or in all. */
  async waitForAll(workspace?: string): Promise<void> {
    for (const turn of Array.from(this.open))
      if (workspace === undefined || turn.workspace === workspace) await turn.over;
  }
}
