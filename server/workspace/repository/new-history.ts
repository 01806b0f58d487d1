// Tells whether a change set puts anything into a repository's history, and what content that history and git's index
// hold beside what the working files do.
import { join } from 'node:path';
import { isWithin } from '../../support/paths';
import type { ChangeSet, Entry } from '../files/change-set';
import { fileEntry } from '../files/entries';
import { entryOnDisk } from '../files/on-disk';
import type { RefOrigins } from './known-content/ref-origins';
import { idOfVersion, SUBMODULE_MODE, versionsOf } from './known-content/versions';
import { negated, type ObjectInspector, withInspector } from './reading/object-inspector';
import { changedRefs, HEAD, INDEX, Refs, type Root } from './reading/refs';
import { stagedRoots } from './reading/staged-files';
import { changesTo, findTouchedRepositories, type TouchedRepository } from './reading/touched-repositories';
import { linkedFolders } from './reading/working-files';

const BRANCH_OR_TAG = /^refs\/(heads|tags)\//;
/** A stash is no history. What it holds is new once a branch leads to it. */
const NO_HISTORY = /^stash@|^refs\/drafts\//;
/** A line of `git log --raw -z`, of a plain commit or a merge, with the path that follows it. */
const RAW_CHANGE = /:(?:\d{6} )+?(\d{6}) (?:[0-9a-f]{40,} )*([0-9a-f]{40,}) [A-Z]+\0([^\0]+)\0/g;

interface Setting {
  origins: RefOrigins;
  scratch: string;
  workspace: string;
}

interface Moves {
  /** The new and the old values of the branches, tags and detached heads that change. */
  fresh: Root[];
  old: Root[];
  /** What was history before, here or on one of the user's remotes. */
  known: Root[];
}

async function movesIn(touched: TouchedRepository, { origins }: Setting): Promise<Moves> {
  const [before, after] = [new Refs(touched.before, touched.folder), new Refs(touched.after, touched.folder)];
  const moves: Moves = { fresh: [], old: [], known: [] };
  for (const ref of (await changedRefs(touched)).refs.keys()) {
    const [old, fresh] = [before.id(ref), after.id(ref)];
    if (!fresh || fresh === old || !(BRANCH_OR_TAG.test(ref) || HEAD.test(ref))) continue;
    moves.fresh.push({ id: fresh, ref });
    if (old) moves.old.push({ id: old, ref });
  }
  if (moves.fresh.length === 0) return moves;
  const tips = (await before.tips()).filter(({ ref }) => !NO_HISTORY.test(ref));
  return { ...moves, known: [...tips, ...origins.fromRemotesAmong(await after.tips())] };
}

/** Whether the changes move a branch or a tag, or make one that leads to a new commit. */
export async function movesBranch(changes: ChangeSet, setting: Setting): Promise<boolean> {
  for (const touched of await findTouchedRepositories(changes)) {
    const { fresh, old, known } = await movesIn(touched, setting);
    const isNamed = ({ ref }: Root): boolean => BRANCH_OR_TAG.test(ref);
    if (old.some(isNamed)) return true;
    const commits = await withInspector(touched, setting, (git) =>
      git.commits(fresh.filter(isNamed), known, '-1'),
    );
    if (commits.length > 0) return true;
  }
  return false;
}

/** Lists the versions that some commits give files, each with that file's name. */
async function versionsIn(
  git: ObjectInspector,
  roots: Root[],
  excluded: Root[],
): Promise<[string, string][]> {
  if (roots.length === 0) return [];
  const args = 'log --stdin --ignore-missing --format= --raw -z -c --root --no-abbrev --no-renames'.split(
    ' ',
  );
  const listed = await git.ask(args, [...roots.map(({ id }) => id), ...negated(excluded)]);
  return [...listed.toString().matchAll(RAW_CHANGE)]
    .filter(([, mode]) => mode !== '000000' && mode !== SUBMODULE_MODE)
    .map(([, mode, id, name = '']) => [name, `${mode} ${id}`]);
}

