import { chmodSync, existsSync, linkSync, lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { yieldToEventLoop, mapWithYields } from '../../support/event-loop';
import { errorCode, unlessMissing } from '../../support/errors';
import { StoredRecord } from '../../support/stored-record';
import { checkOnDisk } from '../files/on-disk';
import { copyTree, removeTree } from './file-trees';
import { Conflict, throughOpenFolderAsync } from '../paths/open-folder';
import { buildStep, restoreOwner, stagedSource } from './materialise';
import { changesMode, type Step } from './steps';
import type { Progress } from '../../support/progress';

/**
 * Each step's new content is first put beside its path, as `NAME.new`; the old goes to `NAME.old`, and
 * from there into the store. So the paths change only by renames within a folder, which a full disk cannot cut
 * short. The landing counts once the store has all the old content, and until then it can be rolled back.
 */
interface JournalEntry {
  path: string;
  name: string;
  /** The new content was moved from this path, and a rollback returns it there. */
  source: string | null;
  /** Identifies the new content. Set once all of it is in place beside its path. */
  stamp?: string;
  /** This is a folder's old mode, for a step that changes nothing else. */
  mode?: number;
}

interface Journal {
  entries: JournalEntry[];
  /**
   * This is the call that is landing. A journal from version 0.1.0 names none, and stores the old content only as
   * it closes.
   */
  call?: string;
}

const JOURNAL_RECORD = new StoredRecord<Journal>({
  version: 1,
  schema: z.object({
    entries: z.array(
      z.object({
        path: z.string(),
        name: z.string(),
        source: z.string().nullable(),
        stamp: z.string().optional(),
        mode: z.number().optional(),
      }),
    ),
    call: z.string().optional(),
  }),
  onDamage: 'refuse',
});

export interface ApplyOptions {
  call: string;
  /** The steps were checked against the disk at this time. */
  planned: number;
  since: number | undefined;
  preservesTimes: boolean;
  /** This rises by two for each path: once when it is ready, and once when it is in place. */
  progress: Progress;
  isMovable: (path: string) => boolean;
  /** This is awaited when everything is ready, before the first path is replaced. */
  beforeCommit(): Promise<void>;
}

function stampOf(path: string): string | undefined {
  const stats = unlessMissing(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}

/** Renames a path, and returns false if the two are on different file systems. */
function tryRename(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (errorCode(error) === 'EXDEV') return false;
    throw error;
  }
}

async function withNamesBeside(
  { path, name }: JournalEntry,
  use: (target: string, fresh: string, old: string) => void | Promise<void>,
): Promise<void> {
  await yieldToEventLoop();
  await throughOpenFolderAsync(path, async (target) =>
    use(target, join(dirname(target), `${name}.new`), join(dirname(target), `${name}.old`)),
  );
}

function prepare(entry: JournalEntry, step: Step, preservesTimes: boolean): Promise<void> {
  return withNamesBeside(entry, async (target, fresh) => {
    if (!entry.source || !tryRename(entry.source, fresh)) await buildStep(fresh, step, preservesTimes);
    if (step.before) restoreOwner(fresh, lstatSync(target));
    entry.stamp = stampOf(fresh);
  });
}

/** Whether anything was saved or added in a folder that has just been set aside as `old`. */
async function wasWorkedIn(old: string, step: Step, planned: number): Promise<boolean> {
  for (const { path, before } of [step, ...step.beneath]) {
    await yieldToEventLoop();
    const stats = before && unlessMissing(() => lstatSync(old + path.slice(step.path.length)));
    // A file's change time also moves with its other names, and an archive can date a file in the future.
    if (stats && Math.floor(stats.mtimeMs) > planned && stats.mtimeMs <= Date.now() + 1) return true;
  }
  return false;
}

function commit(entry: JournalEntry, step: Step, { since, planned }: ApplyOptions): Promise<void> {
  return withNamesBeside(entry, async (target, fresh, old) => {
    const checked = stampOf(target);
    if (!(await checkOnDisk(step.path, step.before, since))) throw new Conflict([step.path]);
    if (step.after?.type === 'folder' && changesMode(step)) return chmodSync(target, step.after.mode);
    if (step.before?.type === 'file' && step.after?.type === 'file') retainAs(target, old);
    else if (step.before) renameSync(target, old);
    if (step.after) renameSync(fresh, target);
    // A save just after the check went into the old file, which the rollback brings back.
    if (step.before?.type === 'file' && stampOf(old) !== checked) throw new Conflict([step.path]);
    if (step.before?.type === 'folder' && (await wasWorkedIn(old, step, planned)))
      throw new Conflict([step.path]);
  });
}

/** Gives the old file a second name where the file system allows that, so that the path is never missing. */
function retainAs(path: string, old: string): void {
  try {
    linkSync(path, old);
  } catch {
    renameSync(path, old);
  }
}

function rollBack(entry: JournalEntry, stored: string): Promise<void> {
  return withNamesBeside(entry, async (target, fresh, old) => {
    if (entry.mode !== undefined) return chmodSync(target, entry.mode);
    if (!stampOf(old) && stampOf(stored)) tryRename(stored, old);
    if (entry.stamp && stampOf(target) === entry.stamp) renameSync(target, fresh);
    // Anything else at the path is the original, or what the user has written since.
    if (stampOf(old) && !stampOf(target)) renameSync(old, target);
    else if ([old, target].every((path) => stampOf(path) && lstatSync(path).isDirectory()))
      await copyTree(old, target);
    await removeTree(old);
    const canGoBack =
      entry.source && stampOf(fresh) && !stampOf(entry.source) && existsSync(dirname(entry.source));
    if (!(canGoBack && entry.source && tryRename(fresh, entry.source))) await removeTree(fresh);
  });
}

/** Returns where the store has the old content of step `index`. */
export function oldContentPath(folder: string, index: number): string {
  return join(folder, 'old', String(index));
}

/** Moves old content into the store. Across file systems it is copied, and `old` stays for a rollback. */
async function storeOldContent(old: string, stored: string): Promise<void> {
  if (!stampOf(old) || tryRename(old, stored)) return;
  await removeTree(stored);
  await copyTree(old, stored);
}

const journalPath = (folder: string): string => join(folder, 'journal.json');

export const hasJournal = (folder: string): boolean => existsSync(journalPath(folder));

/**
 * Ends an apply that was committed, or takes back one that was not, and names its call. Safe to repeat after a
 * crash. `whereNow` finds a path whose workspace has been moved.
 */
export async function closeJournal(
  folder: string,
  committed: boolean,
  whereNow = (path: string): string => path,
): Promise<string | undefined> {
  const { entries = [], call } = JOURNAL_RECORD.read(journalPath(folder)) ?? {};
  for (const [index, written] of [...entries.entries()].reverse()) {
    const entry = { ...written, path: whereNow(written.path) };
    const stored = oldContentPath(folder, index);
    try {
      if (!committed) await rollBack(entry, stored);
      else
        await withNamesBeside(entry, async (_target, _fresh, old) => {
          if (!call) await storeOldContent(old, stored);
          await removeTree(old);
        });
    } catch (error) {
      // The folder may have been deleted since, with all of these files. If it became a link, nothing was written
      // through it.
      const isGone = errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';
      if (!isGone && !(error instanceof Conflict)) throw error;
    }
  }
  rmSync(journalPath(folder), { force: true });
  return call;
}

/**
 * Carries out the steps under a journal in `folder`, and gives the function that stores the old content. The
 * caller awaits that, then commits or not, and closes the journal.
 */
export async function applySteps(
  folder: string,
  steps: Step[],
  options: ApplyOptions,
): Promise<() => Promise<void>> {
  mkdirSync(join(folder, 'old'), { recursive: true, mode: 0o700 });
  const pairs = await mapWithYields(steps, async (step, index): Promise<[JournalEntry, Step]> => [
    {
      path: step.path,
      name: `.airlock-${basename(folder).slice(-12)}-${index}`,
      source: changesMode(step) ? null : await stagedSource(step, options.isMovable),
      mode: changesMode(step) && step.before?.type === 'folder' ? step.before.mode : undefined,
    },
    step,
  ]);
  const journal: Journal = { entries: pairs.map(([entry]) => entry), call: options.call };
  JOURNAL_RECORD.write(journalPath(folder), journal);
  for (const [entry, step] of pairs) {
    if (step.after && !changesMode(step)) await prepare(entry, step, options.preservesTimes);
    options.progress.done += 1 + step.beneath.length;
  }
  JOURNAL_RECORD.write(journalPath(folder), journal);
  await options.beforeCommit();
  for (const [entry, step] of pairs) {
    await commit(entry, step, options);
    options.progress.done += 1 + step.beneath.length;
  }
  return async () => {
    for (const [index, [entry, step]] of pairs.entries())
      if (step.before)
        await withNamesBeside(entry, (_target, _fresh, old) =>
          storeOldContent(old, oldContentPath(folder, index)),
        );
  };
}
