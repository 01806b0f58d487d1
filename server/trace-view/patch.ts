// Reads a recorded unified diff. It may have been cut short or redacted, so nothing here relies on a hunk's counts.

export interface PatchLine {
  kind: 'added' | 'removed' | 'context' | 'remark';
  text: string;
  /** Its numbers in the file before and after. */
  before?: number;
  after?: number;
}

const HUNK_START = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

/** Gives the hunks. What is said before the first, as of a binary file or a mode, comes first as a hunk of remarks. */
export function readPatch(patch: string): PatchLine[][] {
  const hunks: PatchLine[][] = [[]];
  let [before, after] = [0, 0];
  for (const line of patch.replace(/\r?\n$/, '').split(/\r?\n/)) {
    const start = HUNK_START.exec(line);
    const add = (one: PatchLine): unknown => hunks.at(-1)?.push(one);
    const text = line.slice(1);
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
      hunks.push([]);
    } else if (hunks.length === 1) {
      // These lines only name the file.
      if (!/^(--- |\+\+\+ |Index: |=+$|$)/.test(line)) add({ kind: 'remark', text: line });
    } else if (line.startsWith('+')) add({ kind: 'added', text, after: after++ });
    else if (line.startsWith('-')) add({ kind: 'removed', text, before: before++ });
    else if (line.startsWith(' ')) add({ kind: 'context', text, before: before++, after: after++ });
    else add({ kind: 'remark', text: line.replace(/^\\ /, '') });
  }
  return hunks.filter((hunk) => hunk.length > 0);
}

export function countLines(patch: string): { added: number; removed: number } {
  const lines = readPatch(patch).flat();
  const amount = (kind: PatchLine['kind']): number => lines.filter((line) => line.kind === kind).length;
  return { added: amount('added'), removed: amount('removed') };
}

/** The part of a line from `from` up to `to`. */
export type Stretch = [from: number, to: number];

/** What differs between a line and the one that replaced it, in whole words. Null where they share next to nothing. */
function changedStretches(before: string, after: string): [Stretch, Stretch] | null {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (tail < shortest - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const isInWord = (text: string, at: number): boolean =>
    at > 0 && /^[\w\u0080-\uffff]{2}$/.test(text.slice(at - 1, at + 1));
  while (isInWord(before, head) || isInWord(after, head)) head--;
  while (isInWord(before, before.length - tail) || isInWord(after, after.length - tail)) tail--;
  if ((before.slice(0, head) + before.slice(before.length - tail)).trim().length < 3) return null;
  return [
    [head, before.length - tail],
    [head, after.length - tail],
  ];
}

/** Pairs each run of removed lines with the run of as many added lines after it. */
export function changesWithinLines(hunk: PatchLine[]): Map<PatchLine, Stretch> {
  const found = new Map<PatchLine, Stretch>();
  const signs = hunk.map(({ kind }) => (kind === 'removed' ? 'r' : kind === 'added' ? 'a' : ' '));
  for (const { index, 1: removed = '', 2: added = '' } of signs.join('').matchAll(/(r+)(a*)/g)) {
    for (let pair = 0; removed.length === added.length && pair < added.length; pair++) {
      const [old, fresh] = [hunk[index + pair], hunk[index + removed.length + pair]];
      const stretches = old && fresh && changedStretches(old.text, fresh.text);
      if (stretches) found.set(old, stretches[0]).set(fresh, stretches[1]);
    }
  }
  return found;
}
