import { lstatSync, readlinkSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, parse, resolve, sep } from 'node:path';
import { describeError, Refusal, unlessMissing } from '../../support/errors';
import type { FileView } from '../files/file-view';
import { refuseMacSpecialPaths, storedSpelling, windowsPath } from './platform-names';
import { hasOtherSpellings, listedName } from './spellings';

/** These are the kernel's own limits. */
const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;
const MAX_NAME_LENGTH = 255;

export interface Canonical {
  path: string;
  /** These are the other spellings of the path, one for each link on the way. */
  aliases: string[];
  isFolder: boolean;
}

export interface CanonicalOptions {
  /** Set this to false where a link at the very end is itself the target, as in a deletion. */
  followLast?: boolean;
  /** Links beneath this folder are taken as plain names. */
  keepLinksIn?: string;
  /** The files in which the path is resolved, where those are not the disk's. */
  files?: FileView;
}

const namesOf = (path: string): string[] =>
  path.slice(parse(path).root.length).split(sep === '/' ? '/' : /[\\/]/);

/**
 * Resolves a path as the kernel would, name by name. Names that do not exist stay as they are.
 * A relative `target` starts at the absolute `cwd`. Throws a refusal for a loop or an impossible path.
 */
export function canonicalise(target: string, cwd: string, options: CanonicalOptions = {}): Canonical {
  const { followLast = true, keepLinksIn, files } = options;
  const joined = isAbsolute(target) ? target : cwd + sep + target;
  const whole = process.platform === 'win32' ? windowsPath(target, cwd) : joined;
  if (whole.includes('\0')) throw new Refusal('a path cannot hold a NUL character');
  const pending = namesOf(whole).reverse();
  if (whole.length > MAX_PATH_LENGTH || pending.some((name) => name.length > MAX_NAME_LENGTH)) {
    throw new Refusal('the path is longer than a file system allows');
  }

  const aliases: string[] = [];
  let path = resolve(parse(whole).root);
  let isFolder = true;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '' || name === '.') continue;
    const next = name === '..' ? dirname(path) : join(path, name);
    if (process.platform === 'darwin') refuseMacSpecialPaths(next);
    const stored = files?.locate(next) ?? next;
    const stats = tryLstat(stored);
    const isLeftUnresolved =
      (!followLast && pending.length === 0) || (keepLinksIn && next.startsWith(keepLinksIn + sep));
    if (!stats?.isSymbolicLink() || isLeftUnresolved) {
      if (!stats || name === '..' || stored !== next) path = next;
      else if (process.platform === 'linux') path = join(path, listedName(path, name));
      else path = stats.isSymbolicLink() ? next : storedSpelling(next);
      isFolder = stats?.isDirectory() ?? false;
      continue;
    }
    if (aliases.length === MAX_LINKS) throw new Refusal('its links form a loop');
    if (/^\/proc\/\d+\//.test(next)) throw new Refusal('a link in /proc leads elsewhere for each process');
    aliases.push(join(next, ...pending.toReversed()));
    const destination =
      process.platform === 'win32' ? windowsPath(readlinkSync(next), path) : readlinkSync(stored);
    if (isAbsolute(destination)) path = resolve(parse(destination).root);
    isFolder = true;
    pending.push(...namesOf(destination).reverse());
  }
  return { path, aliases, isFolder };
}

function tryLstat(path: string): ReturnType<typeof lstatSync> {
  try {
    return unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
  } catch (error) {
    throw new Refusal(describeError(error));
  }
}

/** Returns the canonical path, or the path itself if it cannot be resolved. */
export function canonicalOrSame(path: string, options?: CanonicalOptions): string {
  try {
    return canonicalise(path, sep, options).path;
  } catch (error) {
    if (error instanceof Refusal) return path;
    throw error;
  }
}

/** Whether the volume of this canonical folder ignores letter case. Writes nothing to find out. */
export function ignoresCase(folder: string): boolean {
  const identity = (path: string): string | undefined => {
    const stats = unlessMissing(() => statSync(path, { bigint: true }));
    return stats && `${stats.dev}:${stats.ino}`;
  };
  // A name inside the folder is on its volume even where the folder is a mount point.
  for (const path of [join(folder, '.git'), join(folder, '.airlock'), folder]) {
    const { dir, base } = parse(path);
    const other = join(dir, base === base.toUpperCase() ? base.toLowerCase() : base.toUpperCase());
    const own = other !== path && identity(path);
    if (!own) continue;
    return hasOtherSpellings(dir, base) || (own === identity(other) && !lstatSync(other).isSymbolicLink());
  }
  return process.platform === 'darwin' || process.platform === 'win32';
}
