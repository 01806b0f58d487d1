import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter } from 'yaml';
import type { Document, Node, Pair } from 'yaml';
import type { Finding, Position } from '../../protocol/decision';

/** The keys and indexes that lead to a value. */
export type KeyPath = readonly PropertyKey[];
export type Range = Finding['range'];

/** Edits to a finding's own file that put it right. */
export interface Fix {
  title: string;
  edits: { range: Range; newText: string }[];
  /** This is set where it may let agents do more, so that only a person should choose it. */
  widens?: true;
}
export type FixableFinding = Finding & { fix?: Fix };
/** A note says how far a check got. It finds no fault, and so fails nothing. */
export type Note = Omit<FixableFinding, 'severity'> & { severity: 'note' };

export const START: Range = { start: { line: 0, character: 0 }, end: { line: 0, character: 0 } };

/** A YAML text with the position of each value. `readYamlFile` makes one, and fills in its value and findings. */
export class YamlFile {
  readonly findings: FixableFinding[] = [];
  /** This stays undefined where the text cannot be read. */
  value: unknown;
  /** The nodes that an alias repeats elsewhere. */
  readonly repeated = new Set<Node>();
  private readonly lines = new LineCounter();

  /** `text` has no byte order mark, and all offsets count in it. */
  constructor(
    readonly file: string,
    readonly text: string,
    readonly document: Document | undefined,
  ) {
    // The parser's own count skips the lines inside text that it cannot place.
    this.lines.addNewLine(0);
    if (document) for (const { index } of text.matchAll(/\n/g)) this.lines.addNewLine(index + 1);
  }

  /** Returns where a value or its key is written. For a missing value, it returns where the nearest parent is. */
  rangeOf(path: KeyPath, part: 'key' | 'value' = 'value'): Range {
    const { node, key } = this.locate(path);
    const isEmpty = !isNode(node) || node.range?.[0] === node.range?.[1];
    const shown = (part === 'key' || isEmpty) && key ? key : node;
    if (!isNode(shown) || !shown.range) return START;
    // A block of text takes in the line end after it, which a fix must leave.
    const [start, end] = shown.range;
    return this.span([start, isScalar(shown) ? start + this.text.slice(start, end).trimEnd().length : end]);
  }

  /** Returns whether an alias repeats some of the text between these offsets. */
  isRepeated(start: number, end: number): boolean {
    return [...this.repeated].some(({ range }) => range && range[0] < end && start < range[1]);
  }

  /** Returns the node of a value or, for a missing value, that of its nearest parent. */
  nodeAt(path: KeyPath): unknown {
    return this.locate(path).node;
  }

  span([start = 0, end = 0]: readonly number[]): Range {
    const position = (offset: number): Position => {
      const { line, col } = this.lines.linePos(Math.min(offset, this.text.length));
      return { line: Math.max(line - 1, 0), character: Math.max(col - 1, 0) };
    };
    return { start: position(start), end: position(end) };
  }

  offsetAt({ line, character }: Position): number {
    const start = this.lines.lineStarts[line] ?? this.text.length;
    return Math.min(start + character, this.lineEnd(start));
  }

  lineStart(offset: number): number {
    return offset <= 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  lineEnd(offset: number): number {
    const end = this.text.indexOf('\n', offset);
    return end < 0 ? this.text.length : end;
  }

  nextLineStart(offset: number): number {
    return Math.min(this.lineEnd(offset) + 1, this.text.length);
  }

  private locate(path: KeyPath): { node: unknown; key: unknown } {
    let node: unknown = this.document?.contents;
    let key: unknown;
    for (const step of path) {
      const parent = this.resolved(node);
      const pair = this.pairOf(parent, step);
      const child = isSeq(parent) ? parent.items[Number(step)] : pair?.value;
      // A single value stands for a list of one.
      if (!isSeq(parent) && step === 0) continue;
      if (!pair && !child) break;
      [node, key] = [child, pair?.key];
    }
    return { node, key };
  }

  private resolved(node: unknown): unknown {
    return isAlias(node) && this.document ? node.resolve(this.document) : node;
  }

  pairOf(node: unknown, key: PropertyKey): Pair | undefined {
    if (!isMap(node)) return undefined;
    const named = (name: PropertyKey): Pair | undefined =>
      node.items.find((pair) => isScalar(pair.key) && pair.key.source === name);
    const merged = named('<<')?.value;
    return named(key) ?? (merged ? this.pairOf(this.resolved(merged), key) : undefined);
  }
}
