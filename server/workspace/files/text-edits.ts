import { structuredPatch } from 'diff';
import { diff3Merge } from 'node-diff3';
import type { FileSide } from '../../protocol/reviews';
import { count, oneLine } from '../../support/text';
import type { Entry } from './change-set';
import { sideOf } from './entries';
import { endingOf, findHunks, splitLines, withoutEnding } from './hunks';

const BOM = '\uFEFF';
const MARKERS = { start: '<<<<<<< on disk (Airlock)', middle: '=======', end: '>>>>>>> proposed (Airlock)' };
/** The merge's time grows with the pairs of equal lines, and it has no timeout. */
const MOST_EQUAL_PAIRS = 3_000_000;
const DIFF_TIMEOUT = 1000;
const LONGEST_DIFF = 256 * 1024;

/** Returns text as models see and write it, with LF endings and no byte-order mark. */
export function asModelsSeeIt(text: string): string {
  return text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
}

/** Gives an editor's text the byte-order mark of `model` and, line by line, its endings. */
export function restoreEndings(edited: string, model: string): string {
  const bom = model.startsWith(BOM) ? BOM : '';
  const linesOf = (text: string): string[] =>
    splitLines(text.startsWith(bom) ? text.slice(bom.length) : text);
  const [old, fresh] = [linesOf(model), linesOf(edited)];
  const bodies = fresh.map(withoutEnding);

  // Each line inherits the ending of the line that it matches or replaces.
  const inherited: string[] = [];
  let from = 0;
  const inherit = (until: number, last: number): void => {
    while (inherited.length < until) inherited.push(from < last ? endingOf(old[from++] ?? '') : '');
    from = last;
  };
  for (const { before, after } of findHunks(old.map(withoutEnding), bodies)) {
    inherit(after.start, before.start);
    inherit(after.end, before.end);
  }
  inherit(fresh.length, old.length);

  let previous = '';
  const first = inherited.find(Boolean) ?? endingOf(old[0] ?? '');
  const lines = fresh.map((line, index) => {
    const body = withoutEnding(line);
    if (body === line) return line;
    const ending = inherited[index] || previous || first || endingOf(line);
    // A CR and the LF of an empty line after it would read as one ending.
    previous = previous === '\r' && body === '' && ending === '\n' ? '\r\n' : ending;
    return body + previous;
  });
  return bom + lines.join('');
}

/** Merges what someone else made of `base` with a proposal made from it. Clashing lines get markers. */
export function mergeText(
  base: string,
  theirs: string,
  proposal: string,
): { text: string; conflict: boolean } {
  if (theirs === base || theirs === proposal) return { text: proposal, conflict: false };
  if (proposal === base) return { text: theirs, conflict: false };

  // The byte-order mark belongs to the file, and not to its first line.
  const [hadBom, theirBom, proposedBom] = [base, theirs, proposal].map((text) => text.startsWith(BOM));
  const bom = (theirBom === hadBom ? proposedBom : theirBom) ? BOM : '';
  const linesOf = (text: string): string[] => splitLines(text.replace(/^\uFEFF/, ''));
  const [old, left, right] = [linesOf(base), linesOf(theirs), linesOf(proposal)];
  const regions = isQuickToMerge(old, [...left, ...right])
    ? diff3Merge(left, old, right, { excludeFalseConflicts: true })
    : [{ ok: undefined, conflict: { a: left, b: right } }];

  const ending = endingOf(left[0] ?? '') || endingOf(right[0] ?? '') || '\n';
  const block = (lines: string[]): string =>
    lines.map((line) => (endingOf(line) ? line : line + ending)).join('');
  const parts = regions.map(({ ok = [], conflict }) =>
    conflict
      ? block([MARKERS.start, ...conflict.a, MARKERS.middle, ...conflict.b, MARKERS.end])
      : ok.join(''),
  );
  return { text: bom + parts.join(''), conflict: regions.some((region) => region.conflict) };
}

function isQuickToMerge(base: string[], others: string[]): boolean {
  const times = new Map<string, number>();
  for (const line of base) times.set(line, (times.get(line) ?? 0) + 1);
  return others.reduce((pairs, line) => pairs + (times.get(line) ?? 0), 0) <= MOST_EQUAL_PAIRS;
}

/** Whether a conflict marker from `mergeText` is left. Git's own markers are ordinary content. */
export function hasConflictMarkers(text: string): boolean {
  return splitLines(text.replace(/^\uFEFF/, '')).some((line) =>
    [MARKERS.start, MARKERS.end].includes(line.trim()),
  );
}

/**
 * Makes a diff for people and agents. Control characters are left in, so pass it through `visible` for a terminal.
 */
export function unifiedDiff(path: string, before: Entry | null, after: Entry | null): string {
  const [old, fresh] = [sideOf(before), sideOf(after)];
  const name = oneLine(path, 4096);
  const label = (side: FileSide | null, prefix: string): string =>
    side ? (name.startsWith('/') ? name : prefix + name) : '/dev/null';
  const lines = [`--- ${label(old, 'a/')}`, `+++ ${label(fresh, 'b/')}`];

  const body = old?.hash === fresh?.hash ? [] : changedLines(old, fresh);
  if (!body?.length || (old && fresh && old.mode !== fresh.mode) || (!old && fresh && fresh.mode & 0o7111)) {
    lines.push(`before: ${describe(old)}`, `after:  ${describe(fresh)}`);
  }
  const text = `${[...lines, ...(body ?? [])].join('\n')}\n`;
  if (text.length <= LONGEST_DIFF) return text;
  const shown = text.slice(0, text.lastIndexOf('\n', LONGEST_DIFF) + 1);
  const rest = text.slice(shown.length).split('\n').length - 1;
  return `${shown}… ${count(rest, 'more line')} not shown\nafter:  ${describe(fresh)}\n`;
}

/** Returns undefined if a side is not text, or if the sides differ too much to compare in time. */
function changedLines(old: FileSide | null, fresh: FileSide | null): string[] | undefined {
  if ([old, fresh].some((side) => side && (side.type !== 'file' || side.text === null))) return undefined;
  const [from, to] = [old?.text ?? '', fresh?.text ?? ''];
  const patch = structuredPatch('', '', from, to, '', '', { context: 3, timeout: DIFF_TIMEOUT });
  const range = (start: number, length: number): string => `${length ? start : start - 1},${length}`;
  return patch?.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
}

function describe(side: FileSide | null): string {
  if (!side) return 'nothing';
  if (side.type === 'link') return `link to ${oneLine(side.text ?? '', 4096)}`;
  const mode = `mode ${side.mode.toString(8).padStart(3, '0')}`;
  return side.type === 'folder'
    ? `folder, ${mode}`
    : `${count(side.size, 'byte')}, ${mode}, sha256 ${side.hash}`;
}
