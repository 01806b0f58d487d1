// Compares path patterns with the files of a workspace. A pattern that matches nothing is no mistake, since its file
// may come later. It is one where something that exists was evidently meant.
import { basename, posix } from 'node:path';
import { BY_PRODUCT_FOLDERS } from '../../../protocol/dependency-folders';
import { escapePath } from '../../matching/path-pattern';
import { getOrCreate, matchesWildcard, parseWildcard } from '../../matching/wildcard';
import type { Site } from '../../site';
import { isSlipFor } from '../spelling';

/** The search looks at this many names at most, for a whole layer. */
const MAX_NAMES_COMPARED = 500_000;

const pathIn = (folder: string, name: string): string => (folder === '' ? name : `${folder}/${name}`);
const sorted = (text: string): string => text.split('').sort().join('');
const isLiteral = (name: string): boolean => !/[*?{\\]/.test(name);

/** What a workspace holds. Paths start at the root, and have `/` between their names. */
export class WorkspaceFiles {
  private byName?: Map<string, string[]>;
  private readonly plainNames = new Map<string | null, string[]>();

  /** `folders` gives, for each folder that was listed, its names and whether each may be a folder. The root is ''. */
  constructor(readonly folders: Map<string, Map<string, boolean>>) {}

  /** Returns the paths that have this name, in any letter case. */
  named(name: string): string[] {
    if (!this.byName) {
      this.byName = new Map();
      for (const [folder, names] of this.folders)
        for (const one of names.keys())
          getOrCreate(this.byName, one.toLowerCase(), () => []).push(pathIn(folder, one));
    }
    return this.byName.get(name.toLowerCase()) ?? [];
  }

  /** Returns the names in a folder, or with null in any, that a slip could have been meant for. */
  namesWithoutDigits(folder: string | null): string[] {
    return getOrCreate(this.plainNames, folder, () => {
      const lists =
        folder === null
          ? [...this.folders.values()]
          : [this.folders.get(folder) ?? new Map<string, boolean>()];
      return [...new Set(lists.flatMap((names) => [...names.keys()]))].filter((name) => !/\d/.test(name));
    });
  }
}

export interface MeantPath {
  /** What exists. */
  paths: string[];
  /** The pattern that would cover it. */
  pattern: string;
}

export class FileSearch {
  private namesLeft = MAX_NAMES_COMPARED;

  constructor(
    private readonly files: WorkspaceFiles,
    private readonly site: Site,
    private readonly existsOutside: (path: string) => boolean,
  ) {}

  /** Returns the files at or beneath the part of a pattern that comes before its first wildcard. */
  *filesNear(text: string): Iterable<string> {
    const { names, literal } = split(text);
    if (/^[~/]/.test(text)) return;
    const start = names.slice(0, literal).join('/');
    if (
      this.files.folders.get(posix.dirname(start).replace(/^\.$/, ''))?.get(posix.basename(start)) === false
    )
      yield start;
    const folders = [start];
    for (const folder of folders) {
      for (const [name, isFolder] of this.files.folders.get(folder) ?? []) {
        if (this.namesLeft-- <= 0) return;
        if (isFolder) folders.push(pathIn(folder, name));
        else yield pathIn(folder, name);
      }
    }
  }

  get gaveUp(): boolean {
    return this.namesLeft <= 0;
  }

  /** A restriction is taken to mean a file of its name elsewhere. Any other pattern only a folder. */
  meantBy(text: string, isRestriction: boolean): MeantPath | undefined {
    const { names, literal } = split(text);
    const [first = '', second = ''] = names;
    const top = this.files.folders.get('');
    if (/^(~|[A-Za-z]:)$/.test(first)) return undefined;
    if (text.startsWith('/')) {
      const isInside = top?.has(first) && !this.existsOutside(`/${first}`);
      return isInside ? { paths: [first], pattern: text.replace(/^\/+/, '') } : undefined;
    }
    if (first === '**') return isLiteral(second) ? this.anywhere(names) : undefined;

    let folder = '';
    for (const [index, name] of names.slice(0, literal).entries()) {
      const entries = this.files.folders.get(folder);
      if (!entries || BY_PRODUCT_FOLDERS.includes(name)) return undefined;
      if (!entries.has(name)) return this.inPlaceOf(names, index, isRestriction);
      folder = pathIn(folder, name);
    }
    return isRestriction && literal === names.length - 1
      ? this.deeper(folder, names.at(-1) ?? '')
      : undefined;
  }

  private slipAmong(name: string, folder: string | null): string | undefined {
    const known = this.files.namesWithoutDigits(folder);
    this.namesLeft -= known.length;
    return this.gaveUp ? undefined : known.find((one) => isSlipFor(name, one));
  }

  private anywhere([, name = '', ...rest]: string[]): MeantPath | undefined {
    const alike = this.files.named(name).map((path) => posix.basename(path));
    if (name === '' || alike.includes(name) || (alike.length > 0 && this.site.ignoresCase.inside))
      return undefined;
    const meant = alike[0] ?? this.slipAmong(name, null);
    if (meant === undefined || BY_PRODUCT_FOLDERS.includes(name)) return undefined;
    return { paths: this.files.named(meant), pattern: ['**', escapePath(meant), ...rest].join('/') };
  }

  /** The name at `index` is the first of the pattern that does not exist. */
  private inPlaceOf(names: string[], index: number, isRestriction: boolean): MeantPath | undefined {
    const { files } = this;
    const [folder, name = '', rest] = [names.slice(0, index).join('/'), names[index], names.slice(index + 1)];
    const at = (...paths: string[]): MeantPath => ({
      paths,
      pattern: [paths.length > 1 ? pathIn(folder, `**/${name}`) : escapePath(paths[0] ?? ''), ...rest].join(
        '/',
      ),
    });
    const missing = pathIn(folder, name);
    const alike = files.named(name);
    this.namesLeft -= alike.length;
    if (this.gaveUp) return undefined;
    const inOtherCase = alike.find((path) => path.toLowerCase() === missing.toLowerCase());
    if (inOtherCase) return this.site.ignoresCase.inside ? undefined : at(inOtherCase);

    const sameName = alike.filter((path) => posix.basename(path) === name);
    const beneath = sameName.filter((path) => path.startsWith(pathIn(folder, '')) && files.folders.has(path));
    if (beneath.length > 0) return at(...beneath);
    const [below, ...more] = sameName.filter(
      (path) =>
        path.endsWith(`/${missing}`) && (files.folders.has(path) || (isRestriction && rest.length === 0)),
    );
    if (below && more.length > 0) return { paths: [below, ...more], pattern: `**/${names.join('/')}` };
    if (below) return at(below);

    const top = files.folders.get('');
    const [next = ''] = rest;
    if (index === 0 && name === basename(this.site.root) && top?.has(next))
      return { paths: [next], pattern: rest.join('/') };
    const words = index === 0 ? names.join('/').split(/ +/) : [];
    if (words.length > 1 && words.every((word) => top?.has(word.split('/')[0] ?? '')))
      return { paths: words, pattern: `{${words.join(',')}}` };
    const sibling = this.slipAmong(name, folder);
    return sibling === undefined ? undefined : at(pathIn(folder, sibling));
  }

  /** Finds what a last name such as `*.sql` would match further down, with YAML's other ending, or with its ending spelt right. */
  private deeper(folder: string, glob: string): MeantPath | undefined {
    if (!/^[^?{\\]*\*[^?{\\]*$/.test(glob) || /^\*+$/.test(glob)) return undefined;
    const entries = [...(this.files.folders.get(folder)?.keys() ?? [])];
    this.namesLeft -= entries.length;
    const fits = (pattern: string, name: string): boolean => matchesWildcard(parseWildcard(pattern), name);
    if (this.gaveUp || entries.some((name) => fits(glob, name))) return undefined;
    const either = glob.replace(/\.ya?ml$/, '.{yml,yaml}');
    const twin = entries.find((name) =>
      ['.yml', '.yaml'].some((end) => fits(glob.replace(/\.ya?ml$/, end), name)),
    );
    if (twin) return { paths: [pathIn(folder, twin)], pattern: pathIn(folder, either) };
    for (const path of this.filesNear(folder))
      if (fits(glob, posix.basename(path))) return { paths: [path], pattern: pathIn(folder, `**/${glob}`) };
    const [, stem = '', ending = ''] = /^(.*\.)(\w+)$/.exec(glob) ?? [];
    for (const name of ending ? entries : []) {
      const own = posix.extname(name).slice(1);
      // Endings are too short for any other slip to be told from another kind of file, as `tsx` from `ts`.
      const isOtherCase = own.toLowerCase() === ending.toLowerCase() && !this.site.ignoresCase.inside;
      const isSlip = ending.length > 3 && (ending === own + own.at(-1) || sorted(ending) === sorted(own));
      if ((isOtherCase || isSlip) && fits(stem + own, name))
        return { paths: [pathIn(folder, name)], pattern: pathIn(folder, stem + own) };
    }
    return undefined;
  }
}

/** `literal` is how many names come before the first wildcard. */
function split(text: string): { names: string[]; literal: number } {
  const names = text
    .normalize('NFC')
    .split('/')
    .filter((name) => name !== '' && name !== '.');
  const wild = names.findIndex((name) => !isLiteral(name));
  return { names, literal: wild < 0 ? names.length : wild };
}
