// Finds the commits that can explain what a change set did to one worktree's files: those that git took content
// from, and those that hold what it replaced. It goes by the refs on both sides, and never by the command's words.
import { join } from 'node:path';
import type { ObjectInspector } from '../reading/object-inspector';
import { negated } from '../reading/object-inspector';
import { HEAD, Refs, type Root, TEMPORARY_REF } from '../reading/refs';
import type { TouchedRepository } from '../reading/touched-repositories';

/** Each source costs a listing of its tree, so there are at most this many of each kind. */
const MAX_OF_A_KIND = 6;
/** This many commits are searched for the original of a cherry-pick. */
const SEARCHED_COMMITS = 2000;

/** A commit that files were checked out or merged from. */
export interface Source {
  commit: string;
  /** A merge takes the difference between this commit and the source. */
  base?: string;
  /** It is a stash's commit of untracked files, which says nothing about the paths that it lacks. */
  isPartial?: boolean;
}

/** A merge that git may have made. Without `ours`, it was made into the working files. */
export interface Merge {
  ours?: string;
  base: string;
  theirs: string;
}

/** A commit that is still within a person's reach after the change set. */
export interface Holder {
  commit: string;
  /** Destroying this commit or stash would take it out of reach. */
  keeper: string;
}

export interface CommitRoles {
  sources: Source[];
  merges: Merge[];
  holders: Holder[];
  /** Those commits of the sources and the merges that no agent made. */
  trusted: Set<string>;
}

export interface WorktreeHistory {
  touched: TouchedRepository;
  git: ObjectInspector;
  /** It is named as by `Refs.worktrees`. */
  worktree: string;
  /** The tips before the change set. */
  tips: Root[];
  /** The roots that no agent set. */
  trusted: Root[];
}

const present = (ids: (string | undefined)[]): string[] => [...new Set(ids.flatMap((id) => id ?? []))];
const asRoots = (ids: string[]): Root[] => ids.map((id) => ({ id, ref: '' }));

/** Splits commits by whether `roots` reach them. For those beyond reach, `boundary` has the nearest that are not. */
async function walk(
  git: ObjectInspector,
  commits: string[],
  roots: Root[],
): Promise<{ reached: string[]; boundary: string[] }> {
  if (commits.length === 0) return { reached: [], boundary: [] };
  const args = ['rev-list', '--boundary', '--ignore-missing', '--stdin'];
  const lines = new Set((await git.ask(args, [...commits, ...negated(roots)])).toString().split('\n'));
  const boundary = [...lines].filter((line) => line.startsWith('-')).map((line) => line.slice(1));
  return { reached: commits.filter((id) => !lines.has(id)), boundary: boundary.slice(0, MAX_OF_A_KIND) };
}

/** Gives the commits themselves where `roots` reach them, and otherwise what they were built on. */
export async function nearestIn(git: ObjectInspector, commits: string[], roots: Root[]): Promise<string[]> {
  const { reached, boundary } = await walk(git, commits, roots);
  return present([...reached, ...boundary]);
}

async function mergeBase(git: ObjectInspector, one: string, other: string): Promise<string | undefined> {
  if (one === other) return one;
  // Git fails where the two have no history in common.
  const answer = await git.ask(['merge-base', one, other]).catch(() => '');
  return answer.toString().trim() || undefined;
}

/** A cherry-pick keeps its original's author, date and subject. */
async function findPicked(
  git: ObjectInspector,
  existing: Root[],
  from: string,
  to: string,
): Promise<Source[]> {
  const limit = `--max-count=${SEARCHED_COMMITS}`;
  const made = await git.commits(asRoots([to]), existing, limit);
  if (made.length === 0) return [];
  const stamps = new Set(made.map(({ author, subject }) => `${author} ${subject}`));
  const originals = (await git.commits(existing, asRoots([from]), limit))
    .filter(({ author, subject }) => stamps.has(`${author} ${subject}`))
    .slice(0, MAX_OF_A_KIND);
  const bases = await git.resolve(originals.map(({ id }) => `${id}^`));
  return originals.map(({ id }, index) => ({ commit: id, base: bases[index] }));
}

