// The daemon's copy of one workspace as it was last scanned, which all of that workspace's checkpoints share. Only files
// whose size or times differ are read again, so the copying is paid for once.
import { closeSync, readSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { sep } from 'node:path';
import { Mutex } from 'async-mutex';
import { DEPENDENCY_FOLDERS } from '../../protocol/dependency-folders';
import { yieldToEventLoop } from '../../support/event-loop';
import { logError } from '../../support/log';
import { sameEntry } from '../files/entries';
import type { Difference } from './findings';
import { LargeFiles } from './large-files';
import {
  isSamePack,
  type Listing,
  openScanned,
  sameStats,
  scan,
  type ScannedEntry,
  type ScannedFile,
  type Tree,
} from './scan';
import { Stampers } from './stampers';
import { CheckpointStore } from './store';
import { type Progress, withProgress } from '../../support/progress';

const MIB = 1024 * 1024;
const BOUNDS = { fileBytes: 64 * MIB, totalBytes: 1024 * MIB, entries: 1_000_000 };
const MAX_IDLE_MINUTES = 30;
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

/** What one scan found. The copies of what it replaced are there until every follower has heard of it. */
export interface News {
  differences: Difference[];
  /** The paths that could be read at the scan before, and no longer can. */
  unreadable: string[];
}

/** Somebody who must hear of every scan, whoever has asked for it. */
export interface Follower {
  roots: Set<string>;
  hear(news: News): Promise<void>;
}

type Uncopied = [path: string, file: ScannedFile];

const unreadableIn = (tree: Tree): string[] => [...tree.values()].flatMap(({ unreadable }) => unreadable);

/** The entries of those listings of `tree` that `other` does not share. */
function entriesOnlyIn(tree: Tree, other: Tree): Map<string, ScannedEntry> {
  const entries = new Map<string, ScannedEntry>();
  for (const [key, listing] of tree)
    if (other.get(key) !== listing) for (const [path, entry] of listing.entries) entries.set(path, entry);
  return entries;
}

export class TreeCopy {
  readonly large = new LargeFiles();
  /** These folders are not looked into. */
  readonly excluded = new Set<string>();
  readonly followers = new Set<Follower>();
  store: CheckpointStore;
  private tree: Tree = new Map();
  private readonly uncopied = new Map<Listing, Uncopied[]>();
  private readonly stampers: Stampers;
  private readonly mutex = new Mutex();
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly folder: string,
    readonly bounds = BOUNDS,
  ) {
    this.store = new CheckpointStore(folder);
    this.stampers = new Stampers(folder);
  }

  /** Whoever updates it, reads its store or changes its followers does so in here. */
  runExclusive<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.runExclusive(() =>
      work().finally(() => {
        clearTimeout(this.idleTimer);
        const isFollowed = this.followers.size > 0;
        // Only so many files can be held open, and a pack may be the only copy of a repository's history.
        const files = isFollowed ? [...this.uncopied.values()].flat() : [];
        this.large.holdOpen(files.sort(([, a], [, b]) => Number(b.isGitPack) - Number(a.isGitPack)));
        if (!isFollowed && this.tree.size > 0)
          this.idleTimer = setTimeout(
            () => void this.clear().catch(logError),
            MAX_IDLE_MINUTES * 60_000,
          ).unref();
      }),
    );
  }

  /** Frees the disk and the memory that it takes, unless a command is running. The next update copies all again. */
  clear(): Promise<void> {
    return this.runExclusive(async () => {
      if (this.followers.size > 0) return;
      [this.tree, this.store] = [new Map(), new CheckpointStore(this.folder)];
      this.uncopied.clear();
      await this.stampers.close();
      await rm(this.folder, { recursive: true, force: true });
    });
  }

  /** Scans `roots` and those of the followers, and tells the followers what differs. */
  async update(roots: string[]): Promise<void> {
    const last = this.tree;
    const all = new Set([...roots, ...[...this.followers].flatMap((follower) => [...follower.roots])]);
    const stamped = [...last].filter(([, { stamp }]) => stamp !== null);
    const stamps = await this.stampers.stamp(
      new Map(stamped.map(([folder, { entries }]) => [folder, entries.size])),
    );
    const tree = await withProgress(roots, 'Scanning the workspace', () =>
      scan([...all], this.excluded, this.bounds.entries, last, stamps),
    );
    const differences = await withProgress(roots, 'Copying files for undo', (progress) =>
      this.compare(entriesOnlyIn(last, tree), entriesOnlyIn(tree, last), progress),
    );
    const known = new Set(unreadableIn(last));
    const unreadable = unreadableIn(tree).filter((path) => !known.has(path));
    for (const follower of this.followers) await follower.hear({ differences, unreadable });

    this.tree = tree;
    for (const [key, listing] of last) if (tree.get(key) !== listing) this.uncopied.delete(listing);
    for (const [key, listing] of tree) if (last.get(key) !== listing) this.noteUncopied(listing);
    for (const { before } of differences)
      if (before?.type === 'file' && before.copy) this.store.drop(before.copy);
    this.store.startNewPack();
  }

  private noteUncopied(listing: Listing): void {
    const files = [...listing.entries].filter(
      (pair): pair is Uncopied =>
        pair[1].type === 'file' && !pair[1].copy && (pair[1].isGitPack || !isBulk(pair[0])),
    );
    if (files.length > 0) this.uncopied.set(listing, files);
  }

  /** Gives each file in `seen` its copy, old or new, and lists what differs from `last`. */
  private async compare(
    last: Map<string, ScannedEntry>,
    seen: Map<string, ScannedEntry>,
    progress: Progress,
  ): Promise<Difference[]> {
    const differences: Difference[] = [];
    const toRead: { path: string; file: ScannedFile; bulk: boolean }[] = [];
    for (const [path, after] of seen) {
      const before = last.get(path);
      if (before === after) continue;
      if (after.type === 'file') {
        if (before?.type === 'file' && sameStats(before, after) && !(before.isJustWritten && before.copy))
          after.copy = before.copy;
        else if (before?.type !== 'file' || before.copy || !isSamePack(before, after))
          toRead.push({ path, file: after, bulk: isBulk(path) });
      } else if (before?.type === 'file' || !sameEntry(before ?? null, after))
        differences.push({ path, before, after });
    }
    for (const [path, before] of last)
      if (!seen.has(path)) differences.push({ path, before, after: undefined });

    toRead.sort((a, b) => Number(a.bulk) - Number(b.bulk) || a.file.size - b.file.size);
    progress.total = toRead.length;
    for (const { path, file, bulk } of toRead) {
      await yieldToEventLoop();
      progress.done++;
      const before = last.get(path);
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
