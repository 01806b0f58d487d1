// Finds the history that a change set destroys, by comparing each git folder before and after it. How the change
// was made plays no part, so `git branch -D`, `rm` and an edit of `packed-refs` all come to the same.

import { join } from 'node:path';
import { describeError } from '../../../support/errors';
import type { ChangeSet } from '../../files/change-set';
import { findDamagedFiles } from './damaged-files';
import type { Examination, Loss } from './examination';
import { withInspector } from '../reading/object-inspector';
import { asLosses, findLostCommits, withoutOwnCommits } from './lost-commits';
import { findLostObjects, findLostStores } from './lost-objects';
import { findLostStaging } from './lost-staging';
import { findOwnObjects, type IsOwn, type LandingRecords, type SessionInWorkspace } from './own-objects';
import { HEAD, Refs } from '../reading/refs';
import { changesTo, findTouchedRepositories, type TouchedRepository } from '../reading/touched-repositories';

export type { Loss };

/** Whether git can no longer open the folder. */
export function isRemoved({ folder, before, after }: TouchedRepository): boolean {
  const opens = /^(ref:\s*refs\/|[0-9a-f]{40})/.test(after.text(join(folder, 'HEAD')) ?? 'ref: refs/');
  return before.isGitFolder(folder) && !(after.isGitFolder(folder) && opens);
}

/** Whether a new git folder has each file of this one, which was therefore only moved. */
function isMoved(old: TouchedRepository, all: TouchedRepository[]): boolean {
  const essential = changesTo(old, /^(objects|refs|logs|lfs|reftable)\/|^(HEAD|packed-refs)$/);
  return all.some(
    ({ folder, before, changes }) =>
      !before.isGitFolder(folder) &&
      essential.every(([name, { before: entry }]) => {
        const copy = changes.get(name)?.after;
        return entry?.type !== 'file' || (copy?.type === 'file' && copy.size === entry.size);
      }),
  );
}

async function findAllLost(examination: Examination): Promise<Loss[]> {
  const { touched, git } = examination;
  const commits = await git.commits(await new Refs(touched.before, touched.folder).tips(), []);
  const [[, change] = []] = [...changesTo(touched, HEAD), ...changesTo(touched, /./), ...touched.changes];
  return [
    ...asLosses(await withoutOwnCommits(examination, commits, []), () => change?.path ?? touched.folder),
    ...(await findLostStaging(examination)),
    ...(await findLostStores(examination)),
  ];
}

async function findLossesIn(examination: Examination): Promise<Loss[]> {
  if (isRemoved(examination.touched)) return findAllLost(examination);
  const losses: Loss[][] = [];
  for (const find of [findLostCommits, findLostObjects, findLostStaging, findLostStores])
    losses.push(await find(examination));
  const lost = losses.flat();
  // A file whose damage loses something is named by that loss.
  const damaged = findDamagedFiles(examination).filter(
    ({ path }) => !lost.some((loss) => loss.path === path),
  );
  return [...lost, ...damaged];
}

interface LossSetting {
  landings: LandingRecords;
  /** A folder for git to work in. */
  scratch: string;
  /** The commits and stashes that hold the user's work, whoever made them. */
  keepers?: ReadonlySet<string>;
}

/** Finds what a change set destroys that is not the session's own work. */
export async function findLosses(
  changes: ChangeSet,
  origin: SessionInWorkspace,
  { landings, scratch, keepers }: LossSetting,
): Promise<Loss[]> {
  const all = await findTouchedRepositories(changes);
  const losses = new Map<string, Loss>();
  for (const touched of all) {
    if (!touched.before.isGitFolder(touched.folder) || (isRemoved(touched) && isMoved(touched, all)))
      continue;
    let isOwn: Promise<IsOwn> | undefined;
    const own = (): Promise<IsOwn> =>
      (isOwn ??= findOwnObjects(landings, origin, touched).then(
        (isMade) => (id) => isMade(id) && !keepers?.has(id),
      ));
    const found = await withInspector(touched, { scratch, workspace: origin.workspace }, (git) =>
      findLossesIn({ touched, git, own }),
    ).catch((error: unknown): Loss[] => {
      // What cannot be checked may be a loss.
      const [change] = [...changesTo(touched, /./), ...touched.changes].map(([, one]) => one);
      return [{ kind: 'unknown', id: '', subject: describeError(error), ref: '', path: change?.path ?? '' }];
    });
    for (const loss of found) {
      const key = `${touched.folder} ${loss.id || loss.subject}`;
      if (!losses.has(key)) losses.set(key, loss);
    }
  }
  return [...losses.values()];
}
