import { chmodSync, existsSync, linkSync, lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { yieldToEventLoop, mapWithYields } from '../../support/event-loop';
import { errorCode, unlessMissing } from '../../support/errors';
import { StoredRecord } from '../../support/stored-record';
import { checkOnDisk } from './apply-plan';
import { copyTree, removeTree } from './file-trees';
import { Conflict, whileFolderIsHeld } from '../paths/held-folder';
import { build, keepOwner, stagedSource } from './materialise';
import { changesMode, type Step } from './steps';

/**
 * Each step's new content is first put beside its path, as `NAME.new`; the old goes to `NAME.old`, and
 * from there into the store. So the paths change only by renames within a folder, which a full disk cannot cut
 * short. The landing counts once the store has all the old content, and until then it can be rolled back.
 */
interface Entry {
  path: string;
  name: string;
  /** Where the new content was moved from. */
  source: string | null;
  /** Identifies the new content. Set once all of it is in place beside its path. */
  stamp?: string;
  /** A folder's mode before, where only that changes. */
  mode?: number;
}

interface Journal {
  entries: Entry[];
  /** The call that lands. Journals of earlier versions name none, and store the old content only as they close. */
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
  /** When the steps were checked against the disk. */
  planned: number;
  since: number | undefined;
  keepTimes: boolean;
  isMovable: (path: string) => boolean;
  /** Awaited when all is ready, before the first path is replaced. */
  beforeCommit(): Promise<void>;
}

function stampOf(path: string): string | undefined {
  const stats = unlessMissing(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}

/** Renames where it can; false where the two are on different file systems. */
function moved(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (errorCode(error) === 'EXDEV') return false;
    throw error;
  }
}

async function beside(
  { path, name }: Entry,
  use: (held: string, fresh: string, old: string) => void | Promise<void>,
): Promise<void> {
  await yieldToEventLoop();
  await whileFolderIsHeld(path, async (held) =>
    use(held, join(dirname(held), `${name}.new`), join(dirname(held), `${name}.old`)),
  );
}

function prepare(entry: Entry, step: Step, keepTimes: boolean): Promise<void> {
  return beside(entry, async (held, fresh) => {
    if (!entry.source || !moved(entry.source, fresh)) await build(fresh, step, keepTimes);
    if (step.before) keepOwner(fresh, lstatSync(held));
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

function commit(entry: Entry, step: Step, { since, planned }: ApplyOptions): Promise<void> {
  return beside(entry, async (held, fresh, old) => {
    const checked = stampOf(held);
    if (!(await checkOnDisk(step.path, step.before, since))) throw new Conflict([step.path]);
    if (step.after?.type === 'folder' && changesMode(step)) return chmodSync(held, step.after.mode);
    if (step.before?.type === 'file' && step.after?.type === 'file') keepUnder(held, old);
    else if (step.before) renameSync(held, old);
    if (step.after) renameSync(fresh, held);
    // A save just after the check went into the old file, which the rollback brings back.
    if (step.before?.type === 'file' && stampOf(old) !== checked) throw new Conflict([step.path]);
    if (step.before?.type === 'folder' && (await wasWorkedIn(old, step, planned)))
      throw new Conflict([step.path]);
  });
}

/** By a second name where the file system has those, so that the path is never missing. */
function keepUnder(path: string, old: string): void {
  try {
    linkSync(path, old);
  } catch {
    renameSync(path, old);
  }
}

function rollBack(entry: Entry, kept: string): Promise<void> {
  return beside(entry, async (held, fresh, old) => {
    if (entry.mode !== undefined) return chmodSync(held, entry.mode);
    if (!stampOf(old) && stampOf(kept)) moved(kept, old);
    if (entry.stamp && stampOf(held) === entry.stamp) renameSync(held, fresh);
    // Anything else at the path is the original, or what the user has written since.
    if (stampOf(old) && !stampOf(held)) renameSync(old, held);
    else if ([old, held].every((path) => stampOf(path) && lstatSync(path).isDirectory()))
      await copyTree(old, held);
    await removeTree(old);
    const canGoBack =
      entry.source && stampOf(fresh) && !stampOf(entry.source) && existsSync(dirname(entry.source));
    if (!(canGoBack && entry.source && moved(fresh, entry.source))) await removeTree(fresh);
  });
}

/** Where the old content of step `index` is kept. */
export function oldContentPath(folder: string, index: number): string {
  return join(folder, 'old', String(index));
}

/** To another file system it is copied, and `old` stays for a rollback. */
async function store(old: string, kept: string): Promise<void> {
  if (!stampOf(old) || moved(old, kept)) return;
  await removeTree(kept);
  await copyTree(old, kept);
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
    const kept = oldContentPath(folder, index);
    try {
      if (!committed) await rollBack(entry, kept);
      else
        await beside(entry, async (_held, _fresh, old) => {
          if (!call) await store(old, kept);
          await removeTree(old);
        });
    } catch (error) {
      // Its folder may have been deleted since, and all of this with it. One that became a link was never written through.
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
  const pairs = await mapWithYields(steps, async (step, index): Promise<[Entry, Step]> => [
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
  for (const [entry, step] of pairs)
    if (step.after && !changesMode(step)) await prepare(entry, step, options.keepTimes);
  JOURNAL_RECORD.write(journalPath(folder), journal);
  await options.beforeCommit();
  for (const [entry, step] of pairs) await commit(entry, step, options);
  return async () => {
    for (const [index, [entry, step]] of pairs.entries())
      if (step.before) await beside(entry, (_held, _fresh, old) => store(old, oldContentPath(folder, index)));
  };
}
