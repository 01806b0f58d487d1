import { join } from 'node:path';
import type { Examination, Loss } from './examination';
import { asLosses, withoutOwnCommits } from './lost-commits';
import { findRemovedObjects, LFS_OBJECT, removesContent } from '../reading/objects';
import { Refs } from '../reading/refs';
import { stagedRoots } from '../reading/staged-files';
import { changesTo } from '../reading/touched-repositories';

/** A plain `git gc` removes the unreachable objects that are older. */
const UNREACHABLE_LIFE_MS = 14 * 24 * 3_600_000;

/**
 * Finds the commits and staged files that would lack an object, and the recent unreachable commits that would be
 * deleted.
 */
export async function findLostObjects(examination: Examination): Promise<Loss[]> {
  const { touched, git } = examination;
  const gone = await findRemovedObjects(touched);
  for (const id of await git.borrowed([...gone.keys()])) gone.delete(id);
  if (gone.size === 0) return [];
  const refs = new Refs(touched.after, touched.folder);
  const tips = await refs.tips();
  const logged = await refs.logged();
  const roots = tips.concat(logged);

  const needed = await git.needed([...new Set(roots.map(({ id }) => id))], (id) => gone.has(id));
  const damaged = new Map([...needed].map(([id, commit]) => [commit, gone.get(id)?.path ?? '']));
  // Refs are walked before reflogs, so that a commit is named by its branch wherever it has one.
  const reached = damaged.size > 0 ? [await git.commits(tips, []), await git.commits(logged, tips)] : [];
  const broken = reached.flat().filter(({ id }) => damaged.has(id));
  const tags = tips.flatMap(({ id, ref }): Loss[] => {
    const path = damaged.has(id) ? undefined : gone.get(id)?.path;
    return path ? [{ kind: 'tag', id, subject: ref.replace('refs/tags/', ''), ref, path }] : [];
  });
  const staged = stagedRoots(touched.after, touched.folder).flatMap(({ id, ref }): Loss[] => {
    const path = needed.has(id) ? undefined : gone.get(id)?.path;
    return path ? [{ kind: 'staged file', id, subject: ref, ref: 'index', path }] : [];
  });

  const oldest = Date.now() - UNREACHABLE_LIFE_MS;
  const loose = [...gone].filter(([id, { written = Infinity }]) => !needed.has(id) && written > oldest);
  const unreachable = await git.commits(
    loose.map(([id]) => ({ id, ref: 'no ref' })),
    [],
    '--no-walk',
  );
  const recent = unreachable.filter(({ id, committed }) => (gone.get(id)?.written ?? committed) > oldest);
  return [
    ...asLosses(broken, ({ id }) => damaged.get(id) ?? ''),
    ...tags,
    ...staged,
    ...asLosses(await withoutOwnCommits(examination, recent, tips), ({ id }) => gone.get(id)?.path ?? ''),
  ];
}

/** Finds losses outside git's own store: objects of Git LFS, and stores that are borrowed from another repository. */
export async function findLostStores({ touched, own }: Examination): Promise<Loss[]> {
  const losses: Loss[] = [];
  for (const [name, { path, before, after }] of changesTo(touched, LFS_OBJECT)) {
    const id = name.slice(-64);
    if (removesContent(before, after) && !(await own())(id))
      losses.push({ kind: 'LFS object', id, subject: '', ref: 'lfs/objects', path });
  }
  const path = join(touched.folder, 'objects', 'info', 'alternates');
  if (!touched.after.isChanged(path)) return losses;
  const remaining = new Set(touched.after.text(path)?.split('\n'));
  for (const subject of touched.before.text(path)?.split('\n') ?? [])
    if (subject && !remaining.has(subject))
      losses.push({ kind: 'borrowed store', id: '', subject, ref: 'objects/info/alternates', path });
  return losses;
}
