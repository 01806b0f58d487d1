import { Refusal } from '../../../support/errors';
import { splitLines, withoutEnding } from '../../../workspace/files/hunks';
import type { Hunk } from './parse';

/** One patch may cost this many comparisons of short lines, since the daemon does nothing else meanwhile. */
const MAX_COMPARISONS = 20_000_000;
const SHORT_LINE = 32;

/** Lines are compared in each of these ways in turn, from strict to loose, as the agents' own tools do. */
const SPELLINGS: ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) =>
    line
      .replace(/[\u2010-\u2015\u2212]/g, '-')
      .replace(/[\u2018-\u201b]/g, "'")
      .replace(/[\u201c-\u201f]/g, '"')
      .replace(/\p{Zs}/gu, ' ')
      .trim(),
];

/** Applies the hunks of one patch, within one budget. */
export class Patcher {
  private comparisons = 0;

  /** The text keeps its byte-order mark and line endings. As in the agents' tools, the result ends in a line ending. */
  apply(path: string, text: string, hunks: Hunk[]): string {
    const mark = text.startsWith('\ufeff') ? '\ufeff' : '';
    const whole = splitLines(text.slice(mark.length));
    const old = whole.map(withoutEnding);
    // A new line ends as the one that it follows or replaces.
    const endingAt = (at: number): string => whole[at]?.slice(old[at]?.length) ?? '';
    const ended = (line: string, at: number): string => line + (endingAt(at) || endingAt(0) || '\n');
    const spelled: string[][] = [];
    const find = (wanted: string[], from: number, atEnd: boolean): number => {
      for (const [index, spell] of SPELLINGS.entries()) {
        const at = this.search((spelled[index] ??= old.map(spell)), wanted.map(spell), from, atEnd);
        if (at >= 0) return at;
      }
      return -1;
    };
    const missing = (wanted: string[]): Refusal =>
      new Refusal(
        `the patch does not fit ${path}, which lacks these lines:\n${wanted.slice(0, 10).join('\n')}`,
      );

    const result: string[] = [];
    const appended: string[] = [];
    let [copied, from] = [0, 0];
    for (const { anchors, lines: all, atEnd } of hunks) {
      for (const anchor of anchors) {
        from = find([anchor], from, false) + 1;
        if (from === 0) throw missing([anchor]);
      }
      const existing = (some: Hunk['lines']): string[] =>
        some.filter(({ kind }) => kind !== '+').map((line) => line.text);
      if (existing(all).length === 0) {
        for (const line of all) appended.push(ended(line.text, old.length - 1));
        continue;
      }
      let lines = all;
      let at = find(existing(lines), from, atEnd);
      // A blank line before the next heading is not always meant as context.
      if (at < 0 && all.at(-1)?.kind === ' ' && all.at(-1)?.text === '') {
        lines = all.slice(0, -1);
        at = find(existing(lines), from, atEnd || existing(lines).length === 0);
      }
      if (at < 0) throw missing(existing(all));
      for (; copied < at; copied++) result.push(ended(old[copied] ?? '', copied));
      for (const { kind, text: added } of lines) {
        if (kind === '+') result.push(ended(added, Math.max(at, copied - 1)));
        if (kind === ' ') result.push(ended(old[copied] ?? '', copied));
        if (kind !== '+') copied++;
      }
      from = copied;
    }
    for (; copied < old.length; copied++) result.push(ended(old[copied] ?? '', copied));
    const patched = result.concat(appended).join('');
    return patched.startsWith(mark) ? patched : mark + patched;
  }

  spend(comparisons: number): void {
    this.comparisons += comparisons;
    if (this.comparisons > MAX_COMPARISONS)
      throw new Refusal(
        'the patch is too costly to match: name each file once, and give its hunks distinct context',
      );
  }

  private search(lines: string[], wanted: string[], from: number, atEnd: boolean): number {
    const last = lines.length - wanted.length;
    for (let at = atEnd ? Math.max(from, last) : from; at <= last; at++) {
      const fits = wanted.every((line, index) => {
        const found = lines[at + index];
        this.spend(line.length === found?.length ? 1 + line.length / SHORT_LINE : 1);
        return line === found;
      });
      if (fits) return at;
    }
    return -1;
  }
}
