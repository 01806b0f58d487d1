import { isAlias, isCollection, isMap, isNode, isScalar, isSeq, LineCounter, visit } from 'yaml';
import type { Document, Node, Pair, YAMLMap } from 'yaml';
import type { Finding, Position } from '../../protocol/decision';
import { MAX_DEPTH, readYaml } from './read-yaml';

const MAX_ALIAS_USES = 1000;

/** The keys and indexes that lead to a value. */
export type KeyPath = readonly PropertyKey[];
export type Range = Finding['range'];

/** Edits to a finding's own file that put it right. */
export interface Fix {
  title: string;
  edits: { range: Range; newText: string }[];
  /** Set where it may let agents do more, so that only a person should choose it. */
  widens?: true;
}
export type FixableFinding = Finding & { fix?: Fix };
/** Says how far a check got. It finds no fault, and so fails nothing. */
export type Note = Omit<FixableFinding, 'severity'> & { severity: 'note' };

export const START: Range = { start: { line: 0, character: 0 }, end: { line: 0, character: 0 } };

const QUOTE_ADVICE = 'put quotes around a value that starts with `*` or `!`';
const ADVICE: Record<string, [code: string, message: string]> = {
  TAB_AS_INDENT: ['tab-indent', 'YAML cannot be indented with tabs; use spaces'],
  TAG_RESOLVE_FAILED: ['needs-quotes', QUOTE_ADVICE],
  MULTIPLE_DOCS: ['syntax', 'a policy file holds one YAML document; remove this `---`'],
  BAD_DQ_ESCAPE: ['syntax', 'inside double quotes `\\` starts an escape; use single quotes'],
};

/** A YAML text with the position of each value, and whatever is wrong with it. */
export class YamlFile {
  readonly findings: FixableFinding[] = [];
  /** Undefined where the text cannot be read. */
  readonly value: unknown;
  readonly document: Document | undefined;
  /** Without a byte order mark. Offsets count in this. */
  readonly text: string;
  private readonly lines = new LineCounter();
  private readonly repeated = new Set<Node>();

  constructor(
    readonly file: string,
    text: string,
  ) {
    this.text = text.replace(/^\uFEFF/, '');
    const document = readYaml(this.text);
    if ('code' in document) {
      this.findings.push({ file, range: START, severity: 'error', ...document });
      return;
    }
    this.document = document;
    // The parser's own count skips the lines inside text that it cannot place.
    this.lines.addNewLine(0);
    for (const { index } of this.text.matchAll(/\n/g)) this.lines.addNewLine(index + 1);
    this.checkSyntax(this.document, text);
    if (this.findings.length > 0) return;
    try {
      this.value = this.document.toJS({ maxAliasCount: MAX_ALIAS_USES });
    } catch (error) {
      if (error instanceof ReferenceError) this.fail([0, 0], 'too-many-aliases', 'aliases repeat too much');
      else this.fail([0, 0], 'syntax', error instanceof Error ? error.message : String(error));
    }
  }

  /** Where a value, or its key, stands. For one that is missing, where its nearest parent does. */
  rangeOf(path: KeyPath, part: 'key' | 'value' = 'value'): Range {
    const { node, key } = this.locate(path);
    const isEmpty = !isNode(node) || node.range?.[0] === node.range?.[1];
    const shown = (part === 'key' || isEmpty) && key ? key : node;
    if (!isNode(shown) || !shown.range) return START;
    // A block of text takes in the line end after it, which a fix must leave.
    const [start, end] = shown.range;
    return this.span([start, isScalar(shown) ? start + this.text.slice(start, end).trimEnd().length : end]);
  }

  /** Whether an alias repeats some of the text between these offsets. */
  isRepeated(start: number, end: number): boolean {
    return [...this.repeated].some(({ range }) => range && range[0] < end && start < range[1]);
  }

  /** The node of a value. For one that is missing, that of its nearest parent. */
  nodeAt(path: KeyPath): unknown {
    return this.locate(path).node;
  }

