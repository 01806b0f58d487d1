import type { Entry } from '../files/change-set';
import { textOf } from '../files/entries';
import { splitLines, withoutEnding } from '../files/hunks';
import { pointsAtPath } from '../files/on-disk';
import { intactCopy } from '../history/sealed-contents';

/** Gives lines that are the same whatever endings and byte-order mark the text was saved with. */
export function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, '')).map(withoutEnding);
}

/** Returns null for a file that is not text, or of which Airlock has no intact copy. What is no file has no lines. */
export function storedLines(path: string, entry: Entry | null): string[] | null {
  if (entry?.type !== 'file') return [];
  const text = pointsAtPath(path, entry) ? null : textOf(intactCopy(entry));
  return text === null ? null : linesOf(text);
}
