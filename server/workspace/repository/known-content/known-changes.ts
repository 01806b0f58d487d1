// Finds the changes of working files that bring nothing new and lose nothing, as those of a switch, a stash or a clean
// merge. Such a change is one of two things:
//
// - It replaces what git still holds with a known version from a commit that git moved to or applied.
// - It is the clean merge of the file with the difference between two known versions.
//
// A version is known if a commit that no agent made has it at that path, or if that path has held it on disk
// in one of the repository's worktrees.
import { join, sep } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { isBeneath, isWithin } from '../../../support/paths';
import type { Change, ChangeSet, Entry } from '../../files/change-set';
import { fileEntry, textOf } from '../../files/entries';
import { mergeText } from '../../files/text-edits';
import { type ObjectInspector, withInspector } from '../reading/object-inspector';
import { Refs } from '../reading/refs';
import { findTouchedRepositories, type TouchedRepository } from '../reading/touched-repositories';
import { linkedFolders } from '../reading/working-files';
import { type CommitRoles, findCommitRoles } from './commit-roles';
import type { RefOrigins } from './ref-origins';
import { findRegistration, findRoutineRecords, findSubmodule } from './submodules';
import { ABSENT, idOfVersion, SUBMODULE_MODE, TreeVersions, versionsOf } from './versions';

/** Each merge starts git for each of its sides. Beyond this many in one worktree, the rest is left to a review. */
const MAX_MERGES = 200;

export interface KnownChange {
  /** The commit or stash that holds the replaced content. */
  keeper?: string;
  /** Whether the new content is at the tip of a local branch that no agent set. */
  isOnBranch: boolean;
  /** This is set for one of git's own files, which git wrote to set a submodule up. */
  isRecord?: true;
}

const RECORD: KnownChange = { isOnBranch: false, isRecord: true };

export interface KnownContentSetting {
  origins: RefOrigins;
  /** Lists what a path has held on disk, as far as the undo history remembers. */
  earlierEntries: (path: string) => (Entry | null)[];
  scratch: string;
  workspace: string;
}

/** What is known of the commits behind the changes in one worktree. */
interface Evidence extends CommitRoles {
  /** Lists what the file of this name has held, in any worktree of the repository. */
  earlierEntries: (name: string) => (Entry | null)[];
  git: ObjectInspector;
  trees: TreeVersions;
  /** The tips of the local branches that no agent set. */
  branches: Set<string>;
  /** An id of this repository, which shows its hash function. */
  like: string;
  mergesLeft: number;
}

const withoutReturns = (text: string | null): string | null => text?.replaceAll('\r\n', '\n') ?? null;

/** `ours` is undefined where it is the working file. */
async function isCleanMerge(
  git: ObjectInspector,
  change: Change,
  versions: { ours?: string; base: string; theirs: string },
): Promise<boolean> {
  const textIn = async (version: string | undefined): Promise<string | null> => {
    const entry = version
      ? fileEntry(await git.ask(['cat-file', 'blob', idOfVersion(version)]), 0)
      : change.before;
    return withoutReturns(textOf(entry));
  };
  const result = withoutReturns(textOf(change.after));
  if (result === null) return false;
  const [ours, base, theirs] = await Promise.all([
    textIn(versions.ours),
    textIn(versions.base),
    textIn(versions.theirs),
  ]);
  if (ours === null || base === null || theirs === null) return false;
  const { text, conflict } = mergeText(base, theirs, ours);
  return !conflict && text === result;
}

