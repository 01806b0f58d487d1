import { mapWithYields } from '../../support/event-loop';
import { Refusal } from '../../support/errors';
import { planSteps } from '../landing/steps';
import type { Change, ChangeSet } from '../files/change-set';
import { Conflict } from '../paths/open-folder';
import { clashOfPacking } from '../repository/landing/clashes';
import { findTouchedRepositories } from '../repository/reading/touched-repositories';
import type { Landed, Landings } from './landings';
import { redateIfUnchanged, requireIntact } from './sealed-contents';
import { wasTrimmed } from './pruning';

const GIT_OBJECTS = /^(.*?\.git)[\\/](.*[\\/])?objects([\\/]|$)/;

/** Leaves out deletions of git's objects, which later commits may need, unless the whole repository is deleted. */
function withoutDeletingGitObjects(changes: Change[]): Change[] {
  const deleted = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  return changes.filter(({ path, after }) => {
    const repository = after ? undefined : GIT_OBJECTS.exec(path)?.[1];
    return repository === undefined || deleted.has(repository);
  });
}

export function reversed(changes: ChangeSet): ChangeSet {
  return withoutDeletingGitObjects(
    changes.map(({ path, before, after }) => ({ path, before: after, after: before })),
  );
}

/** Returns a lookup of changes by path. They are not read until the first lookup, which seldom happens. */
export function changesByPath(read: () => ChangeSet): (path: string) => Change[] {
  let index: Map<string, Change[]> | undefined;
  return (path) => {
    if (!index) {
      index = new Map();
      for (const change of read()) {
        const known = index.get(change.path);
        if (known) known.push(change);
        else index.set(change.path, [change]);
      }
    }
    return index.get(path) ?? [];
  };
}

export interface Reversal {
  /** Changes that the disk already reflects are left out. */
  changes: ChangeSet;
  quiet: Set<string>;
}

/**
 * Returns the changes that take back one call's landings. Throws `Conflict` if a file has changed since, unless `adapt`
 * has made its change fit.
 */
export async function reversalOf(
  landings: Landings,
  parts: [Landed, ...Landed[]],
  adapt?: (changes: ChangeSet) => Promise<ChangeSet>,
): Promise<Reversal> {
  const [{ workspace, call, id }] = parts;
  if (parts.some((part) => wasTrimmed(landings.slotOf(part)))) {
    throw new Refusal(
      `what ${call} replaced was too large to keep any longer. An earlier call can still be undone by its id`,
    );
  }
  const net = new Map<string, Change>();
  for (const change of parts.flatMap((part) => landings.allChanges(part))) {
    const earlier = net.get(change.path);
    net.set(change.path, earlier ? { ...change, before: earlier.before } : change);
  }
  const laterChanges = changesByPath(() =>
    landings.of(workspace).flatMap((landed) => (landed.id > id ? landings.allChanges(landed) : [])),
  );
  const exact = await mapWithYields(
    reversed([...net.values()].sort((a, b) => a.path.length - b.path.length)),
    async ({ path, before, after }) => ({
      path,
      before: await redateIfUnchanged(path, before, () => laterChanges(path)),
      after,
    }),
  );
  const changes = (await adapt?.(exact)) ?? exact;
  await requireIntact(workspace, changes);
  // A packed ref has no file, and would otherwise look as if it had been taken back already.
  const clash = (await findTouchedRepositories(changes)).map(clashOfPacking).find(Boolean);
  if (clash) throw new Conflict([clash.path], clash.what);
  const steps = await planSteps(changes);
  const due = new Set(steps.flatMap((step) => [step, ...step.beneath]).map(({ path }) => path));
  const listed = new Set(parts.flatMap((part) => part.changes).map(({ path }) => path));
  return {
    changes: changes.filter(({ path }) => due.has(path)),
    quiet: new Set([...net.keys()].filter((path) => !listed.has(path))),
  };
}
