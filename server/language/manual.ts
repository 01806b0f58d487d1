// Finds a lint's row in the manual. The build puts the manual's pages beside the program, so a link opens without
// a network, and leads to the text of the very version that reported the finding.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { lintWithCode } from '../policy/lints/table';
import { unlessMissing } from '../support/errors';

const PAGE = 'findings.md';

export interface ManualPlace {
  path: string;
  /** Lines count from 1. */
  line: number;
  /** Editors open a `file:` address that ends in `#L12` at that line. */
  uri: string;
  /** What the row says that the code means. */
  meaning: string;
}

export class Manual {
  private readonly path: string;
  private readonly lines: string[];

  constructor(folder = __dirname) {
    this.path = join(folder, PAGE);
    this.lines = (unlessMissing(() => readFileSync(this.path, 'utf8')) ?? '').split(/\r?\n/);
  }

  /** Returns nothing where the page is missing from the installation, since a dead link helps nobody. */
  placeOf(code: string): ManualPlace | undefined {
    const { path, lines } = this;
    const heading = lines.indexOf(`## ${lintWithCode(code)?.manual}`);
    const row = lines.findIndex((line, index) => index > heading && line.startsWith(`| \`${code}\``));
    if (heading < 0 || row < 0) return undefined;
    const meaning = (lines[row]?.split('|')[3] ?? '').trim().replace(/\[(.*?)\]\(.*?\)/g, '$1');
    return { path, line: row + 1, uri: `${pathToFileURL(path).href}#L${row + 1}`, meaning };
  }
}
