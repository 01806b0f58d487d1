import { findHunks, splitLines } from '../workspace/files/hunks';

/** Gives a function from a line's number in `old` to its number in `fresh`. A line that is gone leads to what replaced it. */
export function followLines(old: string, fresh: string): (line: number) => number {
  const freshLines = splitLines(fresh);
  const hunks = findHunks(splitLines(old), freshLines);
  return (line) => {
    const index = line - 1;
    const hunk = hunks.findLast(({ before }) => before.start <= index);
    if (!hunk) return line;
    const { before, after } = hunk;
    const moved =
      index < before.end
        ? Math.min(after.start + index - before.start, Math.max(after.start, after.end - 1))
        : after.end + index - before.end;
    return Math.max(1, Math.min(moved + 1, freshLines.length));
  };
}
