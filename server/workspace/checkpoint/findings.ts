import { appendFileSync, closeSync, mkdirSync, readSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import { errorCode } from '../../support/errors';
import { count, oneLine } from '../../support/text';
import type { Change, ChangeSet, Entry } from '../files/change-set';
import { identityOf, type LargeFiles } from './large-files';
import { openScanned, type ScannedEntry, type ScannedFile } from './scan';
import type { CheckpointStore } from './store';
import { fileEntry, sameEntry } from '../files/entries';

const MIB = 1024 * 1024;
const IN_MEMORY = 32 * MIB;
const GIT_OBJECTS = /^.*[\\/]\.git[\\/](?:modules[\\/].*[\\/])?objects[\\/]/;

export interface Difference {
  path: string;
  before: ScannedEntry | undefined;
  after: ScannedEntry | undefined;
}

function nameFirstFew(paths: Set<string>): string {
  const names = [...paths].slice(0, 3).map((path) => oneLine(path));
  return names.join(', ') + (paths.size > 3 ? ` and ${count(paths.size - 3, 'other')}` : '');
}

/** Collects what one command changed. It has its own copy of the content, because later scans replace the store's. */
export class Findings {
  readonly unreadable = new Set<string>();
  private readonly found = new Map<string, Change>();
  /** These paths changed, but there is no copy of their old or their new content. */
  readonly uncopiedPaths = new Set<string>();
  private memory = IN_MEMORY;
  private files = 0;

  /** `room` is how many bytes may be copied from files that the store does not have. */
  constructor(
    readonly folder: string,
    private readonly store: CheckpointStore,
    private readonly large: LargeFiles,
    private room: number,
  ) {}

  async add(differences: Difference[], isOwnDoing: (change: Change) => boolean): Promise<void> {
    const rescued = new Map<ScannedEntry | undefined, Entry>();
    const uncopied = new Set<string>();
    for (const { before, after } of differences) {
      if (before?.type !== 'file' || before.copy) continue;
      await yieldToEventLoop();
      // A file whose mode or times alone have changed is still there.
      const isGone = after?.type !== 'file' || identityOf(after) !== identityOf(before);
      const entry = isGone ? await this.rescue(before) : undefined;
      if (entry) rescued.set(before, entry);
      else uncopied.add(identityOf(before));
    }
    for (const difference of differences) {
      await yieldToEventLoop();
      const { path } = difference;
      // If a moved file has no copy, putting back only its new name would delete it for good.
      const moved =
        !difference.before && difference.after?.type === 'file' && uncopied.has(identityOf(difference.after));
      const earlier = this.found.get(path);
      // A large file that is still being written has no copy of its own, but this command has what it held at first.
      const before = earlier
        ? earlier.before
        : moved
          ? undefined
          : (rescued.get(difference.before) ?? (await this.entryOf(difference.before)));
      const after = before === undefined ? undefined : await this.entryOf(difference.after, path);
      if (before === undefined || after === undefined) this.uncopiedPaths.add(path);
      else if (!isOwnDoing({ path, before, after })) {
        if (earlier && sameEntry(before, after)) this.found.delete(path);
        else this.found.set(path, { path, before, after });
      }
    }
  }

  changes(): ChangeSet {
    const holders = new Set<string>();
    for (let path of this.uncopiedPaths) while (!holders.has((path = dirname(path)))) holders.add(path);
    // If git repacked objects that cannot be restored, the new packs are its only copy and must not be put back.
    const repacked = [
      ...new Set([...this.uncopiedPaths].flatMap((path) => GIT_OBJECTS.exec(path)?.[0] ?? [])),
    ];
    const order = (path: string): string => path.replaceAll(sep, '\0');
    return [...this.found.values()]
      .filter(({ path, before }) => before !== null || !holders.has(path))
      .filter(({ path }) => !repacked.some((objects) => path.startsWith(objects)))
      .map((change) => ({ change, key: order(change.path) }))
      .sort((a, b) => (a.key < b.key ? -1 : 1))
      .map(({ change }) => change);
  }

  notes(): string[] {
    return [
      this.uncopiedPaths.size > 0 &&
        `${nameFirstFew(this.uncopiedPaths)} changed without review and cannot be put back: too large for the checkpoint, or unreadable.`,
      this.unreadable.size > 0 &&
        `${nameFirstFew(this.unreadable)} could not be checked for changes: unreadable, or named in something other than UTF-8.`,
    ].filter((note) => note !== false);
  }

  /** Returns undefined where the content can no longer be had. `source` is where it is on disk now. */
  private async entryOf(seen: ScannedEntry | undefined, source?: string): Promise<Entry | null | undefined> {
    if (seen?.type !== 'file') return seen ?? null;
    const { mode, copy } = seen;
    if (copy && copy.size <= this.memory) {
      this.memory -= copy.size;
      return fileEntry(this.store.read(copy), mode);
    }
    if (copy)
      return { type: 'file', mode, size: copy.size, content: { path: this.newFile(this.store.read(copy)) } };

    const descriptor = source === undefined ? undefined : openScanned(source);
    if (descriptor === undefined) return undefined;
    return this.copyOpenFile(descriptor, seen).finally(() => closeSync(descriptor));
  }

  /** Copies a large file that has been deleted or replaced, from the descriptor that still has it open. */
  private async rescue(seen: ScannedFile): Promise<Entry | undefined> {
    const descriptor = this.large.find(seen);
    return descriptor === undefined ? undefined : this.copyOpenFile(descriptor, seen);
  }

  /** Returns undefined where there is no room. Git's packs are limited only by the disk, since history is at stake. */
  private async copyOpenFile(descriptor: number, seen: ScannedFile): Promise<Entry | undefined> {
    if (!seen.isGitPack && seen.size > this.room) return undefined;
    const path = this.newFile('');
    const buffer = Buffer.allocUnsafe(Math.min(seen.size, MIB));
    let size = 0;
    try {
      for (
        let length;
        (length = readSync(descriptor, buffer, 0, Math.min(seen.size - size, MIB), size)) > 0;
        size += length
      ) {
        appendFileSync(path, buffer.subarray(0, length));
        await yieldToEventLoop();
      }
    } catch (error) {
      if (errorCode(error) !== 'ENOSPC' && errorCode(error) !== 'EDQUOT') throw error;
      await rm(path);
      return undefined;
    }
    if (!seen.isGitPack) this.room -= size;
    return { type: 'file', mode: seen.mode, size, content: { path } };
  }

  private newFile(content: Buffer | string): string {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const path = join(this.folder, String(this.files++));
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  }
}
