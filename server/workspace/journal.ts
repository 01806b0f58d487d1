import { chmodSync, existsSync, linkSync, lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { breathe, mapBreathing } from '../support/breathe';
import { errorCode, unlessMissing } from '../support/errors';
import { readRecord, writeRecord } from '../support/records';
import { changesMode, isOnDisk, type Step } from './apply-plan';
import { copyTree, removeTree } from './file-trees';
import { Conflict, whileFolderIsHeld } from './held-folder';
import { build, keepOwner, stagedSource } from './materialise';

const FORMAT = 1;

/**
 * Each step's new content is first put beside its path, as `NAME.new`; the old goes to `NAME.old`, and at
 * last into the store. So a commit is only renames within a folder, which a full disk cannot cut short.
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

export interface ApplyOptions {
  since: number | undefined;
  keepTimes: boolean;
  isMovable: (path: string) => boolean;
  /** Awaited when all is ready, before the first path is replaced. */
  beforeCommit(): Promise<void>;
}

function stampOf(path: string): string | undefined {
  const stats = unlessMissing(() => lstatSync(path, { bigint: true }));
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
  await breathe();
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

function commit(entry: Entry, step: Step, since: number | undefined): Promise<void> {
  return beside(entry, (held, fresh, old) => {
    const checked = stampOf(held);
    if (!isOnDisk(step.path, step.before, since)) throw new Conflict([step.path]);
    if (step.after?.type === 'folder' && changesMode(step)) return chmodSync(held, step.after.mode);
    if (step.before?.type === 'file' && step.after?.type === 'file') keepUnder(held, old);
    else if (step.before) renameSync(held, old);
    if (step.after) renameSync(fresh, held);
    // A save just after the check went into the old file, which the rollback brings back.
    if (step.before?.type === 'file' && stampOf(old) !== checked) throw new Conflict([step.path]);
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

function rollBack(entry: Entry): Promise<void> {
  return beside(entry, async (held, fresh, old) => {
    if (entry.mode !== undefined) return chmodSync(held, entry.mode);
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

function store(entry: Entry, kept: string): Promise<void> {
  return beside(entry, async (_held, _fresh, old) => {
    if (!stampOf(old) || moved(old, kept)) return;
    await removeTree(kept);
    await copyTree(old, kept);
    await removeTree(old);
  });
}

/** Ends an apply that was committed, or takes back one that was not. Safe to repeat after a crash. */
export async function closeJournal(folder: string, committed: boolean): Promise<void> {
  const path = join(folder, 'journal.json');
  const entries = readRecord<{ entries: Entry[] }>(path, FORMAT)?.entries ?? [];
  for (const [index, entry] of [...entries.entries()].reverse()) {
    try {
      await (committed ? store(entry, oldContentPath(folder, index)) : rollBack(entry));
    } catch (error) {
      // Its folder may have been deleted since, and all of this with it. One that became a link was never written through.
      const isGone = errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';
      if (!isGone && !(error instanceof Conflict)) throw error;
    }
  }
  rmSync(path, { force: true });
}

/** Carries out the steps under a journal in `folder`. The caller then commits or not, and closes the journal. */
export async function applySteps(folder: string, steps: Step[], options: ApplyOptions): Promise<void> {
  mkdirSync(join(folder, 'old'), { recursive: true, mode: 0o700 });
  const pairs = await mapBreathing(steps, (step, index): [Entry, Step] => [
    {
      path: step.path,
      name: `.airlock-${basename(folder).slice(-12)}-${index}`,
      source: changesMode(step) ? null : stagedSource(step, options.isMovable),
      mode: changesMode(step) && step.before?.type === 'folder' ? step.before.mode : undefined,
    },
    step,
  ]);
  const save = (): void =>
    writeRecord(join(folder, 'journal.json'), FORMAT, { entries: pairs.map(([entry]) => entry) });
  save();
  for (const [entry, step] of pairs)
    if (step.after && !changesMode(step)) await prepare(entry, step, options.keepTimes);
  save();
  await options.beforeCommit();
  for (const [entry, step] of pairs) await commit(entry, step, options.since);
}
