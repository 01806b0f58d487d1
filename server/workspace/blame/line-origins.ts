// A diff shows a line that was cut and pasted as one that went and another that came. This finds out that they are one.
import { followLines } from '../files/hunks';
import { findWholeHunks } from '../files/whole-hunks';

/** Fewer letters and digits than this, such as in `return null;`, are often written again by chance. */
const TELLING = 20;

const lettersIn = (line = ''): number => line.match(/[\p{L}\p{N}]/gu)?.length ?? 0;

export const isTelling = (line: string): boolean => lettersIn(line) >= TELLING;

function countEach(lines: string[]): Map<string, number> {
  const times = new Map<string, number>();
  for (const line of lines) times.set(line, (times.get(line) ?? 0) + 1);
  return times;
}

/** Gives each line of `now` its position in `old`, or undefined where it is new. */
export function findOrigins(old: string[], now: string[]): (number | undefined)[] {
  const origins = now.map((): number | undefined => undefined);
  const places = followLines(old, now, findWholeHunks(old, now));
  const gone = new Map<string, number[]>();
  // This goes backwards, so that `pop` gives the first of several equal lines.
  for (let from = old.length - 1; from >= 0; from--) {
    const [place, line = ''] = [places[from], old[from]];
    if (place !== undefined) origins[place] = from;
    else if (gone.has(line)) gone.get(line)?.push(from);
    else gone.set(line, [from]);
  }
  if (gone.size === 0) return origins;

  const [before, after] = [countEach(old), countEach(now)];
  const isFree = (from: number, to: number): boolean =>
    to in now && old[from] === now[to] && places[from] === undefined && origins[to] === undefined;
  for (let to = 0; to < now.length; to++) {
    const line = now[to] ?? '';
    const candidates = origins[to] === undefined && lettersIn(line) > 0 ? gone.get(line) : undefined;
    while (candidates?.length && !isFree(candidates.at(-1) ?? 0, to)) candidates.pop();
    const from = candidates?.at(-1);
    if (from === undefined) continue;
    let [start, end] = [0, 1];
    while (isFree(from + start - 1, to + start - 1)) start--;
    while (isFree(from + end, to + end)) end++;
    const block = now.slice(to + start, to + end);
    const isUnique = (one: string): boolean =>
      before.get(one) === 1 && after.get(one) === 1 && lettersIn(one) > 0;
    if (!isTelling(block.join('')) && !block.some(isUnique)) continue;
    for (let step = start; step < end; step++)
      [origins[to + step], places[from + step]] = [from + step, to + step];
  }
  return origins;
}
