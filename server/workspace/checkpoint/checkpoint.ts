import { closeSync, readSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { Mutex } from 'async-mutex';
import { DEPENDENCY_FOLDERS } from '../../protocol/dependency-folders';
import { yieldToEventLoop } from '../../support/event-loop';
import { canonicalOrSame } from '../paths/canonical';
import type { Change, ChangeSet } from '../change-set';
import { type Difference, Findings } from './findings';
import { LargeFiles } from './large-files';
import { isSamePack, openScanned, sameStats, scan, type Seen, type SeenFile } from './scan';
import { CheckpointStore } from './store';
import { sameEntry } from '../entries';

const MIB = 1024 * 1024;
const BOUNDS = { fileBytes: 64 * MIB, totalBytes: 1024 * MIB, entries: 1_000_000 };
const REPLACEABLE_FOLDERS = new Set([...DEPENDENCY_FOLDERS, 'target']);

/** Dependencies, build output and git's objects are copied last, and never take the last quarter of the room. */
function isBulk(path: string): boolean {
  const names = path.split(sep).slice(0, -1);
  return names.some(
    (name, at) => REPLACEABLE_FOLDERS.has(name) || (name === '.git' && names[at + 1] === 'objects'),
  );
}

function readScanned(path: string, size: number): Buffer | undefined {
  const descriptor = openScanned(path);
  if (descriptor === undefined) return undefined;
  try {
    const buffer = Buffer.allocUnsafe(size);
    return buffer.subarray(0, readSync(descriptor, buffer, 0, size, 0));
  } finally {
    closeSync(descriptor);
  }
}

function isUnder(folders: Set<string>, path: string): boolean {
  return folders.has(path) || (dirname(path) !== path && isUnder(folders, dirname(path)));
}

/**
 * Finds what commands wrote to real files, and holds what was there before.
 *
 * It cannot tell who wrote. A change belongs to the command that ends next or, where one starts first, to the
 * latest that was running by then. A change made while none runs belongs to none.
 */
export class Checkpoint {
  private readonly store: CheckpointStore;
  private readonly large = new LargeFiles();
  private uncopied: [path: string, file: SeenFile][] = [];
  private readonly roots = new Set<string>();
  private readonly newRoots = new Set<string>();
  private readonly excluded = new Set<string>();
  private seen = new Map<string, Seen>();
  private unreadable = new Set<string>();
  private readonly running: Findings[] = [];
  private readonly unreleased = new Map<ChangeSet, { findings: Findings; byPath: Map<string, Change> }>();
  private readonly mutex = new Mutex();
  private commands = 0;

  /** `folder` holds the copies, and is its owner's to remove. */
  constructor(
    private readonly folder: string,
    roots: string[],
    private readonly bounds = BOUNDS,
  ) {
    this.store = new CheckpointStore(folder);
    this.cover(roots, [folder]);
  }

  /** Adds to what is checked, and to what is passed over, from the next `take` on. */
  cover(roots: string[], excluded: string[]): void {
    for (const path of excluded) this.excluded.add(canonicalOrSame(path));
    for (const root of roots.map((path) => canonicalOrSame(path)))
      if (!this.roots.has(root) && !isUnder(this.excluded, root)) this.newRoots.add(root);
  }

  /** Call before a command. Where commands may overlap, give the result to `changes`. */
  take(): Promise<Findings> {
    return this.inTurn(async () => {
      await this.update(this.running.at(-1));
      const findings = this.newFindings();
      this.running.push(findings);
      return findings;
    });
  }

  /**
   * Call once after each `take`, even if the command did not start, and `release` the result. `goOn` is given a
   * `take` that follows without a gap. What `yields` leaves the newest changes to a command that started later.
   */
  changes(
    taken?: Findings,
    { yields, goOn }: { yields?: boolean; goOn?: (next: Findings) => void } = {},
  ): Promise<ChangeSet> {
    return this.inTurn(async () => {
      const latest = this.running.at(-1);
      const index = taken ? this.running.indexOf(taken) : 0;
      const [findings] = this.running.splice(index, 1);
      if (!findings) throw new Error('no checkpoint was taken');
      await this.update(yields ? latest : findings);
      if (goOn) {
        const next = this.newFindings();
        this.running.splice(index, 0, next);
        goOn(next);
      }
      const changes = findings.changes();
      this.unreleased.set(changes, {
        findings,
        byPath: new Map(changes.map((change) => [change.path, change])),
      });
      return changes;
    });
  }

  /** What is missing from these changes and why, a sentence each. */
  notes(changes: ChangeSet): string[] {
    return this.unreleased.get(changes)?.findings.notes() ?? [];
  }

  /** Frees the content of changes that have been kept or put back. */
  release(changes: ChangeSet): Promise<void> {
    return this.inTurn(async () => {
      const held = this.unreleased.get(changes);
      if (!held) return;
      try {
        if (changes.length > 0 && this.running.length > 0) await this.update(this.running.at(-1));
      } finally {
        this.unreleased.delete(changes);
        await rm(held.findings.folder, { recursive: true, force: true });
      }
    });
  }

  private newFindings(): Findings {
    return new Findings(
      join(this.folder, `changes-${this.commands++}`),
      this.store,
      this.large,
      this.bounds.totalBytes,
    );
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.runExclusive(() =>
      work().finally(() => this.large.hold(this.running.length > 0 ? this.uncopied : [])),
    );
  }

  /** Airlock's putting back of one command's change is no change of another's. */
  private isPutBack({ path, after }: Change): boolean {
    return [...this.unreleased.values()].some(({ byPath }) => {
      const reported = byPath.get(path);
      return reported !== undefined && byPath.delete(path) && sameEntry(reported.before, after);
    });
  }

  private async update(findings: Findings | undefined): Promise<void> {
    const added = [...this.newRoots];
    this.newRoots.clear();
    const { seen, unreadable } = await scan(
      [...this.roots, ...added],
      this.excluded,
      this.bounds.entries,
    ).catch((error: unknown) => {
      if (this.roots.size === 0) this.cover(added, []);
      throw error;
    });
    const differences = await this.compare(seen, unreadable);
    const covered = (path: string): boolean => isUnder(this.roots, path) && !isUnder(this.excluded, path);
    for (const path of unreadable)
      if (!this.unreadable.has(path) && covered(path)) findings?.unreadable.add(path);
    await findings?.add(
      differences.filter(({ path }) => covered(path)),
      (change) => this.isPutBack(change),
    );

    for (const root of added) this.roots.add(root);
    this.seen = seen;
    this.uncopied = [];
    for (const [path, file] of seen) {
      if (file.type === 'file' && !file.copy && (file.isGitPack || !isBulk(path)))
        this.uncopied.push([path, file]);
    }
    // Only so many files can be held open, and a pack may be the only copy of a repository's history.
    this.uncopied.sort(([, a], [, b]) => Number(b.isGitPack) - Number(a.isGitPack));
    this.unreadable = unreadable;
    for (const { before } of differences)
      if (before?.type === 'file' && before.copy) this.store.drop(before.copy);
    this.store.seal();
  }

  /** Gives each file in `seen` its copy, old or new, and lists what differs from the last scan. */
  private async compare(seen: Map<string, Seen>, unreadable: Set<string>): Promise<Difference[]> {
    const differences: Difference[] = [];
    const toRead: { path: string; file: SeenFile; bulk: boolean }[] = [];
    for (const [path, after] of seen) {
      const before = this.seen.get(path);
      if (after.type === 'file') {
        if (before?.type === 'file' && sameStats(before, after) && !(before.fresh && before.copy))
          after.copy = before.copy;
        else if (before?.type !== 'file' || before.copy || !isSamePack(before, after))
          toRead.push({ path, file: after, bulk: isBulk(path) });
      } else if (before?.type === 'file' || !sameEntry(before ?? null, after))
        differences.push({ path, before, after });
    }
    for (const [path, before] of this.seen) {
      if (seen.has(path)) continue;
      if (unreadable.size > 0 && isUnder(unreadable, path)) seen.set(path, before);
      else differences.push({ path, before, after: undefined });
    }

    toRead.sort((a, b) => Number(a.bulk) - Number(b.bulk) || a.file.size - b.file.size);
    for (const { path, file, bulk } of toRead) {
      await yieldToEventLoop();
      const before = this.seen.get(path);
      if (this.copy(path, file, before, bulk)) differences.push({ path, before, after: file });
    }
    return differences;
  }

  /** Returns whether the file differs from what was there. */
  private copy(path: string, file: SeenFile, before: Seen | undefined, bulk: boolean): boolean {
    const old = before?.type === 'file' && before.mode === file.mode ? before.copy : undefined;
    const room = this.bounds.totalBytes * (bulk ? 0.75 : 1) - this.store.used + (old?.size ?? 0);
    if (file.size > Math.min(Math.max(room, old?.size ?? 0), this.bounds.fileBytes)) return true;
    const bytes = readScanned(path, file.size);
    if (!bytes) return true;
    const same = old?.size === bytes.length && this.store.read(old).equals(bytes);
    file.copy = same ? old : this.store.add(bytes);
    return !same;
  }
}
