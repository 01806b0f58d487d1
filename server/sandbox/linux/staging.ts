import { chmodSync, close, type Stats } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { heldPath, holdFolder, ifReachable, isWithin } from './files';
import type { Layers } from './layers';
import { describeLimit } from './limits';
import { Mirror } from './mirror';
import { copyUpper } from './snapshot';
import { nothing, readStaged } from './staged-changes';
import type { Outcome, Upper } from './upper';
import type { StagedRoot, View } from './view';

interface Held {
  root: StagedRoot;
  /** Keeps the overlay mounted after the command's namespaces have gone. */
  descriptor: number;
  mirror?: Mirror;
}

/** One command's overlays, from before it starts until its last process has ended. */
export class Staging {
  private readonly held: Held[];

  constructor(
    private readonly view: View,
    outside: string,
    private readonly plan: SandboxPlan,
    private readonly startedAt: number,
  ) {
    this.held = view.staged.map((root) => ({ root, descriptor: holdFolder(outside + root.view) }));
  }

  get isOpen(): boolean {
    return this.held.length > 0;
  }

  showLaterEdits(): void {
    for (const held of this.held)
      held.mirror ??= new Mirror(held.root, heldPath(held.descriptor), this.plan, this.startedAt);
  }

  /** The changes of a command whose processes have all ended. `run` is its folder. */
  async read(run: string): Promise<Outcome> {
    for (const { mirror } of this.held) await mirror?.close();
    return this.outcome(
      this.held.map((held) => this.upperOf(held)),
      run,
    );
  }

  /** The changes so far of a command whose processes live on, from a copy in `copies`. */
  async readCopy(copies: string, layers: Layers): Promise<Outcome> {
    const copying = { layers, budget: this.plan.limits.disk };
    const uppers = this.held.map((held, index) => ({
      ...this.upperOf(held),
      upper: join(copies, `${index}`),
      settled: false,
    }));
    for (const [index, { root }] of this.held.entries())
      await copyUpper(root.upper, join(copies, `${index}`), copying);
    const outcome = copying.budget < 0 ? this.tooLarge() : await this.outcome(uppers, copies);

    this.showLaterEdits();
    for (const { root, mirror } of this.held)
      for (const { path } of [...outcome.changes, ...outcome.touched])
        if (isWithin(root.path, path)) mirror?.handOver(path);
    return outcome;
  }

  tooLarge(): Outcome {
    const limit = describeLimit('disk', this.plan.limits);
    return {
      ...nothing(),
      refused: this.held.slice(0, 1).map(({ root }) => ({
        path: root.path,
        why: `the command wrote more than ${limit}, so none of its changes landed`,
      })),
    };
  }

  /** Unmounts the overlays. */
  async close(): Promise<void> {
    for (const { root, descriptor, mirror } of this.held.splice(0)) {
      await mirror?.close();
      await promisify(close)(descriptor);
      // The kernel makes these without any permissions.
      for (const name of ['work', 'work/incompat', 'work/incompat/volatile'])
        ifReachable(() => chmodSync(`${root.upper}.work/${name}`, 0o700));
    }
  }

  private upperOf({ root, descriptor, mirror }: Held): Upper {
    return {
      ...root,
      merged: heldPath(descriptor),
      settled: true,
      isStale: (path: string, stats: Stats) => stats.ctimeMs > this.startedAt && !mirror?.showed(path, stats),
      existed: (path) => root.existed(path) && !mirror?.hasTouched(path),
      isMirrored: (path) => mirror?.wrote(path) ?? false,
    };
  }

  private async outcome(uppers: Upper[], scratch: string): Promise<Outcome> {
    const outcome = await readStaged(uppers, this.view.indexes, scratch);
    const size = outcome.changes.reduce(
      (sum, { after }) => sum + (after?.type === 'file' ? after.size : 0),
      0,
    );
    if (size > this.plan.limits.disk) return this.tooLarge();
    if (this.held.some(({ mirror }) => mirror?.complete === false))
      outcome.notes.push(
        'There were too many folders to watch, so the command may not have seen every later edit.',
      );
    return outcome;
  }
}
