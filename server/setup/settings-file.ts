import { applyEdits, type JSONPath, modify, parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { Refusal } from '../support/errors';

const BOM = '\ufeff';

/** An agent's settings, as JSON that may have comments. Edits leave the rest of the text as it is. */
export class SettingsFile {
  private readonly mark: string;
  private json: string;

  constructor(
    private readonly path: string,
    text: string | null,
  ) {
    this.mark = text?.startsWith(BOM) ? BOM : '';
    this.json = text?.trim() ? text.slice(this.mark.length) : '{}\n';
  }

  get text(): string {
    return this.mark + this.json;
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
    const indent = /^[ \t]+(?=")/m.exec(this.json)?.[0] ?? '  ';
    const formattingOptions = { insertSpaces: indent.startsWith(' '), tabSize: indent.length };
    this.json = applyEdits(this.json, modify(this.json, path, value, { formattingOptions }));
  }
}
