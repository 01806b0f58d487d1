// The Changes view compares a file with its base: the same file without the session's changes. When somebody else
// edits the file, the base must get that edit too, or the edit would look like the session's. So the new base is
// the edited file, less the session's lines that are still in it, plus the lines that those replaced. What the
// other writer changed is never touched, and so there are no conflicts.
import { endingOf, findHunks, followLines, type Hunk, splitLines, withoutEnding } from '../files/hunks';
import { findWholeHunks } from '../files/whole-hunks';

/**
 * The texts here have one character for each byte, so that any encoding survives. This is UTF-8's byte-order mark.
 */
const BOM = '\xef\xbb\xbf';

const linesOf = (text: string): string[] => splitLines(text.startsWith(BOM) ? text.slice(BOM.length) : text);
const hasWords = (line = ''): boolean => /[\w\x80-\xff]/.test(line);

/** Where a hunk replaced lines one for one, each line is a change of its own. */
function lineByLine(hunk: Hunk): Hunk[] {
  const { before, after } = hunk;
  if (before.end - before.start !== after.end - after.start) return [hunk];
  return Array.from({ length: after.end - after.start }, (_, index) => ({
    before: { start: before.start + index, end: before.start + index + 1 },
    after: { start: after.start + index, end: after.start + index + 1 },
  }));
}

/** Follows the session's hunks through an edit that somebody else made to the text. */
class OtherEdit {
  /** This maps each line from before the edit to its position afterwards. */
  private readonly places: (number | undefined)[];
  private readonly untouched: Set<number | undefined>;
  /** This set and the map below use the positions after the edit. */
  readonly sessionLines = new Set<number>();
  readonly replacedLines = new Map<number, string[]>();

  constructor(
    before: string[],
    private readonly after: string[],
    sessionHunks: Hunk[],
  ) {
    const [old, now] = [before.map(withoutEnding), after.map(withoutEnding)];
    const written = sessionHunks.map((hunk) => hunk.after);
    this.places = followLines(old, now, findWholeHunks(old, now, written));
    this.untouched = new Set(this.places);
  }

  /** Whether nothing is left of the hunk but blank lines and brackets, which any new text has too. */
  hasRewritten({ after: { start, end } }: Hunk): boolean {
    const left = this.survivors(start, end);
    return left.length < end - start && !left.some((place) => hasWords(this.after[place]));
  }

  /** Records what is left of a hunk that replaced the lines `old`. */
  follow({ after: { start, end } }: Hunk, old: string[]): void {
    const left = this.survivors(start, end);
    const above = start === 0 ? -1 : this.places[start - 1];
    const place = start < end ? left[0] : above === undefined ? this.places[start] : above + 1;
    if (place === undefined) return;
    for (const line of left) this.sessionLines.add(line);

    // Old lines that somebody has typed back, or reverted, must not come back twice.
    const typed = this.typedAround(place, (left.at(-1) ?? place - 1) + 1);
    const hunks = findHunks(
      old.map(withoutEnding),
      typed.map((line) => withoutEnding(this.after[line] ?? '')),
    );
    if (hunks.every(({ before }) => before.start === before.end)) return;
    if (hunks.some(({ after }) => after.start < after.end)) return this.putBack(place, old);
    const last = (typed.at(-1) ?? place - 1) + 1;
    for (const { before, after } of hunks)
      this.putBack(typed[after.start] ?? last, old.slice(before.start, before.end));
  }

  private survivors(start: number, end: number): number[] {
    return this.places.slice(start, end).filter((place) => place !== undefined);
  }

  /** Returns the positions of the lines that the edit added in this span, or next to it. */
  private typedAround(start: number, end: number): number[] {
    while (start > 0 && !this.untouched.has(start - 1)) start--;
    while (end < this.after.length && !this.untouched.has(end)) end++;
    return Array.from({ length: end - start }, (_, index) => start + index).filter(
      (place) => !this.untouched.has(place),
    );
  }

  private putBack(place: number, lines: string[]): void {
    this.replacedLines.set(place, (this.replacedLines.get(place) ?? []).concat(lines));
  }
}

/** Returns the base of `edited`, which somebody else made from `written`, whose base was `base`. */
export function carryBase(base: string, written: string, edited: string): string {
  if (base === written || base === edited) return edited;
  const [old, before, after] = [linesOf(base), linesOf(written), linesOf(edited)];
  const hunks = findWholeHunks(old, before);
  const edit = new OtherEdit(before, after, hunks);
  const [wasEnding, ending] = [endingOf(before[0]), endingOf(after[0])];
  const converted = (line: string): string =>
    ending && wasEnding && endingOf(line) === wasEnding ? withoutEnding(line) + ending : line;
  for (const hunk of hunks) {
    if (edit.hasRewritten(hunk)) continue;
    for (const part of lineByLine(hunk))
      edit.follow(part, old.slice(part.before.start, part.before.end).map(converted));
  }

  const lines = [...after, ''].flatMap((line, place) => [
    ...(edit.replacedLines.get(place) ?? []),
    ...(line === '' || edit.sessionLines.has(place) ? [] : [line]),
  ]);
  const ended = lines.map((line, index) =>
    endingOf(line) || index === lines.length - 1 ? line : line + (ending || wasEnding || '\n'),
  );
  const marked = written.startsWith(BOM) === edited.startsWith(BOM) ? base : edited;
  return (marked.startsWith(BOM) ? BOM : '') + ended.join('');
}
