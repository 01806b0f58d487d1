// A commit is lost when the last ref or stash that reaches it is moved or deleted. A reflog is not a safe place,
// since git empties it in time and few people look there. So it counts only for commits that were amended, rebased
// or switched away from.

import { join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import type { Commit } from '../reading/object-inspector';
import type { Examination, Loss } from './examination';
import { looseName, unpack } from '../reading/objects';
import {
  AUTOSTASH,
  changedRefs,
  HEAD,
  idsIn,
  logOf,
  Refs,
  type Root,
  STASH,
  TEMPORARY_REF,
} from '../reading/refs';
import { isApplied, isInWorkingFiles } from './uncommitted';
import { changesTo, type TouchedRepository } from '../reading/touched-repositories';

/** A plain `git gc` drops the entries of a reflog that are older. */
const REFLOG_LIFE_MS = 30 * 24 * 3_600_000;
const REWRITES = /^(commit|rebase|pull|merge|cherry-pick|revert|am)\b/;

/** Describes a root that the change set removes, with the changed file that removes it. */
export interface Dropped extends Root {
  path: string;
}

/**
 * Whether `to` descends from `from` through commits in the change set, as after `git commit`. This saves starting
 * git.
 */
function isAhead({ folder, after }: TouchedRepository, from: string, to: string | undefined): boolean {
  while (to && to !== from) {
    const path = join(folder, looseName(to));
    const object = after.isChanged(path) ? unpack(to, after.entry(path)) : undefined;
    to = /^commit \d+\0tree \w+\nparent (\w+)\n/.exec(object?.toString('latin1', 0, 200) ?? '')?.[1];
  }
  return to === from;
}

/** Whether a ref moved away from `from` in a way that preserves the work, and its reflog leads back there. */
async function isRewritten(
  examination: Examination,
  before: Refs,
  after: Refs,
  ref: string,
  from: string,
): Promise<boolean> {
  const to = after.id(ref);
  const log = after.log(ref);
  if (HEAD.test(ref)) return idsIn(log).includes(from);
  const steps = log.slice(Math.max(0, log.findLastIndex((entry) => entry.to === from) + 1));
  if (!to || steps[0]?.from !== from || steps.at(-1)?.to !== to || before.log(ref).at(-1)?.to === to)
    return false;
  if (steps.every(({ message }) => REWRITES.test(message))) return true;
  // A soft reset leaves the work in the files, and a new commit after it squashes.
  const [old, fresh] = await examination.git.resolve([`${from}^{tree}`, `${to}^{tree}`]);
  if (old === fresh) return steps.at(-1)?.message.startsWith('commit') ?? false;
  const isReset = steps.every(({ message }) => /^(reset|commit)\b/.test(message));
  return isReset && isInWorkingFiles(examination, [[to, from]]);
}

async function droppedRefs(
  examination: Examination,
  changed: Map<string, string>,
  before: Refs,
  after: Refs,
): Promise<Dropped[]> {
  const dropped: Dropped[] = [];
  for (const [ref, path] of changed) {
    await yieldToEventLoop();
    const id = ref === STASH || TEMPORARY_REF.test(ref) ? undefined : before.id(ref);
    if (!id || isAhead(examination.touched, id, after.id(ref))) continue;
    if (!(await isRewritten(examination, before, after, ref, id))) dropped.push({ id, ref, path });
  }
  return dropped;
}

/**
 * Finds the recent entries that were removed from reflogs. A deleted ref loses its reflog too, and is judged by its
 * tip.
 */
function droppedEntries(
  touched: TouchedRepository,
  changed: Map<string, string>,
  before: Refs,
  after: Refs,
): Dropped[] {
  return [...changed].flatMap(([ref, path]) => {
    if (ref === STASH || TEMPORARY_REF.test(ref) || after.value(ref) === undefined) return [];
    const isFile = path === join(touched.folder, logOf(ref));
    if (isFile && touched.after.text(path)?.startsWith(touched.before.text(path) ?? '')) return [];
    const remaining = new Set(idsIn(after.log(ref)));
    const recent = before.log(ref).filter(({ time }) => time > Date.now() - REFLOG_LIFE_MS);
    return idsIn(recent.reverse())
      .filter((id) => !remaining.has(id))
      .map((id) => ({ id, ref: `the reflog of ${ref}`, path }));
  });
}

/** Making a full repository shallow drops everything before its new first commits. */
async function droppedByShallow({ touched: { changes, after }, git }: Examination): Promise<Dropped[]> {
  const change = changes.get('shallow');
  if (!change || change.before) return [];
  const dropped: Dropped[] = [];
  for (const first of await git.resolve(after.text(change.path)?.match(/^[0-9a-f]+$/gm) ?? [])) {
    const commit = first ? (await git.ask(['cat-file', 'commit', first])).toString() : '';
    for (const [, id = ''] of commit.matchAll(/^parent (\w+)$/gm))
      dropped.push({ id, ref: 'shallow', path: change.path });
  }
  return dropped;
}

function droppedAutostashes(touched: TouchedRepository): Dropped[] {
  return changesTo(touched, AUTOSTASH).flatMap(([name, { path }]) => {
    const [id, next] = [touched.before, touched.after].map((side) => side.text(path)?.trim());
    return id && id !== next && /^[0-9a-f]{40,64}$/.test(id) ? [{ id, ref: name, path }] : [];
  });
}

/** Leaves out the session's own commits, but not its amended or rebased copies of someone else's. */
export async function withoutOwnCommits(
  { touched, git, own }: Examination,
  commits: Commit[],
  remainingRoots: Root[],
): Promise<Commit[]> {
  if (commits.length === 0) return [];
  const isOwn = await own();
  if (!commits.some(({ id }) => isOwn(id))) return commits;
  const logged = await new Refs(touched.before, touched.folder).logged();
  const originals = (await git.commits(logged, remainingRoots.concat(commits))).filter(
    ({ id }) => !isOwn(id),
  );
  const stamps = new Set(originals.flatMap(({ author, subject }) => [author, `${author} ${subject}`]));
  return commits.filter(
    ({ id, author, subject, authored, committed }) =>
      !isOwn(id) || stamps.has(authored < committed ? author : `${author} ${subject}`),
  );
}

/** Turns commits into losses. A stash is up to three commits, and only the one that a person knows is named. */
export function asLosses(commits: Commit[], pathOf: (commit: Commit) => string): Loss[] {
  return commits.flatMap((commit): Loss[] => {
    const { id, subject, ref } = commit;
    if (/^(index|untracked files) on .+: [0-9a-f]{4,} /.test(subject)) return [];
    const kind =
      (ref.startsWith('stash@') || AUTOSTASH.test(ref)) && /^(WIP on|On) /.test(subject) ? 'stash' : 'commit';
    return [{ kind, id, subject, ref, path: pathOf(commit) }];
  });
}

export async function findLostCommits(examination: Examination): Promise<Loss[]> {
  const { touched, git, own } = examination;
  const [before, after] = [new Refs(touched.before, touched.folder), new Refs(touched.after, touched.folder)];
  const changed = await changedRefs(touched);
  const refs = (await droppedRefs(examination, changed.refs, before, after)).concat(
    await droppedByShallow(examination),
  );
  const entries = droppedEntries(touched, changed.logs, before, after);

  const stashFile = changed.refs.get(STASH) ?? changed.logs.get(STASH);
  const stashes = [
    ...(stashFile ? before.stashes().map((stash) => ({ ...stash, path: stashFile })) : []),
    ...droppedAutostashes(touched),
  ];
  const remaining = new Set(stashes.length > 0 ? after.stashes().map(({ id }) => id) : []);
  for (const stash of stashes.filter(({ id }) => !remaining.has(id))) {
    if (!(await own())(stash.id) && !(await isApplied(examination, stash.id))) refs.push(stash);
  }
  if (refs.length + entries.length === 0) return [];

  const tips = await after.tips();
  const remainingRoots = entries.length > 0 ? tips.concat(await after.logged()) : tips;
  const lost = [
    ...(await withoutOwnCommits(examination, await git.commits(refs, tips), tips)),
    ...(await withoutOwnCommits(examination, await git.commits(entries, remainingRoots), tips)),
  ];
  const paths = new Map(refs.concat(entries).map(({ ref, path }) => [ref, path]));
  return asLosses(lost, ({ ref }) => paths.get(ref) ?? '');
}
