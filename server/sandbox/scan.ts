// Finds the files in a folder tree that the policy keeps from a command, so that they can be hidden before it
// starts. A tree is walked once. After that, only folders whose change time has moved are read again, so a
// scan costs about one `lstat` a folder.

import { isUtf8 } from 'node:buffer';
import { accessSync, constants, readdirSync, type Stats } from 'node:fs';
import { basename, dirname } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { FileFilter, SandboxPlan } from '../protocol/sandbox-plan';
import { yieldToEventLoop } from '../support/event-loop';
import { Refusal } from '../support/errors';
import { count, oneLine } from '../support/text';
import { isTooDeep } from '../workspace/paths/long-paths';
import { ifReachable, isGarbled, tryLstat } from './files';
import { findHardLinks, type HardLinks } from './hard-links';
import { type Progress, withProgress } from '../support/progress';

/**
 * The most folders that are searched in one root. In a system folder, which nobody can make smaller, the
 * search stops there; a read-only root with more is refused. A writable root has no bound, because a command
 * could make enough folders to have every later command refused.
 */
export const MAX_FOLDERS = { system: 50_000, read: 250_000, write: Infinity };
const CACHED_SCANS = 128;
/** Read-only roots are large and seldom change, so below their top levels a listing is trusted for a while. */
const DEEP_LISTINGS_REUSED = { fromDepth: 2, milliseconds: 60_000 };

/** Says what to keep from a command. A plan is one. */
export interface ScanFilter extends FileFilter, Pick<SandboxPlan, 'deniesWrite'> {
  /** Whether `hides` goes by this path's content or mode, which can change while its folder's time stays the same. */
  judgesByContent?(path: string): boolean;
}

export interface Findings {
  /** What the command may not read. Nothing beneath a hidden folder is listed. */
  hidden: string[];
  /** Sockets and FIFOs, which a bind mount would leave connected to the host. */
  channels: string[];
  /** What the command may not write. It is looked for only where writes are not staged. */
  locked: string[];
  /** Folders named node_modules. */
  dependencies: string[];
}

export interface Scan extends Findings {
  /** False where a system folder has more than MAX_FOLDERS. */
  complete: boolean;
  /** The paths in `hidden` that are there as hard links, each with the hidden file that it is. */
  hardLinks: Map<string, string>;
  /** Whether this path was there. False in folders that were not searched. */
  saw(path: string): boolean;
  /** The inode of the folder that was at this path. Unknown beneath folders that were not searched. */
  inodeOf(folder: string): number | undefined;
}

interface Root {
  path: string;
  access: keyof typeof MAX_FOLDERS;
}

interface Listing {
  /** The folder's change time. Null where it is so recent that a further change might get the same time. */
  changed: number | null;
  inode: number;
  /** When it must be read again though the folder is unchanged. */
  expires?: number;
  folders: string[];
  /** The inodes of the other folders in it, by path. */
  unsearched?: Map<string, number | undefined>;
  /** The names in the folder, each between slashes. One string takes far less memory than a set. */
  names: string;
  /** Null where nothing was found, as in most folders. */
  findings: Findings | null;
}

type ScanTotals = Omit<Scan, 'hardLinks' | 'saw' | 'inodeOf'>;

interface RootCache {
  listings: Map<string, Listing>;
  deep?: { scan: ScanTotals; until: number; folders: string };
  links?: HardLinks;
}

/** What earlier scans found, by plan and root. All sessions of a daemon share one. */
export class ScanCache {
  private readonly byKey = new LRUCache<string, RootCache>({ max: CACHED_SCANS });

  of(key: string): RootCache {
    const cache = this.byKey.get(key) ?? { listings: new Map() };
    this.byKey.set(key, cache);
    return cache;
  }
}

const noFindings = (): Findings => ({ hidden: [], channels: [], locked: [], dependencies: [] });

function merge(into: Findings, from: Findings): void {
  for (const kind of ['hidden', 'channels', 'locked', 'dependencies'] as const)
    for (const path of from[kind]) into[kind].push(path);
}

function isSearchable(folder: string | Buffer): boolean {
  return ifReachable(() => accessSync(folder, constants.R_OK | constants.X_OK) ?? true) ?? false;
}

/** No mount or whiteout can be given a name that is not UTF-8, so nothing at or beneath one can be hidden. */
async function refuseUnhideableNames(folder: Buffer, filter: ScanFilter): Promise<void> {
  const entries = ifReachable(() => readdirSync(folder, { withFileTypes: true, encoding: 'buffer' })) ?? [];
  for (const entry of entries) {
    await yieldToEventLoop();
    const bytes = Buffer.concat([folder, Buffer.from('/'), entry.name]);
    if (isUtf8(bytes)) continue;
    const path = bytes.toString();
    const mayHide = entry.isDirectory() && filter.mayHideBeneath(path);
    if (filter.hides(path, entry.isDirectory()) || (mayHide && !isSearchable(bytes)))
      throw new Refusal(
        `${oneLine(path)} cannot be hidden from commands, because a name in its path is not UTF-8. Rename that file or folder.`,
      );
    if (mayHide) await refuseUnhideableNames(bytes, filter);
  }
}

