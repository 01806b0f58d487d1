// Below level `staged`, commands write to the real files. A checkpoint scans the workspace before and after each
// command, and has a copy of every file from the last scan. The differences between two scans are the command's
// change set. Only files whose size or times differ are read again, so the copying is paid for once.
import { closeSync, readSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { Mutex } from 'async-mutex';
import { DEPENDENCY_FOLDERS } from '../../protocol/dependency-folders';
import { yieldToEventLoop } from '../../support/event-loop';
import { canonicalOrSame } from '../paths/canonical';
import type { Change, ChangeSet } from '../files/change-set';
import { type Difference, Findings } from './findings';
import { LargeFiles } from './large-files';
import { isSamePack, openScanned, sameStats, scan, type ScannedEntry, type ScannedFile } from './scan';
import { CheckpointStore } from './store';
import { sameEntry } from '../files/entries';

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
 * A checkpoint cannot tell who wrote. A change belongs to the command that ends next. If another command starts
 * first, it belongs to the latest one that was running by then. A change made while none runs belongs to none.
 */
export class Checkpoint {
  private readonly store: CheckpointStore;
  private readonly large = new LargeFiles();
  private uncopied: [path: string, file: ScannedFile][] = [];
  private readonly roots = new Set<string>();
  private readonly newRoots = new Set<string>();
  private readonly excluded = new Set<string>();
  private lastScan = new Map<string, ScannedEntry>();
  private unreadable = new Set<string>();
  private readonly running: Findings[] = [];
  private readonly unreleased = new Map<ChangeSet, { findings: Findings; byPath: Map<string, Change> }>();
  private readonly mutex = new Mutex();
  private commands = 0;

  /** The copies go in `folder`, which the caller removes. */
  constructor(
    private readonly folder: string,
    roots: string[],
    private readonly bounds = BOUNDS,
  ) {
    this.store = new CheckpointStore(folder);
    this.cover(roots, [folder]);
  }

  /** Adds paths to check and paths to skip, starting with the next `take`. */
  cover(roots: string[], excluded: string[]): void {
    for (const path of excluded) this.excluded.add(canonicalOrSame(path));
    for (const root of roots.map((path) => canonicalOrSame(path)))
      if (!this.roots.has(root) && !isUnder(this.excluded, root)) this.newRoots.add(root);
  }

  /** Call this before a command. Where commands may overlap, pass the result to `changes`. */
  take(): Promise<Findings> {
    return this.runExclusive(async () => {
      await this.update(this.running.at(-1));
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
      const latest = this.running.at(-1);
      const index = taken ? this.running.indexOf(taken) : 0;
      const [findings] = this.running.splice(index, 1);
      if (!findings) throw new Error('no checkpoint was taken');
      await this.update(defersToLater ? latest : findings);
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
        if (changes.length > 0 && this.running.length > 0) await this.update(this.running.at(-1));
      } finally {
        this.unreleased.delete(changes);
        await rm(unreleased.findings.folder, { recursive: true, force: true });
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

  private runExclusive<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.runExclusive(() =>
      work().finally(() => this.large.holdOpen(this.running.length > 0 ? this.uncopied : [])),
    );
  }

  /** When Airlock puts back one command's change, that must not count as a change by another command. */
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
    this.lastScan = seen;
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
    this.store.startNewPack();
  }

  /** Gives each file in `seen` its copy, old or new, and lists what differs from the last scan. */
  private async compare(seen: Map<string, ScannedEntry>, unreadable: Set<string>): Promise<Difference[]> {
    const differences: Difference[] = [];
    const toRead: { path: string; file: ScannedFile; bulk: boolean }[] = [];
    for (const [path, after] of seen) {
      const before = this.lastScan.get(path);
      if (after.type === 'file') {
        if (before?.type === 'file' && sameStats(before, after) && !(before.isJustWritten && before.copy))
          after.copy = before.copy;
        else if (before?.type !== 'file' || before.copy || !isSamePack(before, after))
          toRead.push({ path, file: after, bulk: isBulk(path) });
      } else if (before?.type === 'file' || !sameEntry(before ?? null, after))
        differences.push({ path, before, after });
    }
    for (const [path, before] of this.lastScan) {
      if (seen.has(path)) continue;
      if (unreadable.size > 0 && isUnder(unreadable, path)) seen.set(path, before);
      else differences.push({ path, before, after: undefined });
    }

    toRead.sort((a, b) => Number(a.bulk) - Number(b.bulk) || a.file.size - b.file.size);
    for (const { path, file, bulk } of toRead) {
      await yieldToEventLoop();
      const before = this.lastScan.get(path);
      if (this.copyIfChanged(path, file, before, bulk)) differences.push({ path, before, after: file });
    }
    return differences;
  }

  /** Returns whether the file differs from what was there. */
  private copyIfChanged(
    path: string,
    file: ScannedFile,
    before: ScannedEntry | undefined,
    bulk: boolean,
  ): boolean {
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
