import { chmodSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { fileNameFor, newId } from '../../../support/ids';
import { tryLstat } from '../../files';
import { OVERLAY_OPTIONS } from '../namespace-arguments';
import { Whiteouts } from './whiteouts';

/**
 * Makes the folders that lead to `path` in a layer over `root`. A command sees their modes, so they get those
 * of the real folders.
 */
export function makeParents(layer: string, root: string, path: string): string {
  const inLayer = join(layer, relative(root, path));
  const parent = dirname(inLayer);
  if (!tryLstat(parent)) {
    if (parent !== layer) makeParents(layer, root, dirname(path));
    makeFolderLike(parent, dirname(path));
  }
  return inLayer;
}

function makeFolderLike(path: string, real: string): void {
  mkdirSync(path);
  chmodSync(path, ((tryLstat(real)?.mode ?? 0o755) & 0o7777) | 0o700);
}

const fstabLine = (view: string, options: string): string => `overlay ${view} overlay ${options}\n`;

export const cacheView = (real: string): string => `caches/${fileNameFor(real)}.view`;

/**
 * The parts of a sandbox's overlays. Each is named relative to the sandbox's folder, where `mount` runs,
 * because its options have no way to quote a comma or a colon in a real path.
 */
export class OverlayLayers {
  private readonly made = new Set<string>();
  private readonly whiteouts: Whiteouts;

  constructor(private readonly folder: string) {
    this.whiteouts = new Whiteouts(folder);
  }

  /** A link to a real folder, and an empty folder to mount its overlay on. */
  pathsOf(root: string): { lower: string; view: string } {
    const name = `layers/${fileNameFor(root)}`;
    if (!this.made.has(name)) {
      mkdirSync(join(this.folder, `${name}.view`), { recursive: true });
      symlinkSync(root, join(this.folder, name));
      this.made.add(name);
    }
    return { lower: name, view: `${name}.view` };
  }

  /** A layer of whiteouts that takes `paths` out of `root`. */
  async hidingLayer(root: string, paths: string[]): Promise<string> {
    if (paths.length === 0) return 'empty';
    const modes = [...new Set(paths.map(dirname))].map((parent) => tryLstat(parent)?.mode);
    const name = `layers/${fileNameFor(JSON.stringify([root, paths, modes]))}.hiding`;
    if (this.made.has(name)) return name;

    mkdirSync(join(this.folder, 'layers'), { recursive: true });
    const unfinished = join(this.folder, 'layers', newId('hiding'));
    for (const path of paths) {
      await yieldToEventLoop();
      await this.addWhiteout(makeParents(unfinished, root, path));
    }
    // Another command may have made the same layer meanwhile.
    if (!this.made.has(name)) renameSync(unfinished, join(this.folder, name));
    this.made.add(name);
    return name;
  }

  /** A line of fstab that mounts `lowers`, topmost first, with writes going to a new folder `upper`. */
  writableMount(
    root: string,
    lowers: string[],
    upper: string,
    view = this.pathsOf(root).view,
    more?: string,
  ): string {
    makeFolderLike(join(this.folder, upper), root);
    mkdirSync(join(this.folder, `${upper}.work`));
    const options = `${OVERLAY_OPTIONS},lowerdir=${lowers.join(':')},upperdir=${upper},workdir=${upper}.work`;
    return fstabLine(view, more ? `${more},${options}` : options);
  }

  addWhiteout(path: string): Promise<void> {
    return this.whiteouts.add(path);
  }

  readOnlyMount(root: string, lowers: string[]): string {
    return fstabLine(this.pathsOf(root).view, `ro,userxattr,lowerdir=${lowers.join(':')}`);
  }

  /** A line of fstab for an overlay that the session's commands share, and whose writes are thrown away. */
  async cacheMount(real: string, hidden: string[]): Promise<string> {
    const lowers = [await this.hidingLayer(real, hidden), this.pathsOf(real).lower];
    return this.writableMount(real, lowers, `caches/${fileNameFor(real)}`, cacheView(real));
  }
}
