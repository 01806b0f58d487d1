import { dirname } from 'node:path';
import type { Change, ChangeSet } from '../workspace/change-set';
import { hashOf } from '../workspace/entries';
import { databaseOf } from '../workspace/in-use/in-use';
import { findMoves } from './moves';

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

/** For each created file that has the bytes of a deleted one, that deletion. */
export function findRenames(deletions: ChangeSet, creations: ChangeSet): Map<Change, Change> {
  const sizeOf = (entry: Change['before']): number => (entry?.type === 'file' ? entry.size : 0);
  const created = creations.filter(({ before, after }) => !before && sizeOf(after) > 0);
  const sizes = new Set(created.map(({ after }) => sizeOf(after)));
  const deleted = deletions.filter(({ before, after }) => !after && sizes.has(sizeOf(before)));
  const byHash = new Map(deleted.map((change) => [hashOf(change.before), change]));
  const renames = new Map<Change, Change>();
  for (const change of byHash.size > 0 ? created : []) {
    const hash = hashOf(change.after);
    const source = byHash.get(hash);
    if (source) renames.set(change, source);
    byHash.delete(hash);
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
  const held = changes.filter((change) => rank(change) > 0);
  for (const [deleted, written] of findMoves(changes, held)) {
    ranks.set(deleted, Math.max(rank(deleted), rank(written)));
  }

  // A database beside a journal that belongs to another version of it is corrupt.
  const databases = new Map<string, number>();
  for (const change of held) {
    const database = databaseOf(change.path);
    databases.set(database, Math.max(databases.get(database) ?? 0, rank(change)));
  }
  for (const change of held.length > 0 ? changes : []) {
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
