// A landing compares each file that it replaces with what it was. Git's files also depend on each other, so a
// change set can clash with what someone has done to files that it leaves alone. Those clashes are found here.

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../../../support/errors';
import { type ObjectInspector, negated } from '../reading/object-inspector';
import { isRemoved } from '../losses/losses';
import { stagedRoots } from '../reading/staged-files';
import { findRemovedObjects } from '../reading/objects';
import { changedRefs, HEAD, logOf, REF, Refs, type Root, STASH, TABLES } from '../reading/refs';
import { ChangeSetSide } from '../reading/change-set-side';
import { changesTo, type TouchedRepository } from '../reading/touched-repositories';

/** File systems stamp a file with a clock that may be a tick behind. */
const TICK_MS = 10;

export interface Clash {
  path: string;
  /** These words follow the path in a sentence. */
  what: string;
}

/** Whether someone else has written this file since the change set was made. Without `since`, that is assumed. */
function isNewer({ folder, changes }: TouchedRepository, name: string, since: number | undefined): boolean {
  const changed = unlessMissing(() => lstatSync(join(folder, name)))?.ctimeMs;
  return changed !== undefined && !changes.has(name) && changed >= (since ?? 0) - TICK_MS;
}

/**
 * Finds the two clashes that comparing files misses: a ref has moved into `packed-refs`, or a HEAD and its branch
 * no longer fit together.
 */
function clashOfRefs(touched: TouchedRepository, since: number | undefined): Clash | undefined {
  const { folder, changes } = touched;
  // With reftables, any change to a ref changes the list of tables, which is compared like any other file.
  if (changesTo(touched, TABLES).length > 0) return undefined;
  const [now, after] = [new Refs(new ChangeSetSide(), folder), new Refs(touched.after, folder)];
  const isRepacked = isNewer(touched, 'packed-refs', since);
  for (const [ref, change] of changesTo(touched, REF)) {
    const packed = isRepacked && !new ChangeSetSide().entry(change.path) ? now.packed.get(ref) : undefined;
    // A reflog that changes too is compared like any file, and shows whether the ref has moved.
    const isVouchedFor = !change.before && changes.has(logOf(ref));
    if (packed && packed !== after.id(ref) && !isVouchedFor)
      return { path: change.path, what: 'changed meanwhile' };
    if (packed && !change.after) return { path: change.path, what: 'was packed meanwhile' };
  }

  for (const head of after.worktrees().map((worktree) => `${worktree}HEAD`)) {
    const branch = after.branchOf(head);
    if (!branch) continue;
    const path = join(folder, branch);
    if (changes.has(head)) {
      const wasThere = after.log(head).at(-1)?.to;
      if (
        changes.has(logOf(head)) &&
        wasThere &&
        wasThere !== after.id(branch) &&
        !changes.has(branch) &&
        after.log(head).length > now.log(head).length
      )
        return { path, what: 'changed meanwhile' };
    } else if (
      now.id(branch) !== after.id(branch) &&
      !changes.has(logOf(head)) &&
      isNewer(touched, head, since)
    ) {
      if (since !== undefined || (!after.id(branch) && now.log(head).length > 0))
        return { path, what: 'was checked out meanwhile' };
    }
  }
  return undefined;
}

/**
 * A ref that was made or moved meanwhile, or a file that was staged, may need an object that the change set
 * deletes.
 */
export async function clashOfRemoval(
  touched: TouchedRepository,
  git: ObjectInspector,
  since: number | undefined,
): Promise<Clash | undefined> {
  const { folder, after } = touched;
  const gone = await findRemovedObjects(touched);
  for (const id of await git.borrowed([...gone.keys()])) gone.delete(id);
  if (gone.size === 0) return undefined;
  const fileOf = ({ ref }: Root): string => {
    const name = ref.startsWith('stash@') ? STASH : ref;
    return ['reftable/tables.list', name].find((file) => after.entry(join(folder, file))) ?? 'packed-refs';
  };
  const tips = await new Refs(after, folder).tips();
  const fresh = new Set(tips.filter((tip) => isNewer(touched, fileOf(tip), since)));
  const old = tips.filter((tip) => !fresh.has(tip));
  const needed =
    fresh.size > 0
      ? await git.needed([...[...fresh].map(({ id }) => id), ...negated(old)], (id) => gone.has(id))
      : new Map<string, string>();
  if (needed.size > 0) {
    const commits = new Set(needed.values());
    const ref = (await git.commits([...fresh], old)).find(({ id }) => commits.has(id))?.ref ?? 'refs';
    return { path: join(folder, ref), what: 'changed meanwhile, and needs objects that this removes' };
  }

  // If old commits lose objects too, a person has approved that, and a refresh of the index must not block it.
  const isNeeded =
    isNewer(touched, 'index', since) && stagedRoots(after, folder).some(({ id }) => gone.has(id));
  const ids = old.map(({ id }) => id);
  if (!isNeeded || (await git.needed(ids, (id) => gone.has(id))).size > 0) return undefined;
  return { path: join(folder, 'index'), what: 'changed meanwhile, and needs objects that this removes' };
}

