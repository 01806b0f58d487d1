import { Refusal } from '../../support/errors';
import { restoreEndings } from '../../workspace/text-edits';
import type { Hunk } from './parse';

/** Comparisons of lines that one patch may cost, since the daemon does nothing else meanwhile. */
const MAX_COMPARISONS = 20_000_000;

/** From strict to loose, as the agents' own tools match. */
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

  /** Keeps the text's byte-order mark and line endings. As in the agents' tools, the result ends in one. */
  apply(path: string, text: string, hunks: Hunk[]): string {
    if (hunks.length === 0) return text;
    const old = text.replace(/^\ufeff/, '').split(/\r?\n/);
    if (old.at(-1) === '') old.pop();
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
        for (const line of all) appended.push(line.text);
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
      while (copied < at) result.push(old[copied++] ?? '');
      for (const { kind, text: added } of lines) {
        if (kind !== '-') result.push(kind === '+' ? added : (old[copied] ?? ''));
        if (kind !== '+') copied++;
      }
      from = copied;
    }
    return restoreEndings(
      result
        .concat(old.slice(copied), appended)
        .map((line) => `${line}\n`)
        .join(''),
      text,
    );
  }

  private search(lines: string[], wanted: string[], from: number, atEnd: boolean): number {
    const last = lines.length - wanted.length;
    for (let at = atEnd ? Math.max(from, last) : from; at <= last; at++) {
      const differs = wanted.findIndex((line, index) => line !== lines[at + index]);
      if (differs < 0) return at;
      this.comparisons += differs + 1;
      if (this.comparisons > MAX_COMPARISONS)
        throw new Refusal('the patch is too costly to match: give its hunks more distinct context');
    }
    return -1;
  }
}
