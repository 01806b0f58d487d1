// An agent that writes a whole file makes it from the copy that it read, which may be minutes old. What somebody
// has saved since is not in that copy, and would be overwritten. So the copy is remembered, and a write is merged
// with the file as it is now, or else refused.
import { isUtf8 } from 'node:buffer';
import { LRUCache } from 'lru-cache';
import { Refusal } from '../support/errors';
import { sha256 } from '../support/ids';
import { findHunks, type Span, splitLines } from './files/hunks';
import { asModelsSeeIt, mergeText } from './files/text-edits';

/**
 * Beyond `characters`, the oldest copies lose their text and can no longer be merged. Beyond `files`, they are
 * forgotten.
 */
const MOST_REMEMBERED = { files: 50_000, characters: 8 * 1024 * 1024 };

/** Remembers what a session's agents believe each file to contain. Null stands for a missing file. */
export class ReadCopies {
  private readonly texts = new LRUCache<string, string>({
    maxSize: MOST_REMEMBERED.characters,
    sizeCalculation: (text) => Math.max(1, text.length),
  });
  // With `max` in place of `maxSize`, the cache would allocate all of its room for every session.
  private readonly hashes = new LRUCache<string, { hash: string | null }>({
    maxSize: MOST_REMEMBERED.files,
    sizeCalculation: () => 1,
    dispose: (_value, path) => this.texts.delete(path),
  });

  /**
   * Records that the agent read or wrote `text`. With `lines`, it saw only those, and the rest of its copy stays
   * old.
   */
  remember(path: string, text: string | null, lines?: Span): void {
    let copy = text === null ? null : asModelsSeeIt(text);
    if (copy !== null && lines) {
      const earlier = this.texts.peek(path);
      if (earlier !== undefined) copy = withLinesOf(earlier, copy, lines);
    }
    this.hashes.set(path, { hash: copy === null ? null : sha256(copy) });
    if (copy !== null) this.texts.set(path, copy);
  }

  get isEmpty(): boolean {
    return this.hashes.size === 0;
  }

  has(path: string): boolean {
    return this.hashes.has(path);
  }

  /** Whether the agent has a copy of this file, and the file now holds something else. */
  isOutdated(path: string, now: Buffer | null): boolean {
    return this.has(path) && this.hashes.peek(path)?.hash !== (now && sha256(asModelsSeeIt(now.toString())));
  }

  /** Merges into `content` what the file has gained since the agent read it. Returns null if nothing needs adding. */
  merged(path: string, name: string, now: Buffer | null, content: string): string | null {
    const [copy, theirs, proposal] = [
      this.texts.peek(path),
      now && asModelsSeeIt(now.toString()),
      asModelsSeeIt(content),
    ];
    if (theirs === proposal) return null;
    if (copy === undefined || theirs === null || !now || !isUtf8(now)) throw changedSinceRead(name, now);
    const { text, conflict } = mergeText(copy, theirs, proposal);
    if (conflict) throw changedSinceRead(name, now);
    return text === proposal ? null : text;
  }
}

export function changedSinceRead(name: string, now: Buffer | null): Refusal {
  const what = now ? 'was changed' : 'was deleted';
  return new Refusal(`${name} ${what} after you read it, and this would destroy that work. Read it again.`);
}

/** Returns `earlier`, updated with those differences from `now` that overlap the `shown` lines. */
function withLinesOf(earlier: string, now: string, shown: Span): string {
  const [old, fresh] = [splitLines(earlier), splitLines(now)];
  const parts: string[][] = [];
  let from = 0;
  for (const { before, after } of findHunks(old, fresh)) {
    const isShown =
      after.start === after.end
        ? shown.start <= after.start && after.end <= shown.end
        : shown.start < after.end && after.start < shown.end;
    if (!isShown) continue;
    const [start, end] = [Math.max(after.start, shown.start), Math.min(after.end, shown.end)];
    // Old lines count as gone only once the agent has seen the end of what replaced them.
    const gone = end === after.end ? before.end : before.start;
    parts.push(old.slice(from, before.start), fresh.slice(start, end));
    from = gone;
  }
  return [...parts, old.slice(from)].flat().join('');
}
