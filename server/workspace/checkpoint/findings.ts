import { appendFileSync, mkdirSync, readSync, writeFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import { count, oneLine } from '../../support/text';
import type { Change, ChangeSet, Entry } from '../change-set';
import { identity, type LargeFiles } from './large-files';
import { type Seen, type SeenFile, withScanned } from './scan';
import type { CheckpointStore } from './store';
import { fileEntry, sameEntry } from '../entries';

const MIB = 1024 * 1024;
const IN_MEMORY = 32 * MIB;
const GIT_OBJECTS = /^.*[\\/]\.git[\\/](?:modules[\\/].*[\\/])?objects[\\/]/;

export interface Difference {
  path: string;
  before: Seen | undefined;
  after: Seen | undefined;
}

function listed(paths: Set<string>): string {
  const names = [...paths].slice(0, 3).map((path) => oneLine(path));
  return names.join(', ') + (paths.size > 3 ? ` and ${count(paths.size - 3, 'other')}` : '');
}

/** What one command is found to have changed, with content of its own that later scans leave alone. */
export class Findings {
  readonly unreadable = new Set<string>();
  private readonly found = new Map<string, Change>();
  /** Changed, with no copy of one side. */
  readonly lost = new Set<string>();
  private memory = IN_MEMORY;
  private files = 0;

  /** `room` is for new content that the store does not hold. */
  constructor(
    readonly folder: string,
    private readonly store: CheckpointStore,
    private readonly large: LargeFiles,
    private room: number,
  ) {}

  async add(differences: Difference[], isOwnDoing: (change: Change) => boolean): Promise<void> {
    const rescued = new Map<Seen | undefined, Entry>();
    const uncopied = new Set<string>();
    for (const { before, after } of differences) {
      if (before?.type !== 'file' || before.copy) continue;
      await yieldToEventLoop();
      // A file whose mode or times alone have changed is still there.
      const isGone = after?.type !== 'file' || identity(after) !== identity(before);
      const entry = isGone ? this.rescue(before) : undefined;
      if (entry) rescued.set(before, entry);
      else uncopied.add(identity(before));
    }
    for (const difference of differences) {
      await yieldToEventLoop();
      const { path } = difference;
      // To put back the new name of a moved file, and not the old, would remove its only copy.
      const moved =
        !difference.before && difference.after?.type === 'file' && uncopied.has(identity(difference.after));
      const before = moved ? undefined : (rescued.get(difference.before) ?? this.entryOf(difference.before));
      const after = before === undefined ? undefined : this.entryOf(difference.after, path);
      if (before === undefined || after === undefined) this.lost.add(path);
      else if (!isOwnDoing({ path, before, after })) {
        const earlier = this.found.get(path);
        if (earlier && sameEntry(earlier.before, after)) this.found.delete(path);
        else this.found.set(path, { path, before: earlier ? earlier.before : before, after });
      }
    }
  }

  changes(): ChangeSet {
    const holders = new Set<string>();
    for (let path of this.lost) while (!holders.has((path = dirname(path)))) holders.add(path);
    // Where git has repacked what cannot be restored, its new packs are all that it has.
    const repacked = [...new Set([...this.lost].flatMap((path) => GIT_OBJECTS.exec(path)?.[0] ?? []))];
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
      this.lost.size > 0 &&
        `${listed(this.lost)} changed without review and cannot be put back: too large for the checkpoint, or unreadable.`,
      this.unreadable.size > 0 &&
        `${listed(this.unreadable)} could not be checked for changes: unreadable, or named in something other than UTF-8.`,
    ].filter((note) => note !== false);
  }

  /** Undefined where the content is not to be had. `source` is where it is on disk now. */
  private entryOf(seen: Seen | undefined, source?: string): Entry | null | undefined {
    if (seen?.type !== 'file') return seen ?? null;
    const { mode, copy } = seen;
    if (copy && copy.size <= this.memory) {
      this.memory -= copy.size;
      return fileEntry(this.store.read(copy), mode);
    }
    if (!copy && (source === undefined || seen.size > this.room)) return undefined;

    const path = this.newFile(copy ? this.store.read(copy) : '');
    const size = copy ? copy.size : withScanned(source ?? '', (file) => this.append(file, seen.size, path));
    return size === undefined ? undefined : { type: 'file', mode, size, content: { path } };
  }

  /** Copies a large file that has been deleted or replaced, from the descriptor that holds it. */
  private rescue(seen: SeenFile): Entry | undefined {
    const descriptor = seen.size <= this.room ? this.large.find(seen) : undefined;
    if (descriptor === undefined) return undefined;
    const path = this.newFile('');
    return {
      type: 'file',
      mode: seen.mode,
      size: this.append(descriptor, seen.size, path),
      content: { path },
    };
  }

  private newFile(content: Buffer | string): string {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const path = join(this.folder, String(this.files++));
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  }

  private append(file: number, most: number, to: string): number {
    const buffer = Buffer.allocUnsafe(Math.min(most, MIB));
    let size = 0;
    for (
      let length;
      (length = readSync(file, buffer, 0, Math.min(most - size, MIB), size)) > 0;
      size += length
    )
      appendFileSync(to, buffer.subarray(0, length));
    this.room -= size;
    return size;
  }
}
