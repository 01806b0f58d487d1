// Git changes a file by making NAME.lock, which fails if that exists, and renaming it. A landing takes the same
// locks, so that neither overwrites the other. They are written down first, for the next daemon to remove.

import { lstatSync, readdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { yieldToEventLoop } from '../../../support/event-loop';
import { errorCode, Refusal, unlessMissing } from '../../../support/errors';
import { newId } from '../../../support/ids';
import { logError } from '../../../support/log';
import { StoredRecord } from '../../../support/stored-record';
import { throughOpenFolder } from '../../paths/open-folder';
import { LOOSE_OBJECT, PACK } from '../reading/objects';
import { REF, REFLOG, refOfLog } from '../reading/refs';
import { ChangeSetSide } from '../reading/change-set-side';
import { changesTo, type TouchedRepository } from '../reading/touched-repositories';

const LONGEST_LOCK_WAIT_MS = 3000;
const POLL_MS = 15;
/** Git treats a `gc.pid` of this age as left over. */
const GC_LIFE_MS = 12 * 3_600_000;
const LOCKED =
  /^(worktrees\/[^/]+\/)?(index|config(\.worktree)?|packed-refs|shallow|[A-Z_]+_HEAD|reftable\/tables\.list|info\/sparse-checkout)$/;

/** Whether this file, named from its git folder, says that a git is at work. */
export const isLock = (name: string): boolean =>
  name.endsWith('.lock') || name === 'gc.pid' || name === 'packed-refs.new';

interface Locks {
  /** Each lock file contains this text, so that one of git's own locks is never mistaken for Airlock's. */
  mark: string;
  paths: string[];
}

const LOCKS_RECORD = new StoredRecord<Locks>({
  version: 1,
  schema: z.object({ mark: z.string(), paths: z.array(z.string()) }),
  onDamage: 'refuse',
});

const removesObjects = (touched: TouchedRepository): boolean =>
  [LOOSE_OBJECT, PACK].some((pattern) => changesTo(touched, pattern).some(([, { after }]) => !after));

function locksFor(touched: TouchedRepository): string[] {
  const names = changesTo(touched, /./).flatMap(([name, { after }]) => {
    if (REFLOG.test(name)) return [refOfLog(name)];
    if (REF.test(name)) return after ? [name] : [name, 'packed-refs'];
    return LOCKED.test(name) ? [name] : [];
  });
  if (removesObjects(touched)) names.push('gc.pid');
  // A lock whose removal a person has approved is not waited for.
  return names
    .map((name) => `${name}.lock`)
    .filter((name) => !touched.changes.has(name))
    .map((name) => join(touched.folder, name));
}

/** Returns the path of `gc.pid` if a `git gc` is still running, by the same test that git uses. */
function runningGc(touched: TouchedRepository): string | undefined {
  const path = join(touched.folder, 'gc.pid');
  const [, pid, host] = /^(\d+) (\S+)/.exec(new ChangeSetSide().text(path) ?? '') ?? [];
  const written = unlessMissing(() => lstatSync(path))?.mtimeMs ?? 0;
  if (!pid || written < Date.now() - GC_LIFE_MS || !removesObjects(touched)) return undefined;
  try {
    if (host === hostname()) process.kill(Number(pid), 0);
    return path;
  } catch (error) {
    return errorCode(error) === 'EPERM' ? path : undefined;
  }
}

/**
 * Takes a lock, or returns false if someone has it. A link is used where possible, because it gets its name and its
 * mark in one step.
 */
function tryLock(path: string, mark: string): boolean {
  try {
    // Git makes a ref's folder before its lock, so where there is no folder there is no lock.
    unlessMissing(() =>
      throughOpenFolder(path, (safePath) => {
        try {
          symlinkSync(mark, safePath);
        } catch {
          writeFileSync(safePath, mark, { flag: 'wx' });
        }
      }),
    );
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

function release({ mark, paths }: Locks): void {
  for (const path of paths) {
    const stats = unlessMissing(() => lstatSync(path));
    const content = stats?.isSymbolicLink()
      ? unlessMissing(() => readlinkSync(path))
      : stats?.size === mark.length && new ChangeSetSide().text(path);
    if (content === mark) rmSync(path, { force: true });
  }
}

/** Runs `work` while holding the locks of all that these changes write. `records` is a folder in Airlock's state. */
export async function withLocks<Result>(
  records: string,
  all: TouchedRepository[],
  work: () => Promise<Result>,
): Promise<Result> {
  const wanted = [...new Set(all.flatMap(locksFor))];
  if (wanted.length === 0) return work();
  // A lock file would stop its folder from being removed, so in such a folder Airlock only waits for other locks.
  const isStaying = (path: string): boolean => all[0]?.after.entry(dirname(path))?.type === 'folder';
  const locks = { mark: newId('airlock'), paths: wanted.filter(isStaying) };
  const watched = wanted.filter((path) => !isStaying(path));

  async function findBusy(): Promise<string | undefined> {
    for (const path of locks.paths) {
      await yieldToEventLoop();
      if (!tryLock(path, locks.mark)) return path;
    }
    return watched.find((path) => new ChangeSetSide().entry(path)) ?? all.map(runningGc).find(Boolean);
  }

  const record = join(records, `${locks.mark}.json`);
  LOCKS_RECORD.write(record, locks);
  try {
    const deadline = Date.now() + LONGEST_LOCK_WAIT_MS;
    for (let busy = await findBusy(); busy; busy = await findBusy()) {
      // All locks are released while waiting, because the git that holds this one may need another of them.
      release(locks);
      if (Date.now() > deadline)
        throw new Refusal(
          `another git holds ${busy}. Try again once it has ended; if none is running, the user can remove that file`,
        );
      await setTimeout(POLL_MS);
    }
    return await work();
  } finally {
    release(locks);
    rmSync(record, { force: true });
  }
}

/** Removes the locks that a daemon held when it was killed. */
export function releaseLeftLocks(records: string): void {
  for (const name of unlessMissing(() => readdirSync(records)) ?? []) {
    try {
      const locks = name.endsWith('.json') ? LOCKS_RECORD.read(join(records, name)) : undefined;
      if (locks) release(locks);
      rmSync(join(records, name), { force: true });
    } catch (error) {
      // One repository that cannot be reached must not stop the daemon. Its record stays for the next start.
      logError(error);
    }
  }
}
