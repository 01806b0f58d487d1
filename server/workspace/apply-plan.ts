import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { breathe, filterBreathing, mapBreathing } from '../support/breathe';
import { unlessMissing } from '../support/errors';
import type { Change, ChangeSet, Entry } from './change-set';
import { hashOf, PERMISSIONS, sameEntry } from './entries';
import { hardLinkStamp } from './hard-links';
import { isSameIndex } from './git-files';
import { Conflict } from './held-folder';

/** One name in an existing folder that is replaced, with the changes beneath it if it is, or becomes, a folder. */
export interface Step extends Change {
  beneath: ChangeSet;
}

/** What is at a path now, without reading it. */
export function entryOnDisk(path: string): Entry | null {
  const stats = unlessMissing(() => lstatSync(path));
  if (!stats) return null;
  const mode = stats.mode & PERMISSIONS;
  if (stats.isDirectory()) return { type: 'folder', mode };
  if (stats.isSymbolicLink()) return { type: 'link', target: readlinkSync(path) };
  // A FIFO or a device gets a size that no file has, and so is never opened for a comparison.
  return { type: 'file', mode, size: stats.isFile() ? stats.size : -1, content: { path } };
}

export function isItself(path: string, entry: Entry | null): boolean {
  return entry?.type === 'file' && 'path' in entry.content && entry.content.path === path;
}

/** Whether `entry` is what is at `path`. An entry that points at the path itself is dated, by default `since`. */
export function isOnDisk(path: string, entry: Entry | null, since = 0): boolean {
  if (entry?.type === 'file' && isItself(path, entry)) {
    const stats = unlessMissing(() => lstatSync(path));
    if (!stats?.isFile() || stats.size !== entry.size) return false;
    if (entry.hardLink === hardLinkStamp(stats)) return true;
    return (
      Math.floor(stats.ctimeMs) <= (entry.asOf ?? since) || (!!entry.hash && entry.hash === hashOf(entry))
    );
  }
  const disk = entryOnDisk(path);
  if (entry?.type === 'folder') return disk?.type === 'folder';
  return sameEntry(disk, entry) || isSameIndex(path, disk, entry);
}

export function changesMode({ before, after }: Change): boolean {
  return before?.type === 'folder' && after?.type === 'folder';
}

/** Leaves out what is so already, and folders that somebody has since put other things in. */
async function stillToDo(changes: ChangeSet, since: number): Promise<ChangeSet> {
  const fresh = new Set<string>();
  const conflicts: string[] = [];
  const due = await filterBreathing(changes, ({ path, before, after }) => {
    // Beneath a folder that is new, there is nothing to compare with.
    const matches = fresh.has(dirname(path)) ? !before : isOnDisk(path, before, since);
    if (matches && after?.type === 'folder' && before?.type !== 'folder') fresh.add(path);
    if (!matches && (isItself(path, after) || !isOnDisk(path, after))) conflicts.push(path);
    return matches;
  });

  const going = new Set(due.filter(({ after }) => !after).map(({ path }) => path));
  const staying = new Set<Change>();
  for (const change of due.toReversed()) {
    const { path, before, after } = change;
    if (before?.type !== 'folder' || after?.type === 'folder') continue;
    await breathe();
    if (readdirSync(path).every((name) => going.has(join(path, name)))) continue;
    if (after) conflicts.push(path);
    going.delete(path);
    staying.add(change);
  }
  if (conflicts.length > 0) throw new Conflict(conflicts);
  return due.filter((change) => !staying.has(change));
}

/** Checks a change set against the disk, and groups it so that each step is one rename. */
export async function planSteps(changes: ChangeSet, since = 0): Promise<Step[]> {
  const steps: Step[] = [];
  const covering = new Map<string, Step>();
  function add(change: Change): void {
    const folder = dirname(change.path);
    if (!covering.has(folder) && !entryOnDisk(folder)) {
      add({ path: folder, before: null, after: { type: 'folder', mode: 0o777 & ~process.umask() } });
    }
    const step = covering.get(folder) ?? { ...change, beneath: [] };
    if (covering.has(folder)) step.beneath.push(change);
    else steps.push(step);
    if (!changesMode(step) && (change.before?.type === 'folder' || change.after?.type === 'folder')) {
      covering.set(change.path, step);
    }
  }
  await mapBreathing(await stillToDo(changes, since), add);
  return steps;
}