async function readListing(
  folder: string,
  stats: Stats,
  filter: ScanFilter,
  findsLocked: boolean,
): Promise<Listing> {
  const clockStep = stats.ctimeMs % 1000 === 0 ? 2000 : 20;
  const changed = Date.now() - stats.ctimeMs > clockStep ? stats.ctimeMs : null;
  const findings = noFindings();
  const folders: string[] = [];
  let unsearched: Listing['unsearched'];
  // A folder that cannot be searched is hidden whole, because a command might still open its files by name,
  // change its mode, or go down folder by folder.
  if (isTooDeep(folder) || !isSearchable(folder))
    return { changed, inode: stats.ino, folders, names: '', findings: { ...findings, hidden: [folder] } };
  const entries = ifReachable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  for (const entry of entries) {
    await yieldToEventLoop();
    const path = `${folder}/${entry.name}`;
    const isFolder = entry.isDirectory();
    if (filter.hides(path, isFolder)) {
      findings.hidden.push(path);
      continue;
    }
    if (entry.isSocket() || entry.isFIFO()) findings.channels.push(path);
    else if (findsLocked && !entry.isSymbolicLink() && filter.deniesWrite(path, isFolder))
      findings.locked.push(path);
    if (!isFolder) continue;
    if (entry.name === 'node_modules') findings.dependencies.push(path);
    const mayHoldLocks = findsLocked && entry.name !== 'node_modules';
    if (mayHoldLocks || filter.mayHideBeneath(path)) folders.push(path);
    else (unsearched ??= new Map()).set(path, tryLstat(path)?.ino);
  }
  const isEmpty = Object.values(findings).every((paths: string[]) => paths.length === 0);
  const names = `/${entries.map(({ name }) => name).join('/')}/`;
  const listing = {
    changed,
    inode: stats.ino,
    folders,
    expires: entries.some(({ name }) => filter.judgesByContent?.(`${folder}/${name}`))
      ? Date.now() + DEEP_LISTINGS_REUSED.milliseconds
      : undefined,
    unsearched,
    names,
    findings: isEmpty ? null : findings,
  };
  if (!isGarbled(names)) return listing;
  await refuseUnhideableNames(Buffer.from(folder), filter);
  // The folder's change time says nothing about what is beneath such names, so this listing is never reused.
  return { ...listing, changed: null };
}

/**
 * Finds what to keep from a command in one root. With `findsLocked`, it also finds what the command may not
 * write.
 */
export function scanRoot(
  root: Root,
  filter: ScanFilter,
  findsLocked: boolean,
  scans: ScanCache,
  maxFolders = MAX_FOLDERS[root.access],
): Promise<Scan> {
  // Commands of every workspace wait for the search of a folder that they can only read, such as a toolchain's.
  return withProgress(
    root.access === 'write' ? root.path : '/',
    'Searching folders for files to hide',
    (progress) => search(root, filter, findsLocked, scans, maxFolders, progress),
  );
}

async function search(
  root: Root,
  filter: ScanFilter,
  findsLocked: boolean,
  scans: ScanCache,
  maxFolders: number,
  progress: Progress,
): Promise<Scan> {
  const cache = scans.of(JSON.stringify([filter.key, root.path, findsLocked]));
  const listings = new Map<string, Listing>();

  /** Goes down `depth` levels, and returns the folders of the next. */
  async function walk(start: string[], depth: number, scan: ScanTotals): Promise<string[]> {
    let level = start;
    for (; level.length > 0 && depth > 0; depth--) {
      const next: string[] = [];
      for (const folder of level) {
        if (listings.size >= maxFolders) {
          scan.complete = false;
          return [];
        }
        await yieldToEventLoop();
        const stats = tryLstat(folder);
        if (!stats?.isDirectory()) continue;
        const known = cache.listings.get(folder);
        const isSame =
          known?.changed === stats.ctimeMs &&
          known.inode === stats.ino &&
          (known.expires ?? Infinity) > Date.now();
        const listing = isSame ? known : await readListing(folder, stats, filter, findsLocked);
        listings.set(folder, listing);
        progress.done++;
        if (listing.findings) merge(scan, listing.findings);
        for (const child of listing.folders) next.push(child);
      }
      level = next;
    }
    return level;
  }

  const scan = { ...noFindings(), complete: true };
  const rest = await walk(
    [root.path],
    root.access === 'write' ? Infinity : DEEP_LISTINGS_REUSED.fromDepth,
    scan,
  );
  const folders = rest.join('\0');
  if (cache.deep?.folders === folders && cache.deep.until > Date.now() && rest.length > 0) {
    for (const [folder, listing] of listings) cache.listings.set(folder, listing);
  } else {
    const deep = { ...noFindings(), complete: true };
    await walk(rest, Infinity, deep);
    cache.deep = { scan: deep, until: Date.now() + DEEP_LISTINGS_REUSED.milliseconds, folders };
    cache.listings = listings;
  }
  merge(scan, cache.deep.scan);
  const complete = scan.complete && cache.deep.scan.complete;
  if (!complete && root.access !== 'system')
    throw new Refusal(
      `${oneLine(root.path)} has more than ${count(maxFolders, 'folder')} to search for files to hide, so the command did not run. Let commands read less of it, with a narrower rule or an \`except\`.`,
    );
  if (root.access === 'write') cache.links = await findHardLinks(root.path, scan.hidden, cache.links);
  const hardLinks = cache.links?.hiddenBy ?? new Map<string, string>();
  return {
    ...scan,
    hidden: [...scan.hidden, ...hardLinks.keys()],
    hardLinks,
    complete,
    saw: (path) => listings.get(dirname(path))?.names.includes(`/${basename(path)}/`) ?? false,
    inodeOf: (folder) =>
      listings.get(folder)?.inode ?? listings.get(dirname(folder))?.unsearched?.get(folder),
  };
}
