import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  symlinkSync,
  unlinkSync,
  watch,
  writeFileSync,
  type FSWatcher,
  type Stats,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { Mutex } from 'async-mutex';
import { BY_PRODUCT_FOLDERS, isInByProductFolder } from '../../../protocol/dependency-folders';
import { yieldToEventLoop } from '../../../support/event-loop';
import { isWithin } from '../../../support/paths';
import { oneLine } from '../../../support/text';
import { ifReachable, tryLstat } from '../../files';
import type { Command } from '../../sandbox';
import { descriptorPath, openFolder, inFolder, isWhiteout, openUntrusted } from '../overlay/open-folders';
import type { StagedRoot } from '../view/view';

/** The kernel allows a user only so many watches, and the user's editor needs some too. */
const MAX_WATCHES = 10_000;
const UNWATCHED = new Set(BY_PRODUCT_FOLDERS);
const MAX_FILE_BYTES = 32 << 20;
const TOO_MANY_FOLDERS_NOTE =
  'There were too many folders to watch, so a running command may not see every later edit. Restart it after one.';
/** The wait before an edit is shown, which lets a save that takes several steps finish first. */
const SAVE_DELAY_MILLISECONDS = 15;

const isCanonical = (path: string): boolean => ifReachable(() => realpathSync.native(path)) === path;

/** Change times are left out, because the overlay's own bookkeeping moves them. */
function versionOf(stats: Stats | undefined): string {
  if (!stats || isWhiteout(stats)) return 'absent';
  return stats.isDirectory() ? 'folder' : `${stats.ino} ${stats.mtimeMs} ${stats.size} ${stats.mode}`;
}

/**
 * Shows later edits to a command that is still running. An overlay neither notices changes beneath it nor
 * tells watchers of them, so each is made again through the overlay.
 */
export class EditMirror {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly waiting = new Set<string>();
  /** Staged versions that are not the command's unreviewed work, and so may be replaced. */
  private readonly replaceable = new Map<string, string>();
  /** The change time of each real file as it was last shown. */
  private readonly shown = new Map<string, number>();
  private readonly oneEditAtATime = new Mutex();
  private closed = false;
  private readonly reported = new Set<string>();

  private readonly showDrafted = (paths: string[]): void => {
    for (const path of paths)
      if (isWithin(this.root.path, path) && !isInByProductFolder(path.slice(this.root.path.length)))
        this.scheduleShow(path);
  };

  /** `report` takes a note for the agent about an edit that cannot be shown. */
  constructor(
    private readonly root: StagedRoot,
    private readonly merged: string,
    private readonly command: Pick<Command, 'plan' | 'draft'>,
    private readonly startedAt: number,
    private readonly report: (note: string) => void,
  ) {
    command.draft?.afterChange.add(this.showDrafted);
    this.oneEditAtATime
      .runExclusive(() => this.watchTree(root.path, false))
      .catch(() => this.reportOnce(TOO_MANY_FOLDERS_NOTE));
  }

  /**
   * Notes that what is staged at `path` now is a copy of the real file, or has gone to review, so a later
   * edit may replace it.
   */
  markReplaceable(path: string): void {
    this.replaceable.set(path, this.stagedVersion(path));
  }

  isReplaceable(path: string): boolean {
    return this.replaceable.get(path) === this.stagedVersion(path);
  }

  hasTouched(path: string): boolean {
    return this.replaceable.has(path);
  }

  showed(path: string, real: Stats): boolean {
    return this.shown.get(path) === real.ctimeMs;
  }

