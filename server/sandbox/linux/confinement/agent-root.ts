// The workspace as a confined agent's own process sees it. It is an overlay of, from the top: the process's own writes,
// whiteouts over hidden files, the draft, and the real folder. What the process writes counts for nothing until the
// daemon has read it here, judged it, and put it in the draft.
import { chmodSync, closeSync, mkdirSync, rmSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import type { Entry } from '../../../workspace/files/change-set';
import { readEntry } from '../../../workspace/files/entries';
import { REAL_FILES } from '../../../workspace/files/file-view';
import { isTooDeep } from '../../../workspace/paths/long-paths';
import { throughOpenFolder, throughOpenFolderAsync } from '../../../workspace/paths/open-folder';
import { ifReachable, tryLstat } from '../../files';
import type { DraftedFiles } from '../../sandbox';
import { makeParents, type OverlayLayers } from '../overlay/layers';
import { descriptorPath, isWhiteout, openFolder } from '../overlay/open-folders';
import { copyEntryOfUpper } from '../staging/upper-layer-copy';
import { readUpper, type StagedChanges } from '../staging/upper-layer';
import type { Mount } from '../view/mount-list';

const stampOf = (stats: Stats): string =>
  stats.isDirectory()
    ? 'folder'
    : isWhiteout(stats)
      ? 'absent'
      : `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}`;

/** An agent's own sandbox makes empty files to mount over, which are read-only or among git's own. */
const isMountPoint = (path: string, stats: Stats): boolean =>
  stats.isFile() &&
  stats.size === 0 &&
  ((stats.mode & 0o222) === 0 || path.includes('/.git/')) &&
  !tryLstat(path);

export class AgentRoot {
  readonly view: string;
  private readonly upper: string;
  private readonly hiding: string;
  /** By path, the stamp of each entry of the upper layer that the daemon has read. */
  private readonly seen = new Map<string, string>();
  private hidden: Set<string> | undefined;

  /** `name` is the start of its folders' names in `folder`. */
  constructor(
    readonly path: string,
    private readonly folder: string,
    private readonly name: string,
    private readonly draft: DraftedFiles,
    private readonly layers: OverlayLayers,
  ) {
    [this.upper, this.hiding, this.view] = ['', '.hiding', '.view'].map((end) =>
      join(folder, name + end),
    ) as [string, string, string];
  }

  /** Gives its line of fstab, and its mount. */
  prepare(): { fstab: string; mount: Mount } {
    const { path, name, layers } = this;
    for (const folder of [this.hiding, this.view]) mkdirSync(folder, { recursive: true });
    const beneath = [this.draft.layerOver(path) ?? [], path]
      .flat()
      .map((folder) => layers.pathsOf(folder).lower);
    // With `xino` or `index`, the kernel may mark a new folder so that it hides what the draft later puts there.
    const fstab = layers.writableMount(
      path,
      [`${name}.hiding`, ...beneath],
      name,
      `${name}.view`,
      'xino=off,index=off',
    );
    return { fstab, mount: ['--bind', this.view, path] };
  }

  get hiddenPaths(): string[] {
    return [...(this.hidden ?? [])];
  }

  putOff(paths: string[]): void {
    for (const path of paths) this.seen.delete(path);
  }

  /** Makes just these paths absent. */
  async hide(paths: string[]): Promise<void> {
    const known = (this.hidden ??= new Set(
      [...(await this.walk(this.hiding))].flatMap(([path, stats]) => (isWhiteout(stats) ? path : [])),
    ));
    const wanted = new Set(paths);
    for (const path of known)
      if (!wanted.has(path) && known.delete(path)) rmSync(this.inLayer(this.hiding, path), { force: true });
    for (const path of paths.filter((one) => !known.has(one))) {
      const whiteout = makeParents(this.hiding, this.path, path);
      rmSync(whiteout, { recursive: true, force: true });
      await this.layers.addWhiteout(whiteout);
      known.add(path);
    }
  }

  /** What the process has at a path, where it has written there itself. It is null for a deletion. */
  written(path: string): Entry | null | undefined {
    const own = this.inLayer(this.upper, path);
    const stats = tryLstat(own);
    if (!stats) return undefined;
    return isWhiteout(stats) ? null : throughOpenFolder(own, readEntry);
  }

  /** Removes the process's copies of paths, so that the draft's show. A write that has yet to be read stays. */
  drop(paths: string[], keepsFolders: boolean): void {
    for (const path of paths
      .filter((one) => this.seen.has(one))
      .sort()
      .reverse()) {
      const own = this.inLayer(this.upper, path);
      const stats = tryLstat(own);
      if (stats && stampOf(stats) !== this.seen.get(path)) continue;
      if (stats?.isDirectory() && (keepsFolders || REAL_FILES.list(own).length > 0)) continue;
      if (stats) ifReachable(() => throughOpenFolder(own, (safe) => rmSync(safe, { recursive: true })));
      this.seen.delete(path);
    }
  }

  /** Removes the process's copy of a file without reading it. */
  discard(path: string): void {
    const stats = tryLstat(this.inLayer(this.upper, path));
    if (stats) this.seen.set(path, stampOf(stats));
    this.drop([path], true);
  }

  /**
   * Adds to `outcome` what the process has written since the last call, but for the paths that `isLeft` leaves to a later
   * one. Its content is copied to `copy`. Gives the paths that were read.
   */
  async collect(copy: string, outcome: StagedChanges, isLeft: (path: string) => boolean): Promise<string[]> {
    const present = await this.walk(this.upper);
    const fresh = [...present].filter(
      ([path, stats]) =>
        stampOf(stats) !== this.seen.get(path) && !isLeft(path) && !isMountPoint(path, stats),
    );
    // A file that the process made and then removed leaves no whiteout, although the draft has it by now.
    const gone = [...this.seen.keys()].filter((path) => !present.has(path) && !isLeft(path));
    if (fresh.length + gone.length === 0) return [];

    mkdirSync(copy, { recursive: true });
    const copying = { layers: this.layers, budget: Infinity };
    const inCopy = (path: string): string => this.withParents(copy, path, present);
    for (const [path, stats] of fresh) {
      this.seen.set(path, stampOf(stats));
      const own = this.inLayer(this.upper, path);
      // Naming something in a folder makes that folder.
      if (stats.isDirectory()) inCopy(join(path, 'entry'));
      else await throughOpenFolderAsync(own, (safe) => copyEntryOfUpper(safe, inCopy(path), copying));
    }
    for (const path of gone) {
      this.seen.delete(path);
      const parent = present.get(dirname(path));
      if (dirname(path) === this.path || parent?.isDirectory()) await this.layers.addWhiteout(inCopy(path));
    }

    const { path, draft: files } = this;
    const layer = {
      path,
      upper: copy,
      files,
      hidden: this.hidden ?? new Set<string>(),
      scratch: new Set<string>(),
      // The overlay may not show the user's newest files yet, so it is not asked what a folder still holds.
      merged: join(this.folder, 'nothing'),
      hasNoProcesses: false,
      startedAt: 0,
      existed: () => false,
      isMirrored: () => false,
      isStale: (one: string, real: Stats) =>
        !real.isDirectory() &&
        files.locate(one) === one &&
        real.ctimeMs > (present.get(one)?.birthtimeMs ?? Infinity),
    };
    await readUpper(layer, outcome, Infinity);
    return fresh.map(([one]) => one);
  }

  /** Gives a path's place in the copy, whose folders get the modes that the upper layer's have. */
  private withParents(copy: string, path: string, present: Map<string, Stats>): string {
    const parent = dirname(path);
    if (parent !== this.path && !tryLstat(this.inLayer(copy, parent))) {
      const folder = this.withParents(copy, parent, present);
      mkdirSync(folder);
      chmodSync(folder, (present.get(parent)?.mode ?? 0o755) & 0o777);
    }
    return this.inLayer(copy, path);
  }

  private inLayer(layer: string, path: string): string {
    return layer + path.slice(this.path.length);
  }

  /** Lists a layer's entries by the paths that they stand for, parents first. No link in it is followed. */
  private async walk(
    layer: string,
    path = this.path,
    found = new Map<string, Stats>(),
  ): Promise<Map<string, Stats>> {
    const descriptor = ifReachable(() => openFolder(layer));
    if (descriptor === undefined) return found;
    try {
      for (const name of REAL_FILES.list(descriptorPath(descriptor))) {
        await yieldToEventLoop();
        const entry = `${descriptorPath(descriptor)}/${name}`;
        const stats = tryLstat(entry);
        if (stats) found.set(`${path}/${name}`, stats);
        if (stats?.isDirectory() && !isTooDeep(`${path}/${name}`))
          await this.walk(entry, `${path}/${name}`, found);
      }
    } finally {
      closeSync(descriptor);
    }
    return found;
  }
}
