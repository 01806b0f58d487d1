// Gathers, for each path, the changes that a rewind takes back.
import { yieldToEventLoop } from '../../support/event-loop';
import type { Change } from '../files/change-set';
import { entryOnDisk, pointsAtPath } from '../files/on-disk';
import { inEffect, type Landed, type Landings } from '../history/landings';

export interface Trail {
  /** Where the file is now, and where it was at first. The two differ if an agent renamed it. */
  path: string;
  firstPath: string;
  /** Oldest first. A step is marked as a revert where what it did counts as the person's own edit. */
  steps: (Change & { isRevert: boolean })[];
  isByProduct: boolean;
}

/** Lists what agents have landed since this time and is still in effect, with a person's reverts among it. */
export function landedSince(all: Landed[], time: number): Landed[] {
  // A person who redoes an earlier call has decided so since, and that is kept like any edit of theirs.
  const earlier = new Set(all.filter((landed) => landed.time <= time).map(({ call }) => call));
  return inEffect(all).filter(
    (landed) =>
      landed.time > time && landed.doubt !== 'unclaimed' && !(landed.redoes && earlier.has(landed.call)),
  );
}

const hashIn = (path: string, entry: Change['after']): string | undefined =>
  entry?.type === 'file' && entry.size > 0 && !pointsAtPath(path, entry) ? entry.hash : undefined;

/** Pairs each file that a landing made with the one of the same content that it deleted, where nothing is there since. */
function findMoves(landed: Landed, lastChangedBy: Map<string, Landed>): Map<Change, Change> {
  const deleted = new Map<string | undefined, Change>();
  for (const change of landed.changes) {
    const { path, before, after } = change;
    if (!after && lastChangedBy.get(path) === landed && !entryOnDisk(path))
      deleted.set(hashIn(path, before), change);
  }
  const moves = new Map<Change, Change>();
  for (const change of landed.changes) {
    const hash = change.before ? undefined : hashIn(change.path, change.after);
    const from = hash && deleted.get(hash);
    if (from && deleted.delete(hash)) moves.set(change, from);
  }
  return moves;
}

export async function findTrails(landings: Landings, all: Landed[], since: Landed[]): Promise<Trail[]> {
  const isSince = new Set(since);
  const changedEarlier = new Set(
    inEffect(all).flatMap((landed) =>
      isSince.has(landed) ? [] : landed.changes.map(({ path }) => landed.session + path),
    ),
  );
  const lastChangedBy = new Map(
    since.flatMap((landed) => landed.changes.map(({ path }) => [path, landed] as const)),
  );
  const trails = new Map<string, Trail>();
  for (const landed of since) {
    await yieldToEventLoop();
    const listed = new Set(landed.changes);
    for (const change of landings.allChanges(landed)) {
      const { path } = change;
      if (landed.undoes && !trails.has(path)) continue;
      // A revert of nothing but what is rewound anyway is one more step of the same work.
      const isRevert = landed.undoes !== undefined && changedEarlier.has(landed.session + path);
      const trail = trails.get(path) ?? {
        path,
        firstPath: path,
        steps: [],
        isByProduct: !listed.has(change),
      };
      trail.steps.push({ ...change, isRevert });
      trails.set(path, trail);
    }
    // A renamed file is one file, so that what a person has since written in it goes back to the old name with it.
    for (const [to, from] of findMoves(landed, lastChangedBy)) {
      const [old, fresh] = [trails.get(from.path), trails.get(to.path)];
      if (!old || fresh?.steps.length !== 1 || old.steps.some(({ after }) => pointsAtPath(old.path, after)))
        continue;
      const move = { path: to.path, before: from.before, after: to.after, isRevert: false };
      trails.set(to.path, { ...old, path: to.path, steps: [...old.steps.slice(0, -1), move] });
      trails.delete(from.path);
    }
  }
  return [...trails.values()];
}
