// Below level `staged` a checkpoint shows what changed while a command ran, but not who changed it. Some writes are
// known to be somebody else's: those that an editor reported, and those of other calls. Each running command has a
// log of them, and `withoutKnownWrites` takes them out of its changes.
import { dirname } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import { unlessMissing } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { pointsAtPath, isOnDisk } from '../files/on-disk';
import type { Change, ChangeSet, Entry } from '../files/change-set';
import { fileEntry, sameEntry, textOf } from '../files/entries';
import { mergeText } from '../files/text-edits';
import { SavesUnderWay } from './saves-under-way';

/** One log holds at most this much content. Beyond that, it records only a write's path and time. */
const MAX_LOG_BYTES = 64 * 1024 * 1024;

interface FileWrite {
  kind: 'write';
  path: string;
  /** This is undefined where the old content is not known. */
  before: Entry | null | undefined;
  after: Entry | null;
}

/** A move or a deletion covers everything beneath its path. `to` is null for a deletion. */
type Write = FileWrite | { kind: 'move'; path: string; to: string | null };
export type KnownWrite = Write & { time: number; byEditor: boolean };

const bytesIn = (entry: Entry | null | undefined): number =>
  entry?.type === 'file' && 'bytes' in entry.content ? entry.size : 0;

/** Logs the writes of others, from a command's start until its changes have been judged. */
export class WriteLog {
  readonly writes: KnownWrite[] = [];
  private room = MAX_LOG_BYTES;
  /** This is the last write to each path, for as long as a further save can be merged into it. */
  private readonly latest = new Map<string, KnownWrite & FileWrite>();

  constructor(readonly close: () => void) {}

  add(write: KnownWrite): void {
    if (write.kind === 'move') {
      this.latest.clear();
      this.writes.push(write);
      return;
    }
    const { path, after, time } = write;
    const last = this.latest.get(path);
    // Auto Save writes every second, and a server may run all day.
    if (last?.byEditor && write.byEditor && (write.before === undefined || leftExactly(last, write.before))) {
      this.room += bytesIn(last.after) - bytesIn(after);
      Object.assign(last, { after, time });
      return;
    }
    const size = bytesIn(write.before) + bytesIn(after);
    const fits = size <= this.room;
    if (!fits && !write.byEditor) return;
    if (fits) this.room -= size;
    const dated = after?.type === 'file' ? { ...after, content: { path }, asOf: time } : after;
    const entry = fits ? { ...write } : { ...write, before: undefined, after: dated };
    this.latest.set(path, entry);
    this.writes.push(entry);
  }

  /** Returns the writes so far, and empties the log. */
  take(): KnownWrite[] {
    this.latest.clear();
    this.room = MAX_LOG_BYTES;
    return this.writes.splice(0);
  }
}

/** Passes each write on to the logs of the running commands. If none is running, the write is forgotten. */
export class KnownWrites {
  readonly saves = new SavesUnderWay();
  private readonly logs = new Set<WriteLog>();

  get hasOpenLogs(): boolean {
    return this.logs.size > 0;
  }

  open(): WriteLog {
    const log: WriteLog = new WriteLog(() => void this.logs.delete(log));
    this.logs.add(log);
    return log;
  }

  add(writes: Write[], by: 'editor' | WriteLog): void {
    const when = { time: Date.now(), byEditor: by === 'editor' };
    for (const log of this.logs) if (log !== by) for (const write of writes) log.add({ ...write, ...when });
  }
}

/** Whether the write left exactly this entry. It is false for a large file, of which only the time is known. */
function leftExactly({ path, after }: FileWrite, entry: Entry | null): boolean {
  return !pointsAtPath(path, after) && sameEntry(after, entry);
}

/**
 * Returns what the path would hold after this write had the command not touched it, or undefined if that is
 * unknown.
 */
function replay(base: Entry | null, write: FileWrite): Entry | null | undefined {
  const { path, before, after } = write;
  if (pointsAtPath(path, after)) return undefined;
  if (before === undefined || after === null || sameEntry(base, after)) return after;
  const [old, ours, theirs] = [before, base, after].map(textOf);
  if (sameEntry(base, before) || (typeof old === 'string' && old === ours)) return after;
  if (typeof old !== 'string' || typeof ours !== 'string' || typeof theirs !== 'string') return undefined;
  const { text, conflict } = mergeText(old, ours, theirs);
  return conflict || base?.type !== 'file' ? undefined : fileEntry(Buffer.from(text), base.mode);
}

export interface Attributed {
  /** Each `before` includes the others' writes, so putting it back loses none of them. */
  changes: ChangeSet;
  /** In these paths, the command's write cannot be separated from somebody else's. */
  entangled: Set<string>;
}

/** Removes the writes of others, which are given oldest first, from a checkpoint's changes. */
export async function withoutKnownWrites(changes: ChangeSet, writes: KnownWrite[]): Promise<Attributed> {
  const entangled = new Set<string>();
  if (writes.length === 0) return { changes, entangled };
  const found = new Map(changes.map((change) => [change.path, change]));
  const bases = new Map(changes.map(({ path, before }) => [path, before]));
  for (const write of writes) {
    await yieldToEventLoop();
    if (write.kind === 'move') {
      for (const [path, base] of [...bases].filter(([one]) => isWithin(write.path, one))) {
        bases.set(path, null);
        entangled.delete(path);
        if (write.to !== null) bases.set(write.to + path.slice(write.path.length), base);
      }
      continue;
    }
    const base = bases.get(write.path);
    if (base === undefined) {
      // This path shows no change, but a later move may carry the saved content to one that does.
      if (write.byEditor && !pointsAtPath(write.path, write.after)) bases.set(write.path, write.after);
      continue;
    }
    const isLast = pointsAtPath(write.path, write.after) && isOnDisk(write.path, write.after);
    const next = isLast ? found.get(write.path)?.after : unlessMissing(() => replay(base, write));
    if (next === undefined) entangled.add(write.path);
    else bases.set(write.path, next);
    if (isLast) entangled.delete(write.path);
  }

  const own: Change[] = [];
  const othersFolders = new Set<string>();
  for (const change of changes.toReversed()) {
    await yieldToEventLoop();
    const { path, after } = change;
    const before = bases.get(path) ?? null;
    const isOthers =
      (before !== change.before && sameEntry(before, after)) ||
      (!change.before && after?.type === 'folder' && othersFolders.has(path));
    if (isOthers && after) othersFolders.add(dirname(path));
    if (!isOthers) own.push(before === change.before ? change : { path, before, after });
  }
  return { changes: own.reverse(), entangled };
}
