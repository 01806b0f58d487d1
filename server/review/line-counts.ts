import type { LineCounts } from '../protocol/reviews';
import type { Entry } from '../workspace/files/change-set';
import { textOf } from '../workspace/files/entries';
import { findHunks, splitLines } from '../workspace/files/hunks';

/** Counting reads both sides of each file while other calls wait, so a very large review counts only its first files. */
const COUNTING_MS = 200;

export function countLines(old: string, fresh: string): LineCounts {
  const counts = { added: 0, removed: 0 };
  for (const hunk of findHunks(splitLines(old), splitLines(fresh))) {
    counts.added += hunk.after.end - hunk.after.start;
    counts.removed += hunk.before.end - hunk.before.start;
  }
  return counts;
}

/** Counts the added and removed lines of one review's files, until its time is used up. */
export class LineCounter {
  private spent = 0;

  /** Undefined where a side is not text. */
  count(before: Entry | null, after: Entry | null): LineCounts | undefined {
    if (this.spent > COUNTING_MS) return undefined;
    const start = performance.now();
    try {
      const [old, fresh] = [before ? textOf(before) : '', after ? textOf(after) : ''];
      return old === null || fresh === null ? undefined : countLines(old, fresh);
    } finally {
      this.spent += performance.now() - start;
    }
  }
}
