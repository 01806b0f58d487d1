// Below level `staged`, commands write to the real files. A checkpoint has the workspace scanned before and after each
// command, and the differences between the two scans are the command's change set.
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { canonicalOrSame } from '../paths/canonical';
import type { Change, ChangeSet } from '../files/change-set';
import { sameEntry } from '../files/entries';
import { Findings } from './findings';
import { type Follower, type News, TreeCopy } from './tree-copy';

function isUnder(folders: Set<string>, path: string): boolean {
  return folders.has(path) || (dirname(path) !== path && isUnder(folders, dirname(path)));
}

/**
 * A checkpoint cannot tell who wrote. A change belongs to the command that ends next. If another command starts
 * first, it belongs to the latest one that was running by then. A change made while none runs belongs to none.
 */
export class Checkpoint implements Follower {
  readonly roots = new Set<string>();
  private readonly newRoots = new Set<string>();
  private readonly running: Findings[] = [];
  /** The command that has ended, while its last scan is made. */
  private ending: Findings | undefined;
  private readonly unreleased = new Map<ChangeSet, { findings: Findings; byPath: Map<string, Change> }>();
  private commands = 0;

  /** What its commands have changed goes in `folder`, which the caller removes. */
  constructor(
    private readonly folder: string,
    roots: string[],
    private readonly copy = new TreeCopy(folder),
  ) {
    this.cover(roots, [folder]);
  }

  /** Adds paths to check and paths to skip, starting with the next `take`. */
  cover(roots: string[], given: string[]): void {
    const { excluded } = this.copy;
    for (const path of given.map((one) => canonicalOrSame(one)))
      if (!isUnder(excluded, path)) excluded.add(path);
    for (const root of roots.map((path) => canonicalOrSame(path)))
      if (!this.roots.has(root) && !isUnder(excluded, root)) this.newRoots.add(root);
  }

  /** Call this before a command. Where commands may overlap, pass the result to `changes`. */
  take(): Promise<Findings> {
    return this.runExclusive(async () => {
      await this.update();
      const findings = this.newFindings();
      this.running.push(findings);
      return findings;
    });
  }

  /**
   * Call this once after each `take`, even if the command did not start, and `release` the result. `onNextTake`
   * receives a new `take` that starts where this one ends. With `defersToLater`, the newest changes go to a command
   * that started later, if there is one.
   */
  changes(
    taken?: Findings,
    { defersToLater, onNextTake }: { defersToLater?: boolean; onNextTake?: (next: Findings) => void } = {},
  ): Promise<ChangeSet> {
    return this.runExclusive(async () => {
      const index = taken ? this.running.indexOf(taken) : 0;
      const findings = this.running[index];
      if (!findings) throw new Error('no checkpoint was taken');
      this.ending = defersToLater ? undefined : findings;
      await this.update().finally(() => {
        this.ending = undefined;
        this.running.splice(index, 1);
      });
      if (onNextTake) {
        const next = this.newFindings();
        this.running.splice(index, 0, next);
        onNextTake(next);
      }
      const changes = findings.changes();
      this.unreleased.set(changes, {
        findings,
        byPath: new Map(changes.map((change) => [change.path, change])),
      });
      return changes;
    });
  }

  /** Returns a sentence for each reason why these changes are incomplete. */
  notes(changes: ChangeSet): string[] {
    return this.unreleased.get(changes)?.findings.notes() ?? [];
  }

  /** Frees the content of changes that have been recorded or put back. */
  release(changes: ChangeSet): Promise<void> {
    return this.runExclusive(async () => {
      const unreleased = this.unreleased.get(changes);
      if (!unreleased) return;
      try {
        if (changes.length > 0 && this.running.length > 0) await this.update();
      } finally {
        this.unreleased.delete(changes);
        await rm(unreleased.findings.folder, { recursive: true, force: true });
      }
    });
  }

  /** Gives up on the commands that never ended, so that other sessions' scans are no longer told to it. */
  close(): Promise<void> {
    return this.runExclusive(() => Promise.resolve(void this.running.splice(0)));
  }

  async hear({ differences, unreadable }: News): Promise<void> {
    const findings = this.ending ?? this.running.at(-1);
    const covered = (path: string): boolean =>
      isUnder(this.roots, path) && !isUnder(this.copy.excluded, path);
    for (const path of unreadable.filter(covered)) findings?.unreadable.add(path);
    await findings?.add(
      differences.filter(({ path }) => covered(path)),
      (change) => this.isPutBack(change),
    );
  }

  private newFindings(): Findings {
    const { store, large, bounds } = this.copy;
    return new Findings(join(this.folder, `changes-${this.commands++}`), store, large, bounds.totalBytes);
  }

  private runExclusive<T>(work: () => Promise<T>): Promise<T> {
    const { followers } = this.copy;
    return this.copy.runExclusive(() =>
      work().finally(() => (this.running.length > 0 ? followers.add(this) : followers.delete(this))),
    );
  }

  /** When Airlock puts back one command's change, that must not count as a change by another command. */
  private isPutBack({ path, after }: Change): boolean {
    return [...this.unreleased.values()].some(({ byPath }) => {
      const reported = byPath.get(path);
      return reported !== undefined && byPath.delete(path) && sameEntry(reported.before, after);
    });
  }

  private async update(): Promise<void> {
    const added = [...this.newRoots];
    this.newRoots.clear();
    await this.copy.update([...this.roots, ...added]).catch((error: unknown) => {
      if (this.roots.size === 0) this.cover(added, []);
      throw error;
    });
    for (const root of added) this.roots.add(root);
  }
}
