// Follows who wrote each line of one file, from one version to the next.
import { LRUCache } from 'lru-cache';
import { sha256 } from '../../support/ids';
import type { Landed } from '../history/landings';
import { findOrigins, isTelling } from './line-origins';

/** The landing that wrote a line, and the path that the file had then. Null stands for anybody but an agent. */
export type Author = { landed: Landed; path: string } | null;

/** This bounds both the lines of earlier versions and the removed lines that are remembered. */
const REMEMBERED_LINES = 100_000;

const withoutSpaces = (line: string): string => line.replace(/\s+/g, '');
const versionOf = (lines: string[]): string => sha256(lines.join('\n'));

export class AuthoredText {
  private lines: string[] = [];
  private authors: Author[] = [];
  /** An undo or a checkout brings back an earlier version, and with it that version's authors. */
  private readonly versions = new LRUCache<string, Author[]>({
    maxSize: REMEMBERED_LINES,
    sizeCalculation: (authors) => authors.length + 1,
  });
  private readonly removed = new Map<string, Author>();

  /** Says who wrote each of these lines, where only people and their tools have edited the file since. */
  authorsOf(lines: string[]): Author[] {
    return this.afterOthers(lines, isTelling);
  }

  /** The file was found to hold these lines. */
  found(lines: string[]): void {
    this.moveOn(lines, this.authorsOf(lines));
  }

  /** An undo, a redo or the like has made these lines, all of which were in the file at some time. */
  restored(lines: string[]): void {
    this.moveOn(
      lines,
      this.afterOthers(lines, () => true),
    );
  }

  /** An agent has made these lines. Those that it only moved keep their author. */
  written(lines: string[], author: Author, isCheckout: () => boolean): void {
    const earlier = this.versions.get(versionOf(lines));
    if (earlier && isCheckout()) return this.moveOn(lines, earlier);
    const origins = findOrigins(this.lines, lines);
    this.moveOn(
      lines,
      origins.map((from) => (from === undefined ? author : (this.authors[from] ?? null))),
    );
  }

  /** A formatter does not become the author of a line by changing its spaces. */
  private afterOthers(lines: string[], mayBeBack: (line: string) => boolean): Author[] {
    const earlier = this.versions.get(versionOf(lines));
    if (earlier?.length === lines.length) return earlier;
    const bare = lines.map(withoutSpaces);
    return findOrigins(this.lines.map(withoutSpaces), bare).map((from, place) => {
      if (from !== undefined) return this.authors[from] ?? null;
      const line = bare[place] ?? '';
      return (mayBeBack(line) && this.removed.get(line)) || null;
    });
  }

  private moveOn(lines: string[], authors: Author[]): void {
    if (authors === this.authors) return;
    if (this.removed.size > REMEMBERED_LINES) this.removed.clear();
    const staying = new Set(lines);
    for (const [place, line] of this.lines.entries())
      if (!staying.has(line)) this.removed.set(withoutSpaces(line), this.authors[place] ?? null);
    [this.lines, this.authors] = [lines, authors];
    this.versions.set(versionOf(lines), authors);
  }
}
