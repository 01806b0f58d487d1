// SQLite keeps recent writes in a log beside the database, and a program that exits without closing it leaves them
// there. A log fits only the database that it was written against: replacing one of the two corrupts the pair. So a
// change to either is a conflict if somebody has written the other, though that file is no part of the change.
import { closeSync, lstatSync, openSync, readSync } from 'node:fs';
import { Refusal, unlessMissing } from '../../support/errors';
import { filterWithYields } from '../../support/event-loop';
import type { Change, ChangeSet } from '../files/change-set';
import { displayPath } from '../files/entries';

const COMPANION = /(?<=[^\\/])-(wal|shm|journal)$/;
const LOGS = ['-wal', '-journal'];
/** A database is a whole number of pages, which spares most files the search for a log. */
const SMALLEST_PAGE = 512;

/** Returns the database that a companion file belongs to. Any other path is returned as it is. */
export function databaseOf(path: string): string {
  return path.replace(COMPANION, '');
}

function isWrittenSince(path: string, time: number): boolean {
  const stats = unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
  return !!stats?.isFile() && stats.size > 0 && Math.floor(stats.mtimeMs) > time;
}

/** A finished journal may stay on disk, with zeros in place of its header. */
function hasHeader(path: string): boolean {
  const first = Buffer.alloc(1);
  unlessMissing(() => {
    const file = openSync(path, 'r');
    readSync(file, first);
    closeSync(file);
  });
  return first[0] !== 0;
}

/**
 * Finds the changes that would part a database from its log. `since` is when the files were last as the changes take
 * them to be, where that is known.
 */
export async function findPartedDatabases(changes: ChangeSet, since?: number): Promise<ChangeSet> {
  const paths = new Set(changes.map(({ path }) => path));
  function isParted({ path, before, after }: Change): boolean {
    const database = databaseOf(path);
    if (database === path) {
      if (before?.type !== 'file' || before.size % SMALLEST_PAGE !== 0) return false;
      const logs = LOGS.map((ending) => path + ending).filter((log) => !paths.has(log));
      return logs.some((log) => isWrittenSince(log, since ?? 0) && hasHeader(log));
    }
    if (paths.has(database) || path.endsWith('-shm') || after?.type !== 'file' || after.size === 0)
      return false;
    const written = since ?? after.modified;
    return written !== undefined && isWrittenSince(database, written);
  }
  return filterWithYields(changes, isParted);
}

export async function refuseIfDatabaseIsParted(
  root: string,
  changes: ChangeSet,
  since?: number,
): Promise<void> {
  const [parted] = await findPartedDatabases(changes, since);
  if (!parted) return;
  const name = displayPath(root, databaseOf(parted.path));
  throw new Refusal(
    `the database ${name} was written meanwhile, and this change would corrupt it. Leave it out, or have the change made again`,
  );
}