async function newlyStashed(
  git: ObjectInspector,
  { folder, before, after }: TouchedRepository,
): Promise<[string, string][]> {
  const stashes = (await new Refs(after, folder).tips()).filter(({ ref }) => ref.startsWith('stash@'));
  return stashes.length > 0 ? versionsIn(git, stashes, await new Refs(before, folder).tips()) : [];
}

/** Lists the staged content that the repository did not have before. The `ref` of each is its file's name. */
async function newlyStaged(git: ObjectInspector, touched: TouchedRepository): Promise<Root[]> {
  const { folder, before, after } = touched;
  if (changesTo(touched, INDEX).length === 0) return [];
  const old = new Set(stagedRoots(before, folder).map(({ id }) => id));
  const staged = stagedRoots(after, folder).filter(({ id }) => !old.has(id));
  if (staged.length === 0) return [];
  const ids = staged.map(({ id }) => id);
  const answer: Buffer[] = [];
  const store = join(folder, 'objects');
  await git.stream(['cat-file', '--batch-check=%(objectname)'], ids, (piece) => answer.push(piece), store);
  const stored = new Set(Buffer.concat(answer).toString().split('\n'));
  // A partial clone stages content that it has never fetched.
  const present = new Set(await git.resolve(ids));
  return staged.filter(({ id }) => present.has(id) && !stored.has(id));
}

/** Whether the changes stage content that their repository did not have before. */
export async function stagesNewContent(changes: ChangeSet, setting: Setting): Promise<boolean> {
  for (const touched of await findTouchedRepositories(changes))
    if ((await withInspector(touched, setting, (git) => newlyStaged(git, touched))).length > 0) return true;
  return false;
}

/** A file's content as a new commit has it, or as the next commit would. */
export interface GitVersion {
  path: string;
  id: string;
  entry: Entry;
  how: 'committed' | 'staged' | 'stashed';
}

/**
 * Finds what new commits, the index and new stashes hold that is neither in the user's files, nor in the history that they replace,
 * nor what `shown` gives for that path. It reads the first `most` of those, and gives how many there are.
 */
export async function unseenInGit(
  changes: ChangeSet,
  shown: (path: string) => Entry | null,
  setting: Setting & { most: number; largest: number; withStashes: boolean },
): Promise<{ versions: GitVersion[]; total: number }> {
  const found = { versions: [] as GitVersion[], total: 0 };
  for (const touched of await findTouchedRepositories(changes)) {
    const { fresh, old, known } = await movesIn(touched, setting);
    const tops = linkedFolders(touched).map(([, top]) => top);
    await withInspector(touched, setting, async (git) => {
      const seen = new Set((await versionsIn(git, old, fresh)).map(([, version]) => idOfVersion(version)));
      const [committed, staged] = [await versionsIn(git, fresh, known), await newlyStaged(git, touched)];
      const stashed = setting.withStashes ? await newlyStashed(git, touched) : [];
      const candidates = [
        ...committed.map(([name, version]) => [name, idOfVersion(version), 'committed'] as const),
        ...staged.map(({ ref, id }) => [ref, id, 'staged'] as const),
        ...stashed.map(([name, version]) => [name, idOfVersion(version), 'stashed'] as const),
      ];
      for (const [name, id, how] of candidates) {
        const paths = (tops.length > 0 ? tops : [touched.folder]).map((top) =>
          join(top, name.replace(/(^|\/)\.\.(?=\/)/g, '$1--')),
        );
        const isHeld = (entry: Entry | null): boolean =>
          versionsOf(entry, id).some((one) => idOfVersion(one) === id);
        if (seen.has(id) || paths.some((path) => isHeld(shown(path)) || isHeld(entryOnDisk(path)))) continue;
        seen.add(id);
        if (found.total++ >= setting.most) continue;
        const size = Number(await git.ask(['cat-file', '-s', id]));
        // With a NUL in it, this is shown as a binary file is.
        const bytes =
          size <= setting.largest ? await git.ask(['cat-file', 'blob', id]) : Buffer.from(`\0${id}`);
        const path = paths.find((one) => isWithin(setting.workspace, one)) ?? paths[0] ?? name;
        found.versions.push({ path, id, entry: fileEntry(bytes, 0o644), how });
      }
    });
  }
  return found;
}
