// A draft's files lie in one folder, each at its absolute path beneath it, and a whiteout marks each deletion. That is
// the form of an overlay's lower layer, so commands and the agent mount it as it is. Only the daemon writes here, and
// it replaces a file by renaming, so that a crash leaves either the old file or the new one.
import { chmodSync, mkdirSync, readlinkSync, renameSync, rmdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { removeTree, tryLstat } from '../sandbox/files';
import { makeParents } from '../sandbox/linux/overlay/layers';
import { isWhiteout } from '../sandbox/linux/overlay/open-folders';
import { Whiteouts } from '../sandbox/linux/overlay/whiteouts';
import { errorCode } from '../support/errors';
import { newId } from '../support/ids';
import type { Entry } from '../workspace/files/change-set';
import { PERMISSIONS } from '../workspace/files/entries';
import { REAL_FILES } from '../workspace/files/file-view';
import { createEntry } from '../workspace/landing/materialise';

export class Layer {
  private readonly top: string;
  private readonly scratch: string;
  private readonly whiteouts: Whiteouts;

  /** `folder` is the draft's own. */
  constructor(folder: string) {
    this.top = join(folder, 'layer');
    this.scratch = join(folder, 'scratch');
    this.whiteouts = new Whiteouts(folder);
    for (const path of [this.top, this.scratch]) mkdirSync(path, { recursive: true, mode: 0o700 });
  }

  pathOf(path: string): string {
    return this.top + path;
  }

  /** Gives a new name that is on the layer's file system. What is left there goes at the daemon's next start. */
  newScratchPath(): string {
    return join(this.scratch, newId('entry'));
  }

  async clearScratch(): Promise<void> {
    for (const name of REAL_FILES.list(this.scratch)) await removeTree(join(this.scratch, name));
  }

  /** Makes the layer's counterpart of a real folder, so that an overlay which is mounted now sees what comes later. */
  prepareFolder(folder: string): string {
    return dirname(makeParents(this.top, '/', join(folder, 'entry')));
  }

  /** What the layer has at a path. It is null for a whiteout, and undefined where the layer says nothing. */
  read(path: string): Entry | null | undefined {
    const stored = this.pathOf(path);
    const stats = tryLstat(stored);
    if (!stats) return undefined;
    if (isWhiteout(stats)) return null;
    if (stats.isSymbolicLink()) return { type: 'link', target: readlinkSync(stored) };
    const mode = stats.mode & PERMISSIONS;
    if (stats.isDirectory()) return { type: 'folder', mode };
    return { type: 'file', mode, size: stats.size, content: { path: stored } };
  }

  /**
   * Puts a file or a link there, and gives it as it is now stored. Staged content is moved, so nothing else may need
   * it afterwards.
   */
  async putFile(path: string, entry: Exclude<Entry, { type: 'folder' }>): Promise<Entry> {
    const staged = entry.type === 'file' && 'path' in entry.content ? entry.content.path : undefined;
    const source = staged ?? this.newScratchPath();
    if (!staged) await createEntry(source, entry, false);
    await this.replace(path, source);
    return this.read(path) ?? entry;
  }

  /** `deleted` names what the real folder holds and this one does not. */
  async putFolder(path: string, mode: number, deleted: string[]): Promise<Entry> {
    if (this.read(path)?.type !== 'folder') {
      const fresh = this.newScratchPath();
      mkdirSync(fresh);
      for (const name of deleted) await this.whiteouts.add(join(fresh, name));
      await this.remove(path);
      await this.replace(path, fresh);
    }
    chmodSync(this.pathOf(path), mode | 0o700);
    return { type: 'folder', mode: mode | 0o700 };
  }

  async putWhiteout(path: string): Promise<void> {
    const fresh = this.newScratchPath();
    await this.whiteouts.add(fresh);
    await this.replace(path, fresh);
  }

  async remove(path: string): Promise<void> {
    if (this.read(path) !== undefined) await removeTree(this.pathOf(path));
  }

  /** Removes a folder unless it still holds something, and says whether it is gone. */
  removeIfEmpty(folder: string): boolean {
    try {
      rmdirSync(this.pathOf(folder));
    } catch (error) {
      if (errorCode(error) === 'ENOTEMPTY') return false;
      if (errorCode(error) !== 'ENOENT' && errorCode(error) !== 'ENOTDIR') throw error;
    }
    return true;
  }

  private async replace(path: string, source: string): Promise<void> {
    const target = makeParents(this.top, '/', path);
    if (tryLstat(target)?.isDirectory()) await removeTree(target);
    renameSync(source, target);
    // Where both names are links to one file, as two whiteouts are, a rename does nothing.
    if (tryLstat(source)) await removeTree(source);
  }
}
