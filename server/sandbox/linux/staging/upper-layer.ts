// Reads an overlay's upper layer as a list of changes. A file there is one that the command wrote, and a
// whiteout is one that it deleted. Each is compared with the real file, so that a file that was written again
// with the same content is no change.

import { isUtf8 } from 'node:buffer';
import { chmodSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, type Stats } from 'node:fs';
import { open } from 'node:fs/promises';
import { yieldToEventLoop } from '../../../support/event-loop';
import type { Change, Entry } from '../../../workspace/files/change-set';
import { hardLinkStamp } from '../../../workspace/paths/hard-links';
import { isTooDeep } from '../../../workspace/paths/long-paths';
import { ifReachable, isGarbled, tryLstat, removeTree } from '../../files';
import { isWhiteout } from '../overlay/open-folders';
import type { StagedRoot } from '../view/view';

const CHUNK_BYTES = 1 << 20;

/** Ends the reading of a layer that holds more changes than the daemon would have memory for. */
export class TooManyChanges extends Error {}

/** What a command did to its staged roots. */
export interface StagedChanges {
  changes: Change[];
  stale: string[];
  refused: { path: string; why: string }[];
  notes: string[];
  /** Hidden files that the changes would remove. */
  lost: string[];
  /** Files with a new time and the same content. */
  touched: { path: string; before: Stats; mtimeMs: number; change: Change }[];
}

export interface UpperLayer extends Omit<StagedRoot, 'view' | 'inodeOf'> {
  /** The overlay itself, which is still mounted. Only it knows whether a folder was emptied and made anew. */
  merged: string;
  /** Whether no process is left that could change `merged`. */
  hasNoProcesses: boolean;
  /** When the command started. */
  startedAt: number;
  /** Whether the real file at this path is not the one that the command saw. */
  isStale(path: string, stats: Stats): boolean;
  /** Whether Airlock, and not the command, put this path in the upper layer. */
  isMirrored(path: string): boolean;
}

function entryOf(file: string, stats: Stats): Entry | null {
  const mode = stats.mode & 0o777;
  if (stats.isFile()) {
    const entry = { type: 'file', mode, size: stats.size, content: { path: file } } as const;
    return stats.nlink > 1 ? { ...entry, hardLink: hardLinkStamp(stats) } : entry;
  }
  if (stats.isSymbolicLink()) return { type: 'link', target: readlinkSync(file) };
  return stats.isDirectory() ? { type: 'folder', mode } : null;
}

async function haveSameBytes(first: string, second: string, size: number): Promise<boolean> {
  if (size <= CHUNK_BYTES)
    return ifReachable(() => readFileSync(first).equals(readFileSync(second))) ?? false;
  const files = [];
  try {
    for (const path of [first, second])
      files.push({ file: await open(path), chunk: Buffer.alloc(CHUNK_BYTES) });
    for (let position = 0; position < size; position += CHUNK_BYTES) {
      const [a, b] = await Promise.all(
        files.map(({ file, chunk }) => file.read(chunk, 0, CHUNK_BYTES, position)),
      );
      if (!a || !b || !a.buffer.equals(b.buffer)) return false;
    }
    return true;
  } finally {
    for (const { file } of files) await file.close();
  }
}

/** Whether `staged` holds what the real `path` does. */
async function haveSameContent(path: string, real: Stats, staged: string, stats: Stats): Promise<boolean> {
  if (real.isSymbolicLink() && stats.isSymbolicLink()) return readlinkSync(path) === readlinkSync(staged);
  return (
    real.isFile() && stats.isFile() && real.size === stats.size && haveSameBytes(path, staged, real.size)
  );
}

/**
 * Adds an upper layer's changes to `outcome`. Whatever cannot land is taken out of the layer, because a new
 * folder may land in one rename.
 */
