import { chmodSync, close, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { isWithin } from '../../../support/paths';
import { hasChangedSince } from '../../../workspace/paths/hard-links';
import { ifReachable, tryLstat, removeTree } from '../../files';
import { describeLimit } from '../../limits';
import type { Collected, Command, CommandResult, Interim } from '../../sandbox';
import { heldPath, holdFolder } from '../files';
import type { Launched } from '../launch';
import type { Layers } from './layers';
import { Mirror } from './mirror';
import { copyUpper } from './snapshot';
import { landTimes, nothing, readStaged } from './staged-changes';
import type { Ending } from '../supervise';
import type { Outcome, Upper } from './upper';
import type { StagedRoot, View } from '../view/view';
import type { Writes } from '../writes';

const LATER_WRITES =
  'What they write to the workspace from now on is judged only when they end, so send logs to /tmp.';

const sizeOf = ({ changes }: Outcome): number =>
  changes.reduce((sum, { after }) => sum + (after?.type === 'file' ? after.size : 0), 0);

/** Tells whether a folder, or one above it, came to its place after `time`. A move leaves the times of all in it. */
function arrivals(root: StagedRoot, time: number): (folder: string) => boolean {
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

interface Held {
  root: StagedRoot;
  /** Keeps the overlay mounted after the command's namespaces have gone. */
  descriptor: number;
  /** Of the real folder as the command started, if there was one. */
  inode: number | undefined;
  mirror?: Mirror;
}

/** One command's overlays, from before it starts until its last process has ended. */
export class Staging implements Writes {
  private readonly held: Held[] = [];
  private copies = 0;
  /** The last reading of the layers while the command ran. */
  private reading: Promise<unknown> = Promise.resolve();
  private hasEnded = false;
  private closing: Promise<void> | undefined;

  readonly interim: Interim = {
    collect: () => this.collectCopy(this.hasEnded),
    catchUp: async (paths) => {
      for (const { root, mirror } of this.held)
        await mirror?.catchUp(paths.filter((path) => isWithin(root.path, path)));
    },
  };

  /** `folder` is the command's own, and holds its upper layers. */
  constructor(
    private readonly command: Command,
    private readonly view: View,
    private readonly layers: Layers,
    private readonly folder: string,
    private readonly startedAt: number,
    private readonly tellLater: (note: string) => void,
  ) {}

  attach({ outside }: Launched): void {
    for (const root of this.view.staged)
      this.held.push({ root, descriptor: holdFolder(outside + root.view), inode: tryLstat(root.path)?.ino });
    if (this.command.live) this.showLaterEdits();
  }

  async collect({ survivors, limit }: Ending): Promise<Omit<CommandResult, 'status'>> {
    const { plan } = this.command;
    this.hasEnded = true;
    await this.reading;
    // What a process can still change is never handed over.
    const content = survivors ? `${this.folder}.copy` : this.folder;
    const read = limit === 'disk' ? null : await (survivors ? this.readCopy(content) : this.read());
    const { changes, stale, refused, notes, touched } =
      read && sizeOf(read) <= plan.limits.disk ? read : this.tooLarge();

    if (survivors) notes.push(LATER_WRITES);
    return {
      changes,
      landed: false,
      stale,
      refused,
      notes,
      // The kernel takes a while to unmount, and the changes can be judged meanwhile.
      movable: survivors || changes.length === 0 ? undefined : this.close(),
      landTimes: () => landTimes(touched, plan),
      release: async () => {
        if (!survivors) await this.close();
        await removeTree(content);
      },
    };
  }

  collectLast(): Promise<Collected> {
    return this.collectCopy(false);
  }

  private async collectCopy(isTooLate: boolean): Promise<Collected> {
    const content = `${this.folder}.copy-${this.copies++}`;
    const reading = isTooLate ? Promise.resolve(nothing()) : this.readCopy(content);
    this.reading = reading.catch(() => {});
    const { changes, stale, refused, notes } = (await reading) ?? this.tooLarge();
    return { changes, landed: false, stale, refused, notes, release: () => removeTree(content) };
  }

  /** Unmounts the overlays. */
  close(): Promise<void> {
    return (this.closing ??= this.unmount());
  }

  private async unmount(): Promise<void> {
    for (const { root, descriptor, mirror } of this.held.splice(0)) {
      await mirror?.close();
      await promisify(close)(descriptor);
      // The kernel makes these without any permissions.
      for (const name of ['work', 'work/incompat', 'work/incompat/volatile'])
        ifReachable(() => chmodSync(`${root.upper}.work/${name}`, 0o700));
    }
  }

  private showLaterEdits(): void {
    for (const held of this.held)
      held.mirror ??= new Mirror(
        held.root,
        heldPath(held.descriptor),
        this.command.plan,
        this.startedAt,
        this.tellLater,
      );
  }

  private async read(): Promise<Outcome> {
    for (const { mirror } of this.held) await mirror?.close();
    const gone = this.withoutRoot();
    if (gone) return gone;
    const uppers = this.held.map((held) => this.upperOf(held));
    return readStaged(uppers, this.view.indexes, this.folder);
  }

  /** Null where the copy would pass the disk limit. */
  private async readCopy(copies: string): Promise<Outcome | null> {
    const gone = this.withoutRoot();
    if (gone) return gone;
    mkdirSync(copies);
    const copiedAt = Date.now() + 1;
    const copying = { layers: this.layers, budget: this.command.plan.limits.disk };
    const uppers: Upper[] = [];
    for (const held of this.held) {
      const upper = join(copies, `${uppers.length}`);
      await copyUpper(held.root.upper, upper, copying);
      uppers.push({ ...this.upperOf(held), upper, settled: false });
    }
    const outcome = copying.budget < 0 ? null : await readStaged(uppers, this.view.indexes, copies);

    this.showLaterEdits();
    for (const { root, mirror } of this.held)
      for (const { path } of outcome ? [...outcome.changes, ...outcome.touched, ...outcome.refused] : []) {
        if (!isWithin(root.path, path)) continue;
        // What was written again during the copy is still to be collected.
        const staged = tryLstat(root.upper + path.slice(root.path.length));
        if (this.hasEnded || !staged?.isFile() || staged.ctimeMs <= copiedAt) mirror?.handOver(path);
      }
    return outcome;
  }

  /** Refuses everything where a staged folder is no longer the one that the command ran in. */
  private withoutRoot(): Outcome | undefined {
    const gone = this.held.filter(
      ({ root, inode }) => inode !== undefined && inode !== tryLstat(root.path)?.ino,
    );
    const refused = gone.map(({ root: { path } }) => ({
      path,
      why: `${path} was moved or deleted while the command ran, so none of its changes landed`,
    }));
    return refused.length > 0 ? { ...nothing(), refused } : undefined;
  }

  private tooLarge(): Outcome {
    const why = `the command passed ${describeLimit('disk', this.command.plan.limits)}, so none of its changes landed`;
    return { ...nothing(), refused: this.held.map(({ root }) => ({ path: root.path, why })) };
  }

  private upperOf({ root, descriptor, mirror }: Held): Upper {
    const arrived = arrivals(root, this.startedAt);
    return {
      ...root,
      merged: heldPath(descriptor),
      settled: true,
      isStale: (path, stats) =>
        (hasChangedSince(path, stats, this.startedAt) || arrived(dirname(path))) &&
        !mirror?.showed(path, stats),
      existed: (path) => root.existed(path) && !mirror?.hasTouched(path),
      isMirrored: (path) => mirror?.wrote(path) ?? false,
    };
  }
}
