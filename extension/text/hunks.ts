import { diffArrays } from 'diff';
import { diff3Merge } from 'node-diff3';

/** One run of changed lines. Both starts count from 0. */
export interface Hunk {
  oldStart: number;
  newStart: number;
  removed: string[];
  added: string[];
}

const DIFF_TIMEOUT_MS = 300;

/** Splits a text into lines as an editor holds them, with no byte-order mark and no line endings. */
export function editorLines(text: string): string[] {
  return text.replace(/^\uFEFF/, '').split(/\r\n|\r|\n/);
}

export function sameInEditor(one: string, other: string): boolean {
  return one === other || editorLines(one).join('\n') === editorLines(other).join('\n');
}

export function hunksBetween(before: string, after: string): Hunk[] {
  const [oldLines, newLines] = [editorLines(before), editorLines(after)];
  const parts = diffArrays(oldLines, newLines, { timeout: DIFF_TIMEOUT_MS });
  if (!parts) return [{ oldStart: 0, newStart: 0, removed: oldLines, added: newLines }];
  const hunks: Hunk[] = [];
  let [oldStart, newStart] = [0, 0];
  let open: Hunk | undefined;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      if (!open) hunks.push((open = { oldStart, newStart, removed: [], added: [] }));
      const side = added ? 'added' : 'removed';
      open[side] = open[side].concat(value);
    } else {
      open = undefined;
    }
    if (!added) oldStart += value.length;
    if (!removed) newStart += value.length;
  }
  return hunks;
}

/** Finds the hunk at a line of the new text. One that only removes is found from the lines on both sides of it. */
export function hunkAt(hunks: Hunk[], line: number): Hunk | undefined {
  return (
    hunks.find(({ newStart, added }) => line >= newStart && line < newStart + Math.max(added.length, 1)) ??
    hunks.find(({ newStart, added }) => added.length === 0 && line === newStart - 1)
  );
}

/** Makes the text that results from applying only these hunks to `before`. */
export function applyHunks(before: string, hunks: Hunk[]): string {
  const lines = editorLines(before);
  const parts: string[][] = [];
  let next = 0;
  for (const { oldStart, removed, added } of hunks.toSorted((one, other) => one.oldStart - other.oldStart)) {
    parts.push(lines.slice(next, oldStart), added);
    next = oldStart + removed.length;
  }
  return [...parts, lines.slice(next)].flat().join('\n');
}

/** Finds where a line of the old text is in the new one. */
export function movedLine(hunks: Hunk[], line: number): number {
  const hunk = hunks.findLast(({ oldStart }) => oldStart <= line);
  if (!hunk) return line;
  const past = line - hunk.oldStart - hunk.removed.length;
  return past < 0 ? hunk.newStart : hunk.newStart + hunk.added.length + past;
}

/** Carries what a person typed over `base` to a newer proposal. Where both changed a line, both are kept. */
export function carryOver(base: string, typed: string, proposed: string): string {
  return diff3Merge(editorLines(typed), editorLines(base), editorLines(proposed))
    .flatMap(({ ok = [], conflict }) =>
      conflict ? ['<<<<<<< your edit', ...conflict.a, '=======', ...conflict.b, '>>>>>>> new proposal'] : ok,
    )
    .join('\n');
}

export function countConflicts(text: string): number {
  return text.match(/^<{7}(?: |\r?$)/gm)?.length ?? 0;
}
