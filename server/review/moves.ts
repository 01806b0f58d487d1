import type { Change, ChangeSet, Entry } from '../workspace/files/change-set';
import { hashOf, textOf } from '../workspace/files/entries';

/** A command that deletes more files than this is clearing a folder, and only exact copies are looked for. */
const COMPARED_DELETIONS = 1000;

/** A cheap key that a file or a link shares with any exact copy of it. */
function shapeOf(entry: Entry | null): string | null {
  if (entry?.type === 'link') return entry.target;
  return entry?.type === 'file' && entry.size > 0 ? `${entry.size} bytes` : null;
}

function linesOf(entry: Entry | null): Set<string> {
  return new Set(textOf(entry)?.match(/\S.*/g));
}

function deletionsOf(changes: ChangeSet): ChangeSet {
  return changes.filter(({ before, after }) => before && before.type !== 'folder' && !after);
}

/** Pairs each deletion among `changes` with one of `writes` that has exactly its bytes. */
export function findExactMoves(changes: ChangeSet, writes: ChangeSet): [Change, Change][] {
  const deletions = deletionsOf(changes);
  const written = new Set(writes.map(({ after }) => shapeOf(after)));
  const candidates = deletions.filter(({ before }) => shapeOf(before) && written.has(shapeOf(before)));
  const deleted = new Set(candidates.map(({ before }) => shapeOf(before)));
  const byHash = new Map<string | null, Change[]>();
  for (const write of writes.filter(({ after }) => deleted.has(shapeOf(after)))) {
    const hash = hashOf(write.after);
    byHash
      .set(hash, byHash.get(hash) ?? [])
      .get(hash)
      ?.push(write);
  }
  // Where several files have the same bytes, each deletion takes a copy of its own while they last.
  return candidates.flatMap((deletion): [Change, Change][] => {
    const write = byHash.get(hashOf(deletion.before))?.pop();
    return write ? [[deletion, write]] : [];
  });
}

/** As in git, a new file that holds more than half of a deleted one's lines is that file, moved and edited. */
function editedMoves(deletions: ChangeSet, writes: ChangeSet): [Change, Change][] {
  const created = writes.filter(({ before }) => !before);
  if (created.length === 0 || Math.max(deletions.length, created.length) > COMPARED_DELETIONS) return [];
  const byLine = new Map(created.flatMap((write) => [...linesOf(write.after)].map((line) => [line, write])));
  return deletions.flatMap((deletion) => {
    const lines = linesOf(deletion.before);
    const shared = new Map<Change, number>();
    for (const line of lines) {
      const write = byLine.get(line);
      if (write) shared.set(write, (shared.get(write) ?? 0) + 1);
    }
    return [...shared]
      .filter(([, amount]) => amount * 2 > lines.size)
      .map(([write]): [Change, Change] => [deletion, write]);
  });
}

/** Pairs each deletion among `changes` with those of `writes` that carry its content on, under another name. */
export function findMoves(changes: ChangeSet, writes: ChangeSet): [deletion: Change, write: Change][] {
  const deletions = deletionsOf(changes);
  const written = writes.filter(({ after }) => after && after.type !== 'folder');
  if (deletions.length === 0 || written.length === 0) return [];
  return [...findExactMoves(deletions, written), ...editedMoves(deletions, written)];
}
