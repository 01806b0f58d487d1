import { isUtf8 } from 'node:buffer';
import { closeSync, constants, fstatSync, openSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { mapWithYields, yieldToEventLoop } from '../../support/event-loop';
import { Refusal } from '../../support/errors';
import { count } from '../../support/text';
import { isRecent, pathsIn, stampOf, statsOf, unlessOutOfReach } from './folder-stamp';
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

/** What is directly in one folder. */
export interface Listing {
  /** Is null where an equal stamp would not prove that nothing has changed. */
  stamp: string | null;
  entries: Map<string, ScannedEntry>;
  subfolders: string[];
  /** The folder itself if it cannot be listed, and the entries whose name or link target is not UTF-8. */
  unreadable: string[];
}

/** By folder, parents first. A root has a listing that holds only itself, under a key that is no path. */
export type Tree = Map<string, Listing>;

const GIT_PACK = /\.git[\\/](.*[\\/])?objects[\\/]pack[\\/][^\\/]+$/;

function describeFile(
  path: string,
  { mode, size, ino, mtimeMs, ctimeMs }: Stats,
  isJustWritten: boolean,
): ScannedFile {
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

/** Is null for what is gone, a FIFO or a socket, and undefined for what cannot be read. */
function describe(
  path: string,
  stats: Stats | null | undefined,
  lookedAt: number,
): ScannedEntry | null | undefined {
  if (!stats) return path.includes('\uFFFD') ? undefined : stats;
  if (stats.isFile()) return describeFile(path, stats, isRecent(stats, lookedAt));
  if (stats.isDirectory()) return { type: 'folder', mode: stats.mode & PERMISSIONS };
  if (!stats.isSymbolicLink()) return null;
  const target = unlessOutOfReach(() => readlinkSync(path, 'buffer'));
  return target && isUtf8(target) ? { type: 'link', target: target.toString() } : undefined;
}

/** What cannot be read counts as unchanged since the `earlier` listing. */
async function list(paths: string[], earlier: Listing | undefined): Promise<Listing> {
  const lookedAt = Date.now();
  const found = await mapWithYields(paths, statsOf);
  const listing: Listing = { stamp: null, entries: new Map(), subfolders: [], unreadable: [] };
  for (const [index, path] of paths.entries()) {
    const described = describe(path, found[index], lookedAt);
    if (described === undefined) listing.unreadable.push(path);
    const entry = described === undefined ? earlier?.entries.get(path) : described;
    if (entry) listing.entries.set(path, entry);
    if (entry?.type === 'folder') listing.subfolders.push(path);
  }
  const isSettled = found.every((stats) => !stats || stats.isDirectory() || !isRecent(stats, lookedAt));
  if (isSettled && listing.unreadable.length === 0)
    listing.stamp = stampOf(paths, (_, index) => found[index]);
  return listing;
}

async function listFolder(folder: string, earlier: Listing | undefined): Promise<Listing> {
  const paths = pathsIn(folder);
  if (paths) return list(paths, earlier);
  return { entries: new Map(), subfolders: [], ...earlier, stamp: null, unreadable: [folder] };
}

/**
 * Lists files, links and folders, and follows no link. A folder whose stamp in `stamps` is that of its listing in
 * `last` keeps that very listing.
 */
export async function scan(
  roots: string[],
  excluded: Set<string>,
  most: number,
  last: Tree,
  stamps: Map<string, string | null>,
): Promise<Tree> {
  const tree: Tree = new Map();
  const folders: string[] = [];
  let size = 0;
  function add(key: string, listing: Listing): void {
    tree.set(key, listing);
    size += listing.entries.size;
    for (const folder of listing.subfolders) if (!excluded.has(folder)) folders.push(folder);
  }

  for (const root of roots.toSorted()) {
    if (excluded.has(root) || tree.get(dirname(root))?.entries.has(root)) continue;
    add(`root ${root}`, await list([root], last.get(`root ${root}`)));
    for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
      const earlier = last.get(folder);
      const isSame = earlier?.stamp && earlier.stamp === stamps.get(folder);
      if (!isSame) await yieldToEventLoop();
      add(folder, isSame ? earlier : await listFolder(folder, earlier));
      if (size > most) {
        throw new Refusal(
          `With ${root} there are more than ${count(most, 'file')} to check for a command's writes, which is the most below level \`staged\`. Work in a smaller folder.`,
        );
      }
    }
  }
  return tree;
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