  report(severity: Finding['severity'], code: string, message: string, range: Range, fix?: Fix): void {
    this.findings.push({ file: this.file, range, severity, code, message, ...(fix && { fix }) });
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

  private pairOf(node: unknown, key: PropertyKey): Pair | undefined {
    if (!isMap(node)) return undefined;
    const named = (name: PropertyKey): Pair | undefined =>
      node.items.find((pair) => isScalar(pair.key) && pair.key.source === name);
    const merged = named('<<')?.value;
    return named(key) ?? (merged ? this.pairOf(this.resolved(merged), key) : undefined);
  }

  private checkSyntax(document: Document, text: string): void {
    const anchors = new Map<string, Node>();
    const version = this.pairOf(document.contents, 'version')?.value;
    let aliases = 0;
    visit(document, {
      Node: (_, node, ancestors) => {
        const range = node.range ?? [0, 0];
        const anchored = isAlias(node) && anchors.get(node.source);
        if (isCollection(node) && ancestors.length > MAX_DEPTH) {
          this.fail(range, 'too-deep', 'values are nested too deeply');
        } else if (!isAlias(node)) {
          if (isMap(node)) this.checkKeys(node);
          if (node.anchor) anchors.set(node.anchor, node);
          // A folder named `1.10` is not `1.1`.
          const isNumber = isScalar(node) && typeof node.value === 'number' && node !== version;
          if (isNumber && String(node.value) !== node.source) node.value = node.source;
        } else if (!anchored) {
          this.fail(range, 'needs-quotes', `no anchor has this name; ${QUOTE_ADVICE}`);
        } else if (++aliases > MAX_ALIAS_USES || ancestors.includes(anchored)) {
          this.fail(range, 'too-many-aliases', 'aliases repeat too much');
        } else {
          this.repeated.add(anchored);
        }
        return this.findings.length > 0 ? visit.BREAK : undefined;
      },
    });
    // Later errors mostly follow from the first, and a tab explains those around it.
    const problems = [...document.errors, ...document.warnings];
    const first = problems.find(({ code }) => code === 'TAB_AS_INDENT') ?? problems[0];
    if (first && this.findings.length === 0) {
      const hint = text.includes('\u00a0')
        ? '; the file holds a no-break space, which YAML does not take for a space'
        : '';
      this.fail(
        first.pos,
        ...(ADVICE[first.code] ?? ['syntax', `this is not valid YAML: ${first.message}${hint}`]),
      );
    }
  }

  private checkKeys({ items }: YAMLMap): void {
    const seen = new Set<string | undefined>();
    for (const { key } of items) {
      if (!isScalar(key)) continue;
      if (seen.has(key.source)) return this.fail(key.range ?? [], 'duplicate-key', 'this key is given twice');
      seen.add(key.source);
    }
  }

  private fail(offsets: readonly number[], code: string, message: string): void {
    const [start = 0] = offsets;
    const fix =
      code === 'needs-quotes' ? this.quote(start) : code === 'tab-indent' ? this.untab() : undefined;
    this.report('error', code, message, this.span(offsets), fix);
  }

  /** The parser ends such a value at its first brace or comma, so the text says where it really ends. */
  private quote(start: number): Fix | undefined {
    const value = /^(?:\{[^{}\s]*\}|\[[^[\]\s]*\]|[^\s,\]}]| (?=[^\s#,\]}]))+/.exec(
      this.text.slice(start, Math.min(this.lineEnd(start), start + 1024)),
    )?.[0];
    if (!value) return undefined;
    const range = this.span([start, start + value.length]);
    return { title: 'Put it in quotes', edits: [{ range, newText: `'${value.replaceAll("'", "''")}'` }] };
  }

  private untab(): Fix {
    const edits = [...this.text.matchAll(/^ *\t[ \t]*/gm)].map(({ 0: indent, index }) => ({
      range: this.span([index, index + indent.length]),
      newText: indent.replaceAll('\t', '  '),
    }));
    return { title: 'Indent with spaces', edits };
  }
}
