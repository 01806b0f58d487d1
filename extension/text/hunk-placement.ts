// The person's own file is never changed before an approval, and an extension cannot open space between its lines.
// So a hunk is drawn over the lines that it replaces: old words are struck out, and new words are shown after them.
// New lines that replace nothing are shown at the end of a line, which only works for a few short ones.
import type { ReviewedHunk } from './hunk-decisions';
import { editorLines, hunksBetween, movedLine } from './hunks';

/** More new text than this on one line would run out of the window. */
export const DRAWN_CHARACTERS = 120;
const DRAWN_EXTRA_LINES = 2;

export interface PlacedHunk {
  hunk: ReviewedHunk;
  /** The hunk covers `length` lines of the document, starting at `line`. */
  line: number;
  length: number;
  /** This is false if the document can show only a part of the hunk, which therefore cannot be accepted there. */
  isFullyShown: boolean;
  /** This is set if the person's unsaved text has changed the hunk's lines, so that nothing can be drawn on them. */
  isTypedOver?: boolean;
}

/** Returns the new lines of a hunk that have no old line to be drawn over. */
export function extraLines({ added, removed }: ReviewedHunk): string[] {
  return added.slice(removed.length);
}

export function extraLinesFit(hunk: ReviewedHunk): boolean {
  const extra = extraLines(hunk);
  return extra.length <= DRAWN_EXTRA_LINES && extra.join('').length <= DRAWN_CHARACTERS / 2;
}

/** Finds each hunk's lines in the person's own file, whose text may have moved on from `before`. */
export function placeInFile(before: string, fileText: string, hunks: ReviewedHunk[]): PlacedHunk[] {
  const lines = editorLines(fileText);
  const typed = hunksBetween(before, fileText);
  return hunks.map((hunk) => {
    const line = Math.min(movedLine(typed, hunk.oldStart), lines.length - 1);
    const isTypedOver = hunk.removed.some((text, index) => lines[line + index] !== text);
    const fits = extraLinesFit(hunk) && hunk.added.every(({ length }) => length <= DRAWN_CHARACTERS);
    return {
      hunk,
      line,
      length: hunk.removed.length,
      isTypedOver,
      isFullyShown: hunk.state === 'rejected' || (fits && !isTypedOver),
    };
  });
}
