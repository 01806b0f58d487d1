import { isUtf8 } from 'node:buffer';
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { sep } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import { errorCode, Refusal } from '../../support/errors';
import { count } from '../../support/text';
import type { Copy } from './store';
import { PERMISSIONS } from '../files/entries';

export interface ScannedFile {
  type: 'file';
  mode: number;
  size: number;
  inode: number;
  modified: number;
  changed: number;
  /** The file was written so recently that another write could leave it with the same times. */
  isJustWritten: boolean;
  /** A file of one of git's packs gets special care, since it may be the only copy of a repository's history. */
  isGitPack: boolean;
  copy?: Copy;
}

export type ScannedEntry = ScannedFile | { type: 'link'; target: string } | { type: 'folder'; mode: number };

export interface Scan {
  seen: Map<string, ScannedEntry>;
  /** These are the folders that cannot be listed, and the entries whose name or link target is not UTF-8. */
  unreadable: Set<string>;
}

const GIT_PACK = /\.git[\\/](.*[\\/])?objects[\\/]pack[\\/][^\\/]+$/;

const OUT_OF_REACH = new Set([
  'ENOENT',
  'ENOTDIR',
  'EACCES',
  'EPERM',
  'EBUSY',
  'ELOOP',
  'ENAMETOOLONG',
  'EINVAL',
]);

function unlessOutOfReach<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (OUT_OF_REACH.has(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

function describeFile(path: string, { mode, size, ino, mtimeMs, ctimeMs }: Stats): ScannedFile {
  const tick = ctimeMs % 1000 === 0 ? 2000 : 50;
  const isJustWritten = Date.now() - ctimeMs < tick;
  return {
    type: 'file',
    mode: mode & PERMISSIONS,
    size,
    inode: ino,
    modified: mtimeMs,
    changed: ctimeMs,
    isJustWritten,
    isGitPack: path.includes('pack-') && GIT_PACK.test(path),
  };
}

export function sameStats(a: ScannedFile, b: ScannedFile): boolean {
  return (
    a.changed === b.changed &&
    a.modified === b.modified &&
    a.size === b.size &&
    a.inode === b.inode &&
    a.mode === b.mode
  );
}

/** Git never writes into a pack, which is read-only, but it renews the pack's time whenever it reuses an object. */
export function isSamePack(a: ScannedFile, b: ScannedFile): boolean {
  return (
    a.isGitPack && (a.mode & 0o222) === 0 && a.mode === b.mode && a.inode === b.inode && a.size === b.size
  );
}

/** Lists files, links and folders, parents first. It follows no link, and passes over FIFOs and sockets. */
export async function scan(roots: Iterable<string>, excluded: Set<string>, most: number): Promise<Scan> {
  const seen = new Map<string, ScannedEntry>();
  const unreadable = new Set<string>();
  const folders: string[] = [];

  function visit(path: string): boolean {
    if (excluded.has(path) || seen.has(path)) return true;
    const stats = unlessOutOfReach(() => lstatSync(path, { throwIfNoEntry: false }) ?? null);
    if (stats === undefined || (stats === null && path.includes('\uFFFD'))) return false;
    if (stats?.isFile()) seen.set(path, describeFile(path, stats));
    else if (stats?.isDirectory()) {
      seen.set(path, { type: 'folder', mode: stats.mode & PERMISSIONS });
      folders.push(path);
    } else if (stats?.isSymbolicLink()) {
      const target = unlessOutOfReach(() => readlinkSync(path, 'buffer'));
      if (!target || !isUtf8(target)) return false;
      seen.set(path, { type: 'link', target: target.toString() });
    }
    return true;
  }

  for (const root of roots) {
    visit(root);
    for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
      await yieldToEventLoop();
      const names = unlessOutOfReach(() => readdirSync(folder));
      if (!names) unreadable.add(folder);
      const prefix = folder.endsWith(sep) ? folder : folder + sep;
      for (const name of names ?? []) if (!visit(prefix + name)) unreadable.add(prefix + name);
      if (seen.size > most) {
        throw new Refusal(
          `With ${root} there are more than ${count(most, 'file')} to check for a command's writes, which is the most below level \`staged\`. Work in a smaller folder.`,
        );
      }
    }
  }
  return { seen, unreadable };
}

/**
 * Opens a file that the scan found, for the caller to close. A running command may have swapped the file or one
 * of its folders for a link or a FIFO, and then the result is undefined.
 */
export function openScanned(path: string): number | undefined {
  const file = unlessOutOfReach(() =>
    openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
  );
  if (file === undefined) return undefined;
  const real = unlessOutOfReach(() =>
    process.platform === 'linux' ? readlinkSync(`/proc/self/fd/${file}`) : realpathSync.native(path),
  );
  if (real === path && fstatSync(file).isFile()) return file;
  closeSync(file);
  return undefined;
}
