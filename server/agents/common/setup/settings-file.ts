import { readFileSync } from 'node:fs';
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  format,
  type JSONPath,
  modify,
  type Node,
  parse,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { Refusal, unlessMissing } from '../../../support/errors';

const BOM = '\ufeff';

/** Gives the text between two items without its comma, or nothing where that text holds no comment. */
function commentsIn(gap: string): string {
  const scanner = createScanner(gap, true);
  scanner.scan();
  const comma = scanner.getTokenOffset();
  const rest = gap.slice(0, comma) + gap.slice(comma + 1);
  return rest.trim() === '' ? '' : rest;
}

/** An agent's settings, as JSON that may have comments. Edits leave the rest of the text as it is. */
export class SettingsFile {
  private mark: string;
  private readonly indent: string;
  private json: string;

  constructor(
    readonly path: string,
    text: string | null,
  ) {
    this.mark = text?.startsWith(BOM) ? BOM : '';
    this.json = text?.trim() ? text.slice(this.mark.length) : '{}\n';
    this.indent = /^[ \t]+(?=")/m.exec(this.json)?.[0] ?? '  ';
  }

  get text(): string {
    return this.mark + this.json;
  }

  /** Whether it holds no settings, or does not exist. */
  get isEmpty(): boolean {
    return /^\s*\{\s*\}\s*$/.test(this.json);
  }

  /** For a file that is Airlock's alone, and need not be JSON. Null leaves it empty. */
  replace(text: string | null): void {
    [this.mark, this.json] = ['', text ?? '{}\n'];
  }

  get value(): Record<string, unknown> {
    const errors: ParseError[] = [];
    const value: unknown = parse(this.json, errors, { allowTrailingComma: true });
    const [error] = errors;
    if (error) {
      const line = this.json.slice(0, error.offset).split('\n').length;
      throw new Refusal(`${this.path}:${line} is not valid JSON (${printParseErrorCode(error.error)})`);
    }
    if (typeof value !== 'object' || value === null || Array.isArray(value))
      throw new Refusal(`${this.path} must hold a JSON object`);
    return value as Record<string, unknown>;
  }

  /** Whether it is plain JSON, with no comment or trailing comma. */
  get isStrict(): boolean {
    const errors: ParseError[] = [];
    parse(this.json, errors, { disallowComments: true });
    return errors.length === 0;
  }

  /** Removes what is at `path` where `value` is undefined. An index of -1 appends to a list. */
  set(path: JSONPath, value: unknown): void {
    this.json = value === undefined ? this.without(path) : this.with(path, value);
  }

  /**
   * Formats only the new text. The library would format the user's neighbouring lines too, which removal could
   * not undo.
   */
  private with(path: JSONPath, value: unknown): string {
    const [edit] = modify(this.json, path, value, {});
    if (!edit) return this.json;
    const text = applyEdits(this.json, [edit]);
    const range = { offset: edit.offset, length: edit.content.length };
    const { indent } = this;
    const end = range.offset + range.length;
    const isAlone = !edit.content.startsWith(',') && /[}\]]/.test(text.charAt(end));
    const layout = format(
      text,
      { offset: range.offset - 1, length: range.length + 2 },
      { insertSpaces: indent.startsWith(' '), tabSize: indent.length },
    );
    return applyEdits(
      text,
      layout.filter(({ offset }) => offset >= range.offset && (offset < end || (isAlone && offset === end))),
    );
  }

  private without(path: JSONPath): string {
    const { json } = this;
    const tree = parseTree(json);
    const value = tree && findNodeAtLocation(tree, path);
    const node = value?.parent?.type === 'property' ? value.parent : value;
    const siblings = node?.parent?.children;
    if (!node?.parent || !siblings) return json;
    const endOf = ({ offset, length }: Node): number => offset + length;
    const [previous, next] = [-1, 1].map((step) => siblings[siblings.indexOf(node) + step]);
    if (previous) {
      const rest = json.slice(endOf(node));
      const kept = commentsIn(json.slice(endOf(previous), node.offset));
      // What follows must not land on the line of a comment.
      return json.slice(0, endOf(previous)) + (/^[\r\n]/.test(rest) ? kept.trimEnd() : kept) + rest;
    }
    if (next) {
      const kept = commentsIn(json.slice(endOf(node), next.offset));
      return json.slice(0, node.offset) + kept.trimStart() + json.slice(next.offset);
    }
    const rest = json
      .slice(endOf(node))
      .replace(/^\s*,/, '')
      .replace(/^\s*(?=[}\]])/, '');
    const start = json.slice(0, node.offset);
    return (start.trimEnd().length === node.parent.offset + 1 ? start.trimEnd() : start) + rest;
  }
}

export function settingsAt(path: string): SettingsFile {
  return new SettingsFile(path, unlessMissing(() => readFileSync(path, 'utf8')) ?? null);
}