export async function readUpper(root: UpperLayer, outcome: StagedChanges, maxChanges: number): Promise<void> {
  const { files } = root;
  const statsOf = (path: string): Stats | undefined => tryLstat(files.locate(path));
  const entryAt = (path: string, stats: Stats): Entry | null => entryOf(files.locate(path), stats);
  const refuse = (path: string, why: string): void => void outcome.refused.push({ path, why });

  function record(path: string, real: Stats | undefined, after: Entry | null): void {
    if (outcome.changes.length >= maxChanges) throw new TooManyChanges();
    let before = real ? entryAt(path, real) : null;
    if (real && root.isStale(path, real)) outcome.stale.push(path);
    // The command has seen this newer file, or wrote it itself. Without a date, it would count as saved meanwhile.
    else if (real && before?.type === 'file' && Math.floor(real.ctimeMs) > root.startedAt)
      before = { ...before, asOf: Math.floor(real.ctimeMs) };
    outcome.changes.push({ path, before, after });
  }

  async function removeContents(folder: string): Promise<void> {
    for (const name of files.list(folder)) await remove(`${folder}/${name}`);
  }

  async function remove(path: string): Promise<void> {
    await yieldToEventLoop();
    if (isTooDeep(path) && statsOf(path)?.isDirectory()) return refuse(path, TOO_DEEP);
    if (root.hidden.has(path)) return void outcome.lost.push(path);
    const real = statsOf(path);
    if (!real && isGarbled(path)) return refuse(path, 'its name is not UTF-8');
    if (!real) return;
    if (!entryAt(path, real)) return refuse(path, 'it is not a file, a link or a folder');
    record(path, real, null);
    if (real.isDirectory()) await removeContents(path);
  }

  /** Finds what went with a folder that was removed and made again. */
  async function removeMissing(name: string, real: Stats, staged: Set<string>): Promise<void> {
    const folder = root.path + name;
    const others = files
      .list(folder)
      .filter(
        (child) =>
          !staged.has(child) &&
          !root.hidden.has(`${folder}/${child}`) &&
          !root.scratch.has(`${folder}/${child}`),
      );
    const seen = others.length > 0 && ifReachable(() => new Set(readdirSync(root.merged + name)));
    const missing = seen ? others.filter((child) => !seen.has(child) && statsOf(`${folder}/${child}`)) : [];
    // Two commands that each make the same new folder have not deleted each other's files.
    if (missing.length > 0 && root.isStale(folder, real))
      outcome.notes.push(
        `Something else changed ${folder} while the command ran, so what it holds was kept.`,
      );
    else for (const child of missing) await remove(`${folder}/${child}`);
  }

  /** Airlock must be able to read and move what lands, and nothing lands set-user-ID. */
  function makeLandable(name: string, stats: Stats, real: Stats | undefined): void {
    const isFolder = stats.isDirectory();
    const mode = isFolder ? (stats.mode & 0o3777) | 0o700 : (stats.mode & 0o777) | 0o400;
    if (stats.isSymbolicLink() || mode === (stats.mode & 0o7777)) return;
    if (real?.mode !== stats.mode && !outcome.notes.includes(MODE_NOTE)) outcome.notes.push(MODE_NOTE);
    // The overlay keeps its own copy of a folder's mode, and would not let it be listed.
    if (isFolder && real && root.hasNoProcesses) ifReachable(() => chmodSync(root.merged + name, mode));
    chmodSync(root.upper + name, mode);
    if (real?.mode !== stats.mode) stats.mode = (stats.mode & ~0o7777) | mode;
  }

  async function readEntry(name: string, realParent: Stats | undefined): Promise<void> {
    const [path, staged] = [root.path + name, root.upper + name];
    const stats = lstatSync(staged);
    const real = realParent && statsOf(path);
    if (root.scratch.has(path)) return removeTree(staged);
    if (isWhiteout(stats)) {
      rmSync(staged);
      return real && !root.isMirrored(path) ? remove(path) : undefined;
    }
    if (!stats.isDirectory() && root.isMirrored(path)) return rmSync(staged);

    const obstacle = obstacleTo(path, staged, stats, real, root.hidden);
    if (obstacle) {
      refuse(path, obstacle);
      return removeTree(staged);
    }
    makeLandable(name, stats, real);
    if (stats.isDirectory()) {
      const isSame = real?.isDirectory() && ((real.mode ^ stats.mode) & 0o777) === 0;
      const known = outcome.changes.length;
      if (!isSame) record(path, real, entryOf(staged, stats));
      await readFolder(name, real?.isDirectory() ? real : undefined);
      if (!real && outcome.changes.length === known + 1 && root.isMirrored(path)) outcome.changes.pop();
    } else if (
      real?.mode === stats.mode &&
      (await haveSameContent(files.locate(path), real, staged, stats))
    ) {
      if (stats.isFile() && stats.mtimeMs > real.mtimeMs) {
        const change = { path, before: entryAt(path, real), after: entryOf(staged, stats) };
        outcome.touched.push({ path, before: real, mtimeMs: stats.mtimeMs, change });
      }
    } else {
      record(path, real, entryOf(staged, stats));
      if (real?.isDirectory()) await removeContents(path);
      if (!real && (!realParent || root.isStale(path, realParent)) && root.existed(path))
        outcome.stale.push(path);
    }
  }

  async function readFolder(name: string, real: Stats | undefined): Promise<void> {
    const names = readdirSync(root.upper + name);
    if (names.some(isGarbled)) removeGarbled(root.upper + name);
    if (real && name) await removeMissing(name, real, new Set(names));
    for (const child of names) {
      await yieldToEventLoop();
      if (isGarbled(child) && !tryLstat(`${root.upper}${name}/${child}`))
        refuse(`${root.path}${name}/${child}`, 'its name is not UTF-8');
      else await readEntry(`${name}/${child}`, real);
    }
  }

  makeLandable('', lstatSync(root.upper), tryLstat(root.path));
  await readFolder('', tryLstat(root.path));
}

const TOO_DEEP =
  'its path is too long for Airlock to follow. Use shorter paths, or ask the user to move or delete that folder';

const MODE_NOTE =
  'Some modes were adjusted: nothing lands set-user-ID or set-group-ID, files stay readable by their owner, and folders writable.';

function obstacleTo(
  path: string,
  staged: string,
  stats: Stats,
  real: Stats | undefined,
  hidden: Set<string>,
): string | undefined {
  if ((stats.isDirectory() || real?.isDirectory()) && isTooDeep(path)) return TOO_DEEP;
  if (hidden.has(path)) return 'it would replace something that is hidden from the agent';
  if (!entryOf(staged, stats)) return 'it is not a file, a link or a folder';
  if (real && !real.isFile() && !real.isSymbolicLink() && !real.isDirectory())
    return 'it would replace something that is not a file, a link or a folder';
  if (stats.isSymbolicLink() && !isUtf8(readlinkSync(staged, 'buffer'))) return 'its target is not UTF-8';
  return undefined;
}

function removeGarbled(folder: string): void {
  for (const name of readdirSync(folder, 'buffer'))
    if (!isUtf8(name)) rmSync(Buffer.concat([Buffer.from(`${folder}/`), name]), { recursive: true });
}
