import { dirname } from 'node:path';
import type { Change, ChangeSet } from '../workspace/files/change-set';
import { databaseOf } from '../workspace/in-use/databases';
import { findExactMoves, findMoves } from './moves';

/** In a larger review only exact copies are shown as renames, since comparing lines would hold up other calls. */
const COMPARED_FOR_DISPLAY = 100;

/** The folders that are created or deleted only along with things inside them. Nobody is asked about those. */
export function findContainers(changes: ChangeSet): Set<Change> {
  const parents = new Set(changes.map(({ path }) => dirname(path)));
  return new Set(
    changes.filter(
      ({ path, before, after }) =>
        !(before && after) && (before ?? after)?.type === 'folder' && parents.has(path),
    ),
  );
}

/** For each created file that carries on a deleted one's content, that deletion. No file is in two pairs. */
export function findRenames(changes: ChangeSet): Map<Change, Change> {
  const created = changes.filter(({ before }) => !before);
  const find = changes.length > COMPARED_FOR_DISPLAY ? findExactMoves : findMoves;
  const renames = new Map<Change, Change>();
  const paired = new Set<Change>();
  for (const [deletion, creation] of find(changes, created)) {
    if (paired.has(deletion) || renames.has(creation)) continue;
    renames.set(creation, deletion);
    paired.add(deletion);
  }
  return renames;
}

/**
 * Ranks changes, 0 being the first to land, so that each rank can land without the higher ones and lose
 * nothing: `rankOf` is asked about all but containers, and a change is held back for those it depends on.
 */
export function rankChanges(changes: ChangeSet, rankOf: (change: Change) => number): Map<Change, number> {
  const containers = findContainers(changes);
  const ranks = new Map(
    changes.filter((change) => !containers.has(change)).map((change) => [change, rankOf(change)]),
  );
  const rank = (change: Change): number => ranks.get(change) ?? 0;

  // Half a rename must not delete the only copy.
  const heldBack = changes.filter((change) => rank(change) > 0);
  for (const [deleted, written] of findMoves(changes, heldBack)) {
    ranks.set(deleted, Math.max(rank(deleted), rank(written)));
  }

  // A database beside a journal that belongs to another version of it is corrupt.
  const databases = new Map<string, number>();
  for (const change of heldBack) {
    const database = databaseOf(change.path);
    databases.set(database, Math.max(databases.get(database) ?? 0, rank(change)));
  }
  for (const change of heldBack.length > 0 ? changes : []) {
    const highest = databases.get(databaseOf(change.path)) ?? 0;
    if (highest > rank(change)) ranks.set(change, highest);
  }

  // A file that becomes a folder, or the reverse, goes together with all that is beneath it.
  for (const { path, before, after } of changes) {
    if (!before || !after || (before.type === 'folder') === (after.type === 'folder')) continue;
    const group = changes.filter((other) => other.path === path || other.path.startsWith(`${path}/`));
    const highest = group.reduce((most, change) => Math.max(most, rank(change)), 0);
    for (const change of group) ranks.set(change, highest);
  }

  // A new folder comes with the first thing in it, and an old one goes with the last.
  const inside = new Map<string, { lowest: number; highest: number }>();
  for (const change of changes.toReversed()) {
    const children = inside.get(change.path);
    if (children && containers.has(change))
      ranks.set(change, change.after ? children.lowest : children.highest);
    const own = rank(change);
    const { lowest, highest } = inside.get(dirname(change.path)) ?? { lowest: own, highest: own };
    inside.set(dirname(change.path), { lowest: Math.min(lowest, own), highest: Math.max(highest, own) });
  }
  return ranks;
}
