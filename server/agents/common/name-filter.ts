import { opendir, stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';

/** A hidden folder with more entries than this is assumed to hold a match. */
const MAX_ENTRIES = 2000;

/** Gives the folder that an absolute glob starts from, which overrides the folder that a search names. */
export function startOfGlob(glob: string): string | undefined {
  if (!isAbsolute(glob)) return undefined;
  const wildcard = glob.search(/[*?[{]/);
  return wildcard < 0 ? glob : glob.slice(0, glob.lastIndexOf('/', wildcard) + 1);
}

/**
 * Gives the endings of the files that a glob such as `src/*.ts` or `*.{js,ts}` matches, and null for a more
 * complex glob.
 */
function endingsOf(glob: string): string[] | null {
  const [, one, several] = /^(?:[\w*./-]*\/)?\*\.(?:([\w.]+)|\{([\w.,]+)\})$/.exec(glob) ?? [];
  return (one ?? several)?.split(',').map((ending) => `.${ending.toLowerCase()}`) ?? null;
}

async function containsAnyEnding(path: string, endings: string[]): Promise<boolean> {
  const matches = (name: string): boolean => endings.some((ending) => name.toLowerCase().endsWith(ending));
  if (matches(path)) return true;
  if (!(await stat(path)).isDirectory()) return false;
  let seen = 0;
  for await (const entry of await opendir(path, { recursive: true }))
    if (++seen > MAX_ENTRIES || entry.isSymbolicLink() || matches(entry.name)) return true;
  return false;
}

/** Whether a search that is limited to `glob` is sure to open none of the `hidden` files and folders. */
export async function avoidsHidden(glob: string | undefined, hidden: string[]): Promise<boolean> {
  const endings = endingsOf(glob ?? '');
  for (const path of hidden)
    if (!endings || (await containsAnyEnding(path, endings).catch(() => true))) return false;
  return true;
}