  /** Shows these paths now, and those whose edits are still waiting to be shown. */
  catchUp(paths: string[]): Promise<void> {
    return this.oneEditAtATime.runExclusive(async () => {
      for (const path of [...paths, ...this.waiting]) await this.show(path);
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    this.command.draft?.afterChange.delete(this.showDrafted);
    await this.oneEditAtATime.runExclusive(() => {});
    for (const watcher of this.watchers.values()) watcher.close();
  }

  private reportOnce(note: string): void {
    if (!this.reported.has(note)) this.report(note);
    this.reported.add(note);
  }

  private staged(path: string): Stats | undefined {
    return tryLstat(join(this.root.upper, relative(this.root.path, path)));
  }

  private stagedVersion(path: string): string {
    return versionOf(this.staged(path));
  }

  /** Watches a folder and those beneath it, and shows what is new in them. */
  private async watchTree(folder: string, isNew: boolean): Promise<void> {
    if (this.closed || UNWATCHED.has(basename(folder))) return;
    this.watchers.get(folder)?.close();
    try {
      if (this.watchers.size >= MAX_WATCHES) throw new RangeError();
      const watcher = ifReachable(() =>
        watch(folder, (_, name) => name && this.scheduleShow(`${folder}/${name}`)),
      );
      // A folder that only a draft has needs no watch, since the draft tells of its own changes.
      watcher?.on('error', () => this.reportOnce(TOO_MANY_FOLDERS_NOTE));
      if (watcher) this.watchers.set(folder, watcher);
    } catch {
      return this.reportOnce(TOO_MANY_FOLDERS_NOTE);
    }
    for (const name of this.root.files.list(folder)) {
      await yieldToEventLoop();
      const path = `${folder}/${name}`;
      const stats = tryLstat(this.root.files.locate(path));
      if (!stats || this.root.hidden.has(path)) continue;
      if (stats.isDirectory() && !isNew && !this.command.plan.hides(path, true))
        await this.watchTree(path, false);
      else if (isNew || stats.ctimeMs > this.startedAt) await this.show(path);
    }
  }

  private scheduleShow(path: string): void {
    if (this.waiting.has(path) || this.closed) return;
    this.waiting.add(path);
    setTimeout(() => {
      void this.oneEditAtATime.runExclusive(() => {
        this.waiting.delete(path);
        return this.show(path);
      });
    }, SAVE_DELAY_MILLISECONDS);
  }

  private async show(path: string): Promise<void> {
    await yieldToEventLoop();
    if (this.closed || this.root.hidden.has(path) || UNWATCHED.has(basename(path))) return;
    // One of its folders may have become a link since, and could lead anywhere.
    const source = this.root.files.locate(path);
    const real = isCanonical(dirname(source)) ? tryLstat(source) : undefined;
    const staged = this.stagedVersion(path);
    if (staged !== 'absent' && staged !== 'folder' && !this.isReplaceable(path)) return;
    const isHidden =
      this.command.plan.hides(path, real?.isDirectory() ?? false) ||
      this.command.plan.forbidden.some((folder) => isWithin(folder, path));
    try {
      if (real && isHidden) this.root.hidden.add(path);
      if (!real || isHidden) this.remove(path);
      else if (real.isDirectory()) {
        this.inMerged(path, () => this.markReplaceable(path));
        await this.watchTree(path, true);
      } else this.write(path, source, real);
    } catch {
      // The command or the user changed that path just now, and a change by the user is noticed again.
    }
  }

  /** Calls `use` with a way to a folder of the overlay that the command cannot redirect. */
  private inMerged(folder: string, use: (openedFolder: string) => void): void {
    const names = relative(this.root.path, folder).split('/').filter(Boolean);
    // A write copies the folders above it, too.
    for (let above = folder; above !== this.root.path; above = dirname(above))
      if (this.stagedVersion(above) === 'absent') this.replaceable.set(above, 'folder');
    inFolder(this.merged, names, use, 'fail');
  }

  private write(path: string, source: string, real: Stats): void {
    if (!real.isSymbolicLink() && !real.isFile()) return;
    if (real.size > MAX_FILE_BYTES) return this.reportTooLarge(path, real);
    this.inMerged(dirname(path), (folder) => {
      const target = `${folder}/${basename(path)}`;
      const seen = tryLstat(target);
      if (seen && !(seen.isFile() && real.isFile())) unlinkSync(target);
      if (real.isSymbolicLink()) symlinkSync(readlinkSync(source), target);
      else if (!overwrite(target, source, real, this.stagedVersion(path) !== 'absent')) return;
      this.markReplaceable(path);
      this.shown.set(path, real.ctimeMs);
    });
  }

  private reportTooLarge(path: string, real: Stats): void {
    const staged = this.staged(path);
    // The command's own file lands with its time.
    if (staged?.size === real.size && Math.abs(staged.mtimeMs - real.mtimeMs) < 1) return;
    this.reportOnce(
      `${oneLine(path)} has changed, and is larger than ${MAX_FILE_BYTES >> 20} MiB, so a command that was running may still see the old content. Restart it.`,
    );
  }

  private remove(path: string): void {
    for (const [folder, watcher] of this.watchers) {
      if (!isWithin(path, folder)) continue;
      watcher.close();
      this.watchers.delete(folder);
    }
    // This asks the overlay first, because `inMerged` makes the parents, which would bring back a folder that
    // is gone.
    if (!tryLstat(join(this.merged, relative(this.root.path, path)))) return;
    this.inMerged(dirname(path), (folder) => this.removeFrom(folder, path));
  }

  private removeFrom(folder: string, path: string): void {
    const target = `${folder}/${basename(path)}`;
    if (tryLstat(target)?.isDirectory()) {
      const descriptor = openFolder(target);
      try {
        for (const name of readdirSync(descriptorPath(descriptor)))
          this.removeFrom(descriptorPath(descriptor), `${path}/${name}`);
      } finally {
        closeSync(descriptor);
      }
      rmdirSync(target);
    } else if (this.stagedVersion(path) === 'absent' || this.isReplaceable(path)) unlinkSync(target);
    this.markReplaceable(path);
  }
}

/** Writes in place, for watchers that follow the file and not its name. Returns whether `target` is now a copy. */
function overwrite(target: string, path: string, real: Stats, isStaged: boolean): boolean {
  const source = openUntrusted(path, constants.O_RDONLY);
  if (source === undefined) return false;
  const bytes = readlinkSync(descriptorPath(source)) === path && readFileSync(source);
  closeSync(source);
  if (!bytes) return false;
  const descriptor = openUntrusted(target, constants.O_RDWR | constants.O_CREAT, 0o600);
  if (descriptor === undefined) return false;
  try {
    // A log that has just landed is left alone, as its writer may be about to add to it.
    if (
      isStaged &&
      fstatSync(descriptor).size === bytes.length &&
      readFileSync(descriptorPath(descriptor)).equals(bytes)
    )
      return true;
    writeFileSync(descriptor, bytes);
    ftruncateSync(descriptor, bytes.length);
    fchmodSync(descriptor, real.mode & 0o777);
    return true;
  } finally {
    closeSync(descriptor);
  }
}
