// A program on the host sees only the real files. So before one runs for a staged command, what that command has written
// so far goes through the gate, and afterwards the command is shown what the program wrote.
import type { Outcome } from '../../../protocol/trace';
import type { Interim } from '../../../sandbox/sandbox';
import type { Change } from '../../../workspace/files/change-set';
import { type FirstIndexes, IndexesAtStart } from '../../../workspace/repository/landing/indexes-at-start';
import type { Call } from '../../call';
import type { RunningProcess } from '../running-process';

export class EarlyLandings {
  readonly notes: string[] = [];
  refused = false;
  /** The moment and the indexes from which the command's further writes start. */
  readonly start: { started: number; indexes: FirstIndexes | undefined };
  private readonly outcomes = new Set<Outcome>();
  private readonly heldIndexes: IndexesAtStart[] = [];

  constructor(
    readonly process: RunningProcess,
    indexes: FirstIndexes | undefined,
  ) {
    this.start = { started: process.started, indexes };
  }

  /** Gives whether all of it landed as it was written. */
  async land(call: Call): Promise<boolean> {
    const { admitted, running, network } = this.process;
    const { interim } = running;
    if (!interim) return true;
    // The shell opens the file of a redirect first, and nobody is asked about it while it is empty.
    const redirects = admitted.verdict.operands.filter(({ action }) => action === 'write');
    const isUnfinished = ({ path, after }: Change): boolean =>
      after?.type === 'file' && after.size === 0 && redirects.some((one) => one.path === path);
    const written = await interim.collect(isUnfinished);
    try {
      if (written.changes.length + written.refused.length === 0) return true;
      const { reached, notes } = await network.report();
      const circumstances = { ...this.start, text: admitted.text, connections: reached, withdraws: true };
      const landing = await this.process.admitChanges(call, { ...written, ...circumstances, status: 0 });
      this.notes.push(...written.notes, ...notes, ...landing.notes);
      this.outcomes.add(landing.outcome);
      this.refused ||= landing.refused;
      if (landing.refused) return false;
      const paths = written.changes.map(({ path }) => path);
      this.renewIndexes(new Set(paths.filter((path) => !written.stale.includes(path))));
      await this.show(interim, written.changes);
      return true;
    } finally {
      await written.release();
    }
  }

  /** Shows the command what a program on the host has written. */
  async follow(changes: Change[]): Promise<void> {
    const { interim } = this.process.running;
    if (!interim || changes.length === 0) return;
    if (changes.some(({ path }) => interim.markedIndexes.includes(path)))
      this.notes.push(
        "A program on the host changed git's index, which the rest of this command did not see. Run git again in a new command.",
      );
    await this.show(interim, changes);
  }

  /** The outcome of the whole command, given that of its last writes. */
  outcomeWith(last: Outcome): Outcome {
    return [...this.outcomes].every((outcome) => outcome === last) ? last : 'modified';
  }

  close(): void {
    for (const indexes of this.heldIndexes.splice(0)) indexes.close();
  }

  /** Only an index that has just landed is the command's new start. Any other may hold the user's staging by now. */
  private renewIndexes(landed: Set<string>): void {
    const { call } = this.process.admitted;
    const [earlier, now] = [this.start.indexes, new IndexesAtStart(call.root, call.request.cwd)];
    this.heldIndexes.push(now);
    this.start.indexes = { read: (path) => (landed.has(path) ? now : earlier)?.read(path) };
  }

  private async show(interim: Interim, changes: Change[]): Promise<void> {
    this.start.started = Date.now() + 1;
    await interim.catchUp(
      changes.map(({ path }) => path).filter((path) => !interim.markedIndexes.includes(path)),
    );
  }
}
