// Reverts refused changes that are on disk. A person may have worked on the same files since, and that work stays.
import { rankChanges } from '../../../review/grouping';
import type { Change, ChangeSet } from '../../../workspace/files/change-set';
import { fileEntry, textOf } from '../../../workspace/files/entries';
import { entryOnDisk, isOnDisk, pointsAtPath } from '../../../workspace/files/on-disk';
import { mergeText } from '../../../workspace/files/text-edits';
import type { History } from '../../../workspace/history/history';
import type { Origin } from '../../../workspace/history/landings';
import { findPartedDatabases } from '../../../workspace/in-use/databases';
import { type BusyFiles, findBusyFiles } from '../busy-files';

export interface PutBack {
  /** These files were edited since, in a way that cannot be told apart from the change. They stay as they are. */
  edited: string[];
  busy: BusyFiles;
}

/** Where somebody has since saved other lines of the file, gives the change as if it had been made after that save. */
function besideLaterSave(change: Change): Change {
  const { path, before, after } = change;
  if (before?.type !== 'file' || after?.type !== 'file' || pointsAtPath(path, after)) return change;
  const now = entryOnDisk(path);
  if (now?.type !== 'file' || now.size < 0) return change;
  const [old, written, saved] = [textOf(before), textOf(after), textOf(now)];
  if (old === null || written === null || saved === null) return change;
  const { text, conflict } = mergeText(written, saved, old);
  if (conflict) return change;
  const mode = now.mode === after.mode ? before.mode : now.mode;
  return { path, before: fileEntry(Buffer.from(text), mode), after: fileEntry(Buffer.from(saved), now.mode) };
}

export async function putBack(
  history: History,
  refused: ChangeSet,
  origin: Origin,
  since: number,
): Promise<PutBack> {
  const changes = refused.map((change) =>
    isOnDisk(change.path, change.after, since) ? change : besideLaterSave(change),
  );
  const reversal = changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
  const busy = await findBusyFiles(origin.workspace, reversal, { exceptAgents: true });
  const parted = new Set((await findPartedDatabases(reversal, since)).map(({ path }) => path));
  const ranks = rankChanges(changes, ({ path, after }) =>
    Number(busy.has(path) || parted.has(path) || !isOnDisk(path, after, since)),
  );
  await history.revert(
    changes.filter((change) => ranks.get(change) === 0),
    origin,
    since,
  );
  const staying = changes.filter((change) => ranks.get(change) !== 0).map(({ path }) => path);
  return { edited: staying.filter((path) => !busy.has(path)), busy };
}
