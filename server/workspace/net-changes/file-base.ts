// Finds a file's base: what it would hold now without one session's changes. It goes through the session's changes
// in order. Whatever happened to the file between two of them, or since the last, was somebody else's doing, and is
// carried into the base. So the difference between the base and the file is the session's work and nothing else.
import { lstatSync } from 'node:fs';
import { unlessMissing } from '../../support/errors';
import { entryOnDisk, pointsAtPath, isOnDisk } from '../files/on-disk';
import type { Change, Entry, FileEntry } from '../files/change-set';
import { bytesOf, fileEntry, PERMISSIONS, readEntry, sameEntry } from '../files/entries';
import { carryBase } from './pending-lines';
import { readHash } from '../files/hashing';
import { DamagedCopy, intactCopy, isSameTime, redateIfUnchanged } from '../history/sealed-contents';

const LARGEST_SPLIT = 1024 * 1024;

export interface FileSteps {
  path: string;
  /** Before the first step, the file had this base and held what is `written`. */
  start: { base: Entry | null; written: Entry | null };
  /** These are the session's changes and a person's reverts of them, oldest first. */
  steps: (Change & { isRevert: boolean })[];
  /** Returns every recorded change of this path, by anybody. */
  everyChange: () => Change[];
  /** A listing sets this, so that a file is not read if it has the size and time that the session gave it. */
  trustsSizeAndTime?: boolean;
}

export interface FileBase {
  base: Entry | null;
  disk: Entry | null;
  /** Whether any of the session's work is left in the file. */
  differs: boolean;
  /** This is set if the base cannot be known, because a stored copy is damaged. */
  damaged?: DamagedCopy;
}

/** A small file is read once, so that all that follows sees one version of it. A large one is only dated. */
function snapshot(path: string): Entry | null {
  const stats = unlessMissing(() => lstatSync(path));
  const entry = entryOnDisk(path);
  if (entry?.type !== 'file' || !stats) return entry;
  const isReadable = stats.isFile() && stats.size <= LARGEST_SPLIT && stats.mode & 0o400;
  return isReadable
    ? readEntry(path)
    : { ...entry, asOf: Math.floor(stats.ctimeMs), modified: stats.mtimeMs };
}

function hasSameSizeAndTime(path: string, entry: Entry | null): boolean {
  const stats = entry?.type === 'file' && unlessMissing(() => lstatSync(path));
  if (!stats || !stats.isFile() || (stats.mode & PERMISSIONS) !== entry.mode) return false;
  return stats.size === entry.size && isSameTime(stats.mtimeMs, entry.modified);
}

class Replay {
  constructor(
    private readonly path: string,
    private readonly name: string,
  ) {}

  async isSame(one: Entry | null, other: Entry | null): Promise<boolean> {
    if (one?.type !== 'file' || other?.type !== 'file') return sameEntry(one, other);
    return one.mode === other.mode && this.hasSameBytes(one, other);
  }

  /**
   * Returns the base of `edited`, which somebody else made from `written`. What cannot be separated counts as
   * theirs.
   */
  async carry(base: Entry | null, written: Entry | null, edited: Entry | null): Promise<Entry | null> {
    if (base === written) return edited;
    if (written?.type !== 'file' || edited?.type !== 'file')
      return sameEntry(written, edited) ? base : edited;
    const mode = base?.type === 'file' && written.mode === edited.mode ? base.mode : edited.mode;
    if (await this.hasSameBytes(written, edited)) return base?.type === 'file' ? { ...base, mode } : base;

    const [old, before, after] = [base ? this.textOf(base) : '', this.textOf(written), this.textOf(edited)];
    if (old === null || before === null || after === null) return edited;
    const text = carryBase(old, before, after);
    return !base && text === '' && after !== '' ? null : fileEntry(Buffer.from(text, 'latin1'), mode);
  }

  private async hasSameBytes(one: FileEntry, other: FileEntry): Promise<boolean> {
    if (one === other) return true;
    if (one.size !== other.size) return false;
    const [first, second] = [await this.hashOf(one), await this.hashOf(other)];
    return first && second ? first === second : isSameTime(one.modified, other.modified);
  }

  /** Returns undefined if hashing would mean reading a large file, or content that is no longer there. */
  private async hashOf(entry: FileEntry): Promise<string | undefined> {
    if (entry.hash ?? (entry.size > LARGEST_SPLIT || pointsAtPath(this.path, entry))) return entry.hash;
    return readHash(this.intact(entry));
  }

  private textOf(entry: Entry): string | null {
    if (entry.type !== 'file' || entry.size > LARGEST_SPLIT || pointsAtPath(this.path, entry)) return null;
    const bytes = bytesOf(this.intact(entry));
    return bytes.includes(0) ? null : bytes.toString('latin1');
  }

  private intact(entry: FileEntry): FileEntry {
    if (!intactCopy(entry)) throw new DamagedCopy(this.name);
    return entry;
  }
}

/** `name` is the path as a person sees it. */
export async function findBase(
  { path, start, steps, everyChange, trustsSizeAndTime }: FileSteps,
  name: string,
): Promise<FileBase> {
  const replay = new Replay(path, name);
  const last = steps.at(-1)?.after ?? null;
  let disk = trustsSizeAndTime && hasSameSizeAndTime(path, last) ? last : snapshot(path);
  let { base, written } = start;
  try {
    for (const { before, after, isRevert } of steps) {
      base = await replay.carry(base, written, before);
      if (isRevert) base = await replay.carry(base, before, after);
      written = after;
    }
    if (base === written) return { base: disk, disk, differs: false };
    if (written === disk) return { base, disk, differs: !(await replay.isSame(base, disk)) };
    if (written?.type === 'file' && pointsAtPath(path, written)) {
      const dated = await redateIfUnchanged(path, written, everyChange);
      if (!isOnDisk(path, dated)) return { base: disk, disk, differs: false };
      if (pointsAtPath(path, disk)) disk = dated;
    } else {
      base = await replay.carry(base, written, disk);
    }
    return { base, disk, differs: base !== disk && !(await replay.isSame(base, disk)) };
  } catch (error) {
    if (!(error instanceof DamagedCopy)) throw error;
    return { base: start.base, disk, differs: true, damaged: error };
  }
}
