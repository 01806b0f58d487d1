import { diffWordsWithSpace } from 'diff';

/** Lines that differ in more words than this are shown as replaced whole. */
const COMPARED_WORD_EDITS = 40;
/** Changed words that are this close are marked as one change, which reads better than a row of fragments. */
const JOINED_GAP = 2;

/** The old line's characters from `oldStart` to `oldEnd` give way to the new line's from `newStart` to `newEnd`. */
export interface WordEdit {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** Finds the words in which two lines differ. */
export function wordEdits(before: string, after: string): WordEdit[] {
  const parts = diffWordsWithSpace(before, after, { maxEditLength: COMPARED_WORD_EDITS });
  const whole = [{ oldStart: 0, oldEnd: before.length, newStart: 0, newEnd: after.length }];
  if (!parts) return whole;
  const edits: WordEdit[] = [];
  let [oldEnd, newEnd] = [0, 0];
  for (const { added, removed, value } of parts) {
    const [oldStart, newStart] = [oldEnd, newEnd];
    if (!added) oldEnd += value.length;
    if (!removed) newEnd += value.length;
    if (!added && !removed) continue;
    const last = edits.at(-1);
    if (last && oldStart - last.oldEnd <= JOINED_GAP) Object.assign(last, { oldEnd, newEnd });
    else edits.push({ oldStart, oldEnd, newStart, newEnd });
  }
  return edits;
}
