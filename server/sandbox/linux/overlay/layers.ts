import { chmodSync, linkSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { errorCode } from '../../../support/errors';
import { fileNameFor, newId } from '../../../support/ids';
import { tryLstat, runProgram } from '../../files';
import { setupEnvironment } from '../../programs';
import { OVERLAY_OPTIONS } from '../namespace-arguments';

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
  /**
   * The whiteout that new ones are links to. The shell that holds the session's namespaces makes the first.
   */
  private whiteout = 'whiteout';

  constructor(private readonly folder: string) {}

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
    const draft = join(this.folder, 'layers', newId('draft'));
    for (const path of paths) {
      await yieldToEventLoop();
      await this.addWhiteout(makeParents(draft, root, path));
    }
    // Another command may have made the same layer meanwhile.
    if (!this.made.has(name)) renameSync(draft, join(this.folder, name));
    this.made.add(name);
    return name;
  }

  /** A line of fstab that mounts `lowers`, topmost first, with writes going to a new folder `upper`. */
  writableMount(root: string, lowers: string[], upper: string, view = this.pathsOf(root).view): string {
    makeFolderLike(join(this.folder, upper), root);
    mkdirSync(join(this.folder, `${upper}.work`));
    const options = `${OVERLAY_OPTIONS},lowerdir=${lowers.join(':')},upperdir=${upper},workdir=${upper}.work`;
    return fstabLine(view, options);
  }

  /** Node cannot make a device, so whiteouts are links to one, until the file system allows it no more. */
  async addWhiteout(path: string): Promise<void> {
    try {
      linkSync(join(this.folder, this.whiteout), path);
    } catch (error) {
      if (errorCode(error) !== 'EMLINK') throw error;
      const name = newId('whiteout');
      await runProgram('mknod', [name, 'c', '0', '0'], { cwd: this.folder, env: setupEnvironment() });
      this.whiteout = name;
      await this.addWhiteout(path);
    }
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
