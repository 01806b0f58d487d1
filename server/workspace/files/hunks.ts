import { diffArrays } from 'diff';

const DIFF_TIMEOUT = 1000;

/** Lines are counted from 0, and `end` is excluded. */
export interface Span {
  start: number;
  end: number;
}

/** A hunk is a run of lines that differ between two texts. */
export interface Hunk {
  before: Span;
  after: Span;
}

/** Splits text into lines that keep their endings. As in an editor, CRLF, LF and CR each end a line. */
export function splitLines(text: string): string[] {
  return text.match(/[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+/g) ?? [];
}

export function withoutEnding(line: string): string {
  return line.replace(/\r?\n$|\r$/, '');
}

export const endingOf = (line = ''): string => line.slice(withoutEnding(line).length);

/** If a fine comparison would take too long, everything from the first difference to the last becomes one hunk. */
export function findHunks(before: string[], after: string[]): Hunk[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const [beforeEnd, afterEnd] = [before.length - tail, after.length - tail];
  if (head === beforeEnd && head === afterEnd) return [];
  const parts =
    head < beforeEnd &&
    head < afterEnd &&
    diffArrays(before.slice(head, beforeEnd), after.slice(head, afterEnd), { timeout: DIFF_TIMEOUT });
  if (!parts) return [{ before: { start: head, end: beforeEnd }, after: { start: head, end: afterEnd } }];

  const hunks: Hunk[] = [];
  let [left, right] = [head, head];
  let open: Hunk | undefined;
  for (const { added, removed, count } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open)
      hunks.push((open = { before: { start: left, end: left }, after: { start: right, end: right } }));
    if (!added) left += count;
    if (!removed) right += count;
    if (open) [open.before.end, open.after.end] = [left, right];
  }
  return hunks;
}

/** Maps each line of `old`, and its end, to a position in `now`. A line that is gone maps to undefined. */
export function followLines(
  old: string[],
  now: string[],
  hunks = findHunks(old, now),
): (number | undefined)[] {
  const places: (number | undefined)[] = [];
  let shift = 0;
  for (const { before, after } of hunks) {
    while (places.length < before.start) places.push(places.length + shift);
    while (places.length < before.end) places.push(undefined);
    shift = after.end - before.end;
  }
  while (places.length <= old.length) places.push(places.length + shift);
  return places;
}
