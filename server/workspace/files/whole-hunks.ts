// Code repeats its lines, so a diff can often place one change in several ways: a new function may be shown as ending
// with its own closing lines, or as starting with those of the function above. Either is a true diff. But where two
// diffs are laid over each other, as to take out one writer's lines, a mixed choice tears blocks apart. So this slides
// each run of changed lines, as git does, joins runs that meet, and keeps them clear of given spans where it can.
import { findHunks, type Hunk, type Span } from './hunks';

/** One of the two texts, with a flag for each line that the other lacks. */
interface Side {
  lines: string[];
  changed: boolean[];
}

function sideOf(lines: string[], spans: Span[]): Side {
  const changed = lines.map(() => false);
  for (const { start, end } of spans) changed.fill(true, start, end);
  return { lines, changed };
}

/** For each number of unchanged lines, gives the changed ones that follow that many. The span may be empty. */
function gapsOf({ changed }: Side): Span[] {
  const gaps: Span[] = [];
  let start = 0;
  for (let end = 0; end <= changed.length; end++) {
    if (changed[end]) continue;
    gaps.push({ start, end });
    start = end + 1;
  }
  return gaps;
}

/** Moves each run to the lowest of its cheapest places. `costOf` gets a place, and how many unchanged lines precede it. */
function slide({ lines, changed }: Side, costOf: (run: Span, unchanged: number) => number): void {
  let [start, end, unchanged] = [0, 0, 0];
  function stepUp(): boolean {
    if (start === 0 || lines[start - 1] !== lines[end - 1]) return false;
    [changed[--start], changed[--end]] = [true, false];
    unchanged--;
    while (changed[start - 1]) start--;
    return true;
  }
  function stepDown(): boolean {
    if (end === lines.length || lines[start] !== lines[end]) return false;
    [changed[start++], changed[end++]] = [false, true];
    unchanged++;
    while (changed[end]) end++;
    return true;
  }

  while (end < lines.length) {
    for (start = end; start < lines.length && !changed[start]; start++) unchanged++;
    for (end = start; changed[end];) end++;
    if (start === end) return;
    let best = { cost: Infinity, end };
    for (let size = 0; size !== end - start;) {
      size = end - start;
      while (stepUp());
      best = { cost: Infinity, end };
      do {
        // Among places that cost the same, one that ends with a blank line is most likely a whole block.
        const cost = costOf({ start, end }, unchanged) + (lines[end - 1]?.trim() === '' ? 0 : 0.5);
        if (cost <= best.cost) best = { cost, end };
      } while (stepDown());
    }
    while (end > best.end) stepUp();
  }
}

/** Finds hunks as `findHunks` does. Where there is a choice, none starts or ends inside one of these spans of `before`. */
export function findWholeHunks(before: string[], after: string[], unsplit: Span[] = []): Hunk[] {
  const found = findHunks(before, after);
  if (found.length === 0) return found;
  const old = sideOf(
    before,
    found.map((hunk) => hunk.before),
  );
  const fresh = sideOf(
    after,
    found.map((hunk) => hunk.after),
  );
  const { changed: isInside } = sideOf(
    before,
    unsplit.map(({ start, end }) => ({ start: start + 1, end })),
  );
  // Lines that replace others stay beside them, unless that splits a span.
  const cost = ({ start, end }: Span, opposite: Span | undefined): number =>
    2 * (Number(isInside[start] ?? false) + Number(isInside[end] ?? false)) +
    Number(opposite?.start === opposite?.end);

  const added = gapsOf(fresh);
  slide(old, (run, unchanged) => cost(run, added[unchanged]));
  const removed = gapsOf(old);
  slide(fresh, (run, unchanged) => cost(removed[unchanged] ?? run, removed[unchanged]));
  return gapsOf(fresh)
    .map((gap, unchanged) => ({ before: removed[unchanged] ?? gap, after: gap }))
    .filter((hunk) => hunk.before.start < hunk.before.end || hunk.after.start < hunk.after.end);
}
