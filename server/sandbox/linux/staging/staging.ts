// At `staged`, a command's writes wait in the upper layers of its overlays. When the command ends with no
// process left, those layers are read and handed to the gate as they are. While any process lives, it could
// still change them, so they are copied first, and the copy is what gets judged.

import { chmodSync, close, mkdirSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { isWithin } from '../../../support/paths';
import type { Change } from '../../../workspace/files/change-set';
import { hasChangedSince } from '../../../workspace/paths/hard-links';
import { ifReachable, tryLstat, removeTree } from '../../files';
import { describeLimit } from '../../limits';
import type { Collected, Command, Interim } from '../../sandbox';
import { descriptorPath, openFolder } from '../overlay/open-folders';
import type { LaunchedCommand } from '../launch';
import type { OverlayLayers } from '../overlay/layers';
import { EditMirror } from './edit-mirror';
import { copyUpper } from './upper-layer-copy';
import { landTimes, noChanges, readStaged } from './staged-changes';
import type { CommandEnding } from '../supervise';
import type { StagedChanges, UpperLayer } from './upper-layer';
import type { StagedRoot, View } from '../view/view';
import type { WriteCollector } from '../writes';
import { recentFilesIn } from './recent-files';

const LATER_WRITES_NOTE =
  'What they write to the workspace from now on is judged only when they end. Until then other commands do not see it, except for files named *.log.';

const sizeOf = ({ changes }: StagedChanges): number =>
  changes.reduce((sum, { after }) => sum + (after?.type === 'file' ? after.size : 0), 0);

/**
 * Gives a test of whether a folder, or one above it, was moved to its place after `time`. A move does not
 * change the times of the files inside.
 */
function movedInSince(root: StagedRoot, time: number): (folder: string) => boolean {
  const known = new Map<string, boolean>();
  const hasChanged = (path: string): boolean => (tryLstat(path)?.ctimeMs ?? 0) > time;

  function isNew(folder: string): boolean {
    if (!hasChanged(folder)) return false;
    const inode = root.inodeOf(folder);
    // Without an inode to go by, a move is assumed wherever the times allow one.
    return inode === undefined ? hasChanged(dirname(folder)) : inode !== tryLstat(folder)?.ino;
  }

  function arrived(folder: string): boolean {
    if (!isWithin(root.path, folder)) return false;
    const answer = known.get(folder) ?? (isNew(folder) || (folder !== root.path && arrived(dirname(folder))));
    known.set(folder, answer);
    return answer;
  }
  return arrived;
}

interface MountedOverlay {
  root: StagedRoot;
  /** Keeps the overlay mounted after the command's namespaces have gone. */
  descriptor: number;
  /** The inode of the real folder as the command started, if the folder existed. */
  inode: number | undefined;
  mirror?: EditMirror;
}

/** One command's overlays, from before it starts until its last process has ended. */
export class StagedWrites implements WriteCollector {
  private readonly overlays: MountedOverlay[] = [];
  /** The files that were collected while processes went on, each as it was then. */
  private readonly collected = new Map<string, Stats>();
  private copies = 0;
  /** The last reading of the layers while the command ran. */
  private reading: Promise<unknown> = Promise.resolve();
  private hasEnded = false;
  private closing: Promise<void> | undefined;

  readonly interim: Interim;

  /** `folder` is the command's own, and holds its upper layers. */
  constructor(
    private readonly command: Command,
    private readonly view: View,
    private readonly layers: OverlayLayers,
    private readonly folder: string,
    private readonly startedAt: number,
    private readonly tellLater: (note: string) => void,
  ) {
    this.interim = {
      markedIndexes: view.indexes.map(({ path }) => path),
      collect: (isLeft) => this.collectCopy(this.hasEnded, isLeft),
      catchUp: async (paths) => {
        for (const { root, mirror } of this.overlays)
          await mirror?.catchUp(paths.filter((path) => isWithin(root.path, path)));
      },
    };
  }

  attach({ outside }: LaunchedCommand): void {
    for (const root of this.view.staged)
      this.overlays.push({
        root,
        descriptor: openFolder(outside + root.view),
        inode: tryLstat(root.path)?.ino,
      });
    if (this.command.live) this.showLaterEdits();
  }

  async collect({ survivors, limit }: CommandEnding): Promise<Collected> {
    const { plan, draft } = this.command;
    this.hasEnded = true;
    await this.reading;
    // A layer that a process can still change is never handed to the gate. A copy of it is.
    const content = survivors ? `${this.folder}.copy` : this.folder;
    const read = limit === 'disk' ? null : await (survivors ? this.readCopy(content) : this.read());
    const { changes, stale, refused, notes, touched } =
      read && sizeOf(read) <= plan.limits.disk ? read : this.tooLarge();

    if (survivors) notes.push(LATER_WRITES_NOTE);
    return {
      changes,
      landed: false,
      stale,
      refused,
      notes,
      // The kernel takes a while to unmount, and the changes can be judged meanwhile.
      movable: survivors || changes.length + (draft ? touched.length : 0) === 0 ? undefined : this.close(),
      ...(draft
        ? { touched: touched.map(({ change }) => change) }
        : { landTimes: () => landTimes(touched, plan) }),
      release: async () => {
        if (!survivors) await this.close();
        await removeTree(content);
      },
    };
  }

  writtenSince(time: number): string[] {
    return this.overlays.flatMap(({ root, mirror }) =>
      recentFilesIn(root.upper, time)
        .map((name) => join(root.path, name))
        .filter((path) => !mirror?.isReplaceable(path)),
    );
  }

  collectLast(): Promise<Collected> {
    return this.collectCopy(false);
  }

  private async collectCopy(isTooLate: boolean, isLeft?: (change: Change) => boolean): Promise<Collected> {
    const content = `${this.folder}.copy-${this.copies++}`;
    const reading = isTooLate ? Promise.resolve(noChanges()) : this.readCopy(content, isLeft);
    this.reading = reading.catch(() => {});
    const { changes, stale, refused, notes } = (await reading) ?? this.tooLarge();
    return { changes, landed: false, stale, refused, notes, release: () => removeTree(content) };
  }

  /** Unmounts the overlays. */
  close(): Promise<void> {
    return (this.closing ??= this.unmount());
  }

  private async unmount(): Promise<void> {
    for (const { root, descriptor, mirror } of this.overlays.splice(0)) {
      await mirror?.close();
      await promisify(close)(descriptor);
      // The kernel makes these without any permissions.
      for (const name of ['work', 'work/incompat', 'work/incompat/volatile'])
        ifReachable(() => chmodSync(`${root.upper}.work/${name}`, 0o700));
    }
  }

  private showLaterEdits(): void {
    for (const overlay of this.overlays)
      overlay.mirror ??= new EditMirror(
        overlay.root,
        descriptorPath(overlay.descriptor),
        this.command,
        this.startedAt,
        this.tellLater,
      );
  }

  private async read(): Promise<StagedChanges> {
    for (const { mirror } of this.overlays) await mirror?.close();
    const gone = this.refuseIfRootMoved();
    if (gone) return gone;
    const uppers = this.overlays.map((overlay) => this.upperOf(overlay));
    return readStaged(uppers, this.view.indexes, this.folder);
  }

  /** Copies the upper layers and reads the copy. Gives null where the copy would pass the disk limit. */
  private async readCopy(
    copies: string,
    isLeft?: (change: Change) => boolean,
  ): Promise<StagedChanges | null> {
    const gone = this.refuseIfRootMoved();
    if (gone) return gone;
    mkdirSync(copies);
    const copiedAt = Date.now() + 1;
    const copying = { layers: this.layers, budget: this.command.plan.limits.disk };
    const uppers: UpperLayer[] = [];
    for (const overlay of this.overlays) {
      const upper = join(copies, `${uppers.length}`);
      await copyUpper(overlay.root.upper, upper, copying);
      uppers.push({ ...this.upperOf(overlay), upper, hasNoProcesses: false });
    }
    const outcome = copying.budget < 0 ? null : await readStaged(uppers, this.view.indexes, copies);
    if (outcome && isLeft) outcome.changes = outcome.changes.filter((change) => !isLeft(change));

    for (const { path, upper } of uppers)
      for (const change of outcome?.changes ?? []) {
        const copy = isWithin(path, change.path) && tryLstat(upper + change.path.slice(path.length));
        if (copy && copy.isFile()) this.collected.set(change.path, copy);
      }

    this.showLaterEdits();
    for (const { root, mirror } of this.overlays)
      for (const { path } of outcome ? [...outcome.changes, ...outcome.touched, ...outcome.refused] : []) {
        if (!isWithin(root.path, path)) continue;
        // What was written again during the copy is still to be collected.
        const staged = tryLstat(root.upper + path.slice(root.path.length));
        if (this.hasEnded || !staged?.isFile() || staged.ctimeMs <= copiedAt) mirror?.markReplaceable(path);
      }
    return outcome;
  }

  /** A file lands with its time. So a log that has grown since it landed is not in conflict with its own start. */
  private isOwnLanding(path: string, real: Stats): boolean {
    const own = this.collected.get(path);
    return own?.size === real.size && Math.abs(own.mtimeMs - real.mtimeMs) < 1;
  }

  /** Refuses everything where a staged folder is no longer the one that the command ran in. */
  private refuseIfRootMoved(): StagedChanges | undefined {
    const gone = this.overlays.filter(
      ({ root, inode }) => inode !== undefined && inode !== tryLstat(root.path)?.ino,
    );
    const refused = gone.map(({ root: { path } }) => ({
      path,
      why: `${path} was moved or deleted while the command ran, so none of its changes landed`,
    }));
    return refused.length > 0 ? { ...noChanges(), refused } : undefined;
  }

  private tooLarge(): StagedChanges {
    const why = `the command passed ${describeLimit('disk', this.command.plan.limits)}, so none of its changes landed`;
    return { ...noChanges(), refused: this.overlays.map(({ root }) => ({ path: root.path, why })) };
  }

  private upperOf({ root, descriptor, mirror }: MountedOverlay): UpperLayer {
    const arrived = movedInSince(root, this.startedAt);
    return {
      ...root,
      merged: descriptorPath(descriptor),
      hasNoProcesses: true,
      startedAt: this.startedAt,
      isStale: (path, stats) =>
        (hasChangedSince(root.files.locate(path), stats, this.startedAt) || arrived(dirname(path))) &&
        !mirror?.showed(path, stats) &&
        !this.isOwnLanding(path, stats),
      existed: (path) => root.existed(path) && !mirror?.hasTouched(path),
      isMirrored: (path) => mirror?.isReplaceable(path) ?? false,
    };
  }
}
