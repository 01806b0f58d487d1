// The history knows files by their paths. As git does, this takes a file for one that has gone if they share most lines.
import { basename } from 'node:path';
import type { Change } from '../files/change-set';
import { entryOnDisk } from '../files/on-disk';
import type { Landed } from '../history/landings';
import { storedLines } from './stored-lines';

/** A file's earlier name is sought among this many of the latest paths, of which this many are read. */
const MOST_SOUGHT = { paths: 2000, files: 50 };

type Side = 'before' | 'after';

function mostAlike(path: string, lines: string[], changes: Change[], side: Side): Change | undefined {
  const own = new Set(lines.filter((line) => /[\p{L}\p{N}]/u.test(line)));
  const hasSameName = (change: Change): number => Number(basename(change.path) === basename(path));
  let best: { change?: Change; share: number } = { share: 0 };
  for (const change of changes
    .toSorted((a, b) => hasSameName(b) - hasSameName(a))
    .slice(0, MOST_SOUGHT.files)) {
    const other = new Set(
      storedLines(change.path, change[side])?.filter((line) => /[\p{L}\p{N}]/u.test(line)),
    );
    const share = [...other].filter((line) => own.has(line)).length / Math.max(own.size, other.size, 1);
    if (share >= 0.5 && share > best.share) best = { change, share };
  }
  return best.change;
}

/** Finds the file that a landing deleted as it made one with these lines. */
export function renamedByLanding({ changes }: Landed, path: string, lines: string[]): Change | undefined {
  const deleted = changes.filter(({ before, after }) => before?.type === 'file' && !after);
  return mostAlike(path, lines, deleted, 'before');
}

/** Finds the path of a file that these landings left, that is no longer there, and that these lines came from. */
export function renamedByOthers(landings: Landed[], path: string, lines: string[]): string | undefined {
  const latest = new Map<string, Change>();
  for (const { changes } of landings.toReversed()) {
    for (const change of changes.slice(0, MOST_SOUGHT.paths - latest.size))
      if (!latest.has(change.path)) latest.set(change.path, change);
    if (latest.size >= MOST_SOUGHT.paths) break;
  }
  const gone = [...latest.values()].filter(
    (change) => change.after?.type === 'file' && !entryOnDisk(change.path),
  );
  return mostAlike(path, lines, gone, 'after')?.path;
}