async function examineChange(
  evidence: Evidence,
  change: Change,
  name: string,
): Promise<KnownChange | undefined> {
  const { trees, sources, holders, trusted, branches, like } = evidence;
  const [before, after] = [versionsOf(change.before, like), versionsOf(change.after, like)];
  if (before.includes(ABSENT) && after.includes(ABSENT)) {
    // The only empty folder that git makes or removes is a submodule's.
    const isSubmodule = [...trusted].some((commit) => trees.at(commit, name).startsWith(SUBMODULE_MODE));
    return isSubmodule && !(change.before && change.after) ? { isOnBranch: false } : undefined;
  }

  const partial = new Set(sources.filter(({ isPartial }) => isPartial).map(({ commit }) => commit));
  const has = (commit: string, version: string): boolean =>
    trees.at(commit, name) === version && !(version === ABSENT && partial.has(commit));
  const isKnown = (version: string): boolean =>
    before.includes(version) ||
    [...trusted].some((commit) => has(commit, version)) ||
    evidence.earlierEntries(name).some((entry) => versionsOf(entry, like).includes(version));

  const taken = after.find(
    (version) => sources.some(({ commit }) => has(commit, version)) && isKnown(version),
  );
  const isNew = before.includes(ABSENT);
  const keeper = isNew
    ? undefined
    : holders.find(({ commit }) => before.includes(trees.at(commit, name)))?.keeper;
  const isHeld = isNew || keeper !== undefined;
  if (taken && isHeld)
    return { keeper, isOnBranch: sources.some(({ commit }) => branches.has(commit) && has(commit, taken)) };

  const mode = /^100\d+/.exec(after[0] ?? '')?.[0];
  for (const merge of mode ? evidence.merges : []) {
    const [base, theirs] = [trees.at(merge.base, name), trees.at(merge.theirs, name)];
    const ours = merge.ours && trees.at(merge.ours, name);
    const versions = [ours ?? before[0] ?? '', base, theirs];
    if (base === theirs || (ours && !isHeld)) continue;
    if (!versions.every((version) => version.startsWith(`${mode} `) && isKnown(version))) continue;
    if (evidence.mergesLeft-- > 0 && (await isCleanMerge(evidence.git, change, { ours, base, theirs })))
      return { keeper: ours && keeper, isOnBranch: false };
  }
  return undefined;
}

async function examineRepository(
  touched: TouchedRepository,
  git: ObjectInspector,
  changes: ChangeSet,
  setting: KnownContentSetting & { all: TouchedRepository[] },
): Promise<Map<string, KnownChange>> {
  const { origins } = setting;
  const known = new Map<string, KnownChange>();
  const { folder } = touched;
  const worktrees = linkedFolders(touched);
  const earlierEntries = (name: string): (Entry | null)[] =>
    worktrees.flatMap(([, top]) => setting.earlierEntries(join(top, name)));
  for (const [worktree, top] of worktrees) {
    for (const path of await findRegistration(touched, worktree, setting)) known.set(path, RECORD);
    const files = changes.filter(({ path }) => isBeneath(top, path) && !isWithin(folder, path));
    if (files.length === 0) continue;
    const submodule = await findSubmodule(touched, top, setting);
    for (const path of submodule ? findRoutineRecords(touched, submodule) : []) known.set(path, RECORD);
    const tips = await new Refs(touched.before, folder).tips();
    const fetched = origins.fromRemotesAmong(tips.concat(await new Refs(touched.after, folder).tips()));
    const trusted = origins.trustedAmong(folder, tips).concat(submodule?.pinned ?? [], fetched);
    const roles = await findCommitRoles({ touched, git, worktree, tips, trusted });
    const like = roles?.sources[0]?.commit;
    if (!roles || !like) continue;

    const nameOf = ({ path }: Change): string => path.slice(top.length + 1).replaceAll(sep, '/');
    const commits = [
      ...roles.sources.map(({ commit }) => commit),
      ...roles.merges.map(({ base }) => base),
      ...roles.holders.map(({ commit }) => commit),
    ];
    const trees = await TreeVersions.read(git, commits, files.map(nameOf));
    const branches = new Set(trusted.filter(({ ref }) => ref.startsWith('refs/heads/')).map(({ id }) => id));
    const evidence = { ...roles, git, trees, branches, like, earlierEntries, mergesLeft: MAX_MERGES };
    for (const change of files) {
      await yieldToEventLoop();
      const found = await examineChange(evidence, change, nameOf(change));
      if (found) known.set(change.path, found);
    }
  }
  const isGenuine = known.size === 0 || (await origins.writtenObjects.areGenuine(touched, git));
  return isGenuine ? known : new Map();
}

/** Looks at `wanted`, which are some of `changes`. Where git cannot say, nothing is known. */
export async function findKnownChanges(
  changes: ChangeSet,
  wanted: ChangeSet,
  setting: KnownContentSetting,
): Promise<Map<string, KnownChange>> {
  const known = new Map<string, KnownChange>();
  const all = await findTouchedRepositories(changes);
  for (const touched of all) {
    const found = await withInspector(touched, setting, (git) =>
      examineRepository(touched, git, wanted, { ...setting, all }),
    ).catch(() => []);
    for (const [path, change] of found) known.set(path, change);
  }
  return known;
}