/** A `git gc` may have removed objects that were unreachable then, and that the change set points a ref at. */
async function clashOfPruning(
  touched: TouchedRepository,
  git: ObjectInspector,
  since: number | undefined,
): Promise<Clash | undefined> {
  const { folder } = touched;
  const [now, after] = [new Refs(new ChangeSetSide(), folder), new Refs(touched.after, folder)];
  const names = [...(await changedRefs(touched)).refs.keys()];
  const moved = names.flatMap((ref) =>
    after.id(ref) && after.id(ref) !== now.id(ref) ? [{ ref, id: after.id(ref) ?? '' }] : [],
  );
  if (moved.length === 0) return undefined;
  const stores = [
    'objects',
    ...new ChangeSetSide().list(join(folder, 'objects')).map((name) => `objects/${name}`),
  ];
  if (!stores.some((name) => isNewer(touched, name, since))) return undefined;

  const ids = moved.map(({ id }) => id);
  const tips = await now.tips();
  const found = await git.resolve(tips.map(({ id }) => id));
  // A partial clone lacks objects by design.
  const isPartial = new ChangeSetSide()
    .list(join(folder, 'objects', 'pack'))
    .some((name) => name.endsWith('.promisor'));
  const args = ['rev-list', '--objects', '--quiet', '--stdin', ...(isPartial ? ['--missing=allow-any'] : [])];
  if ((await git.stream(args, [...ids, ...negated(tips.filter((_, index) => found[index]))], () => {})) === 0)
    return undefined;
  return {
    path: join(folder, moved.find(({ ref }) => !HEAD.test(ref))?.ref ?? 'HEAD'),
    what: 'would point at commits that git has removed meanwhile',
  };
}

/** Removing a repository in which somebody has since made a ref would leave a broken repository behind. */
async function clashOfLeftovers(
  touched: TouchedRepository,
  since: number | undefined,
): Promise<Clash | undefined> {
  const { folder, after } = touched;
  const left = after.entry(join(folder, 'refs'))
    ? await after.files(folder, 'refs')
    : await new ChangeSetSide().files(folder, 'refs');
  const name = left.find((one) => isNewer(touched, one, since));
  return name === undefined ? undefined : { path: join(folder, name), what: 'changed meanwhile' };
}

/** Finds a ref that the change set deletes, and whose file is gone only because git has moved it into `packed-refs`. */
export function clashOfPacking(touched: TouchedRepository): Clash | undefined {
  const [now, before] = [
    new Refs(new ChangeSetSide(), touched.folder),
    new Refs(touched.before, touched.folder),
  ];
  const [, change] =
    changesTo(touched, REF).find(
      ([ref, { after }]) => !after && now.packed.has(ref) && now.packed.get(ref) === before.id(ref),
    ) ?? [];
  return change && !touched.changes.has('packed-refs')
    ? { path: change.path, what: 'was packed meanwhile' }
    : undefined;
}

/** Checks a change set that has not landed yet. `since` is when it was made, if that is known. */
export async function findClash(
  touched: TouchedRepository,
  git: ObjectInspector,
  since: number | undefined,
): Promise<Clash | undefined> {
  if (!touched.before.isGitFolder(touched.folder)) return undefined;
  if (isRemoved(touched)) return clashOfLeftovers(touched, since);
  return (
    clashOfRefs(touched, since) ??
    (await clashOfRemoval(touched, git, since)) ??
    (await clashOfPruning(touched, git, since))
  );
}