/** Lists each stash's commit, the one that it was made on, and the one of its untracked files. */
async function partsOfStashes(git: ObjectInspector, stashes: Root[]): Promise<(string | undefined)[][]> {
  const ids = present(stashes.map(({ id }) => id)).slice(0, MAX_OF_A_KIND);
  const parts = await git.resolve(ids.flatMap((id) => [`${id}^{commit}`, `${id}^1`, `${id}^3`]));
  return ids.map((_, index) => parts.slice(3 * index, 3 * index + 3));
}

/** Returns null where git has neither moved nor merged, and there is no stash that it could have used. */
export async function findCommitRoles(history: WorktreeHistory): Promise<CommitRoles | null> {
  const { touched, git, worktree, tips, trusted } = history;
  const [before, after] = [new Refs(touched.before, touched.folder), new Refs(touched.after, touched.folder)];
  const head = `${worktree}HEAD`;
  const merging = /^[0-9a-f]+/.exec(
    touched.after.text(join(touched.folder, worktree, 'MERGE_HEAD')) ?? '',
  )?.[0];
  const [oldStashes, stashes] = [before.stashes(), after.stashes()];
  const hasMoved = before.commitOf(head) !== after.commitOf(head);
  if (!hasMoved && !merging && oldStashes.length + stashes.length === 0) return null;

  // A ref can be made to name a tree, which no walk of history would list as an agent's.
  const named = [
    before.commitOf(head),
    after.commitOf(head),
    after.id(before.branchOf(head) ?? head),
    merging,
  ];
  const [from, to, leftBranch, merged] = await git.resolve(named.map((id) => `${id ?? 'none'}^{commit}`));
  const existing = tips.concat(trusted);
  const builtOn = await nearestIn(git, present([to, merged]), existing);
  const sources: Source[] = [];
  for (const commit of present([...builtOn, ...(await nearestIn(git, builtOn, trusted))]))
    sources.push({ commit, base: from && (await mergeBase(git, from, commit)) });
  if (from && to && hasMoved) sources.push(...(await findPicked(git, existing, from, to)));
  const merges: Merge[] = [];
  // One command may switch to a branch, and then merge or apply something there.
  const [ours, ...others] = builtOn;
  for (const theirs of others) {
    const base = ours && (await mergeBase(git, ours, theirs));
    if (base) merges.push({ ours, base, theirs });
  }
  const dropped = oldStashes.filter(({ id }) => !stashes.some((stash) => stash.id === id));
  for (const [commit, base, untracked] of await partsOfStashes(git, [...dropped, ...oldStashes])) {
    if (commit) sources.push({ commit, base });
    if (commit && base && ours && hasMoved) merges.push({ ours, base, theirs: commit });
    if (untracked) sources.push({ commit: untracked, isPartial: true });
  }
  for (const { commit, base } of sources) if (base && base !== commit) merges.push({ base, theirs: commit });

  // Nobody is asked before a detached HEAD moves on, or before a temporary ref that an agent made is deleted.
  const trustedIds = new Set(trusted.map(({ id }) => id));
  const lasting = (await after.tips()).filter(
    ({ ref, id }) =>
      !HEAD.test(ref) && !ref.startsWith('stash@') && (!TEMPORARY_REF.test(ref) || trustedIds.has(id)),
  );
  const bases = sources.map(({ base }) => base);
  const { reached } = await walk(git, present([from, leftBranch, ...bases]), lasting);
  const holders = reached.map((commit) => ({ commit, keeper: commit }));
  for (const [keeper = '', , untracked] of await partsOfStashes(git, stashes))
    for (const commit of present([keeper || undefined, untracked])) holders.push({ commit, keeper });

  const used = present([...sources.map(({ commit }) => commit), ...merges.map(({ base }) => base)]);
  return { sources, merges, holders, trusted: new Set((await walk(git, used, trusted)).reached) };
}
