// Lists what a change set did to a repository in git's own terms: which index entries, refs and stashes differ.
// Packing a ref or refreshing an index changes files but none of those, and so is no edit.

import { join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import type { IndexEntry } from '../../files/git-index';
import { changedRefs, INDEX, logOf, Refs, STASH, worktreeOf } from '../reading/refs';
import type { LogEntry } from '../reading/reftable';
import { stagedIn } from '../reading/staged-files';
import { changesTo, type TouchedRepository } from '../reading/touched-repositories';
import { workingFolders } from '../reading/working-files';

interface Edit {
  /** This is the file's name in the index, or the ref's full name. */
  name: string;
  /** These files record the edit, so putting one of them back would undo it. */
  paths: string[];
  isRemoval: boolean;
}

export interface IndexEdit extends Edit {
  kind: 'index';
  /** This id is staged now, unless the entry was removed. */
  id: string | undefined;
  /** The index's worktree has this commit checked out now. */
  head: string | undefined;
  workingPath: string;
}

export interface RefEdit extends Edit {
  kind: 'ref';
  newLogEntries: LogEntry[];
  /** Whether the ref is a HEAD, or a branch that was checked out before or after the change. */
  isCheckedOut: boolean;
}

export interface StashEdit extends Edit {
  kind: 'stash';
  count: number;
}

export type GitEdit = IndexEdit | RefEdit | StashEdit;

/** A name in conflict has several entries, so each name maps to a description of all of them. */
function describeByName(entries: IndexEntry[]): Map<string, string> {
  const descriptions = new Map<string, string>();
  for (const { name, id, mode, flags } of entries)
    descriptions.set(name, `${descriptions.get(name) ?? ''}${id} ${mode} ${flags} `);
  return descriptions;
}

function findIndexEdits(touched: TouchedRepository): IndexEdit[] {
  const { folder, before, after } = touched;
  return changesTo(touched, INDEX).flatMap(([index, { path }]) => {
    const worktree = worktreeOf(index);
    const staged = stagedIn(after, folder, worktree);
    // Git never deletes or garbles an index, so that is nobody's staging.
    if (!staged) return [];
    const [old, fresh] = [describeByName(stagedIn(before, folder, worktree) ?? []), describeByName(staged)];
    const files = workingFolders(touched).get(worktree) ?? folder;
    const head = new Refs(after, folder).commitOf(`${worktree}HEAD`);
    return [...new Set([...old.keys(), ...fresh.keys()])]
      .filter((rawName) => old.get(rawName) !== fresh.get(rawName))
      .map((rawName): IndexEdit => {
        const name = Buffer.from(rawName, 'latin1').toString();
        const id = fresh.get(rawName)?.split(' ')[0];
        return {
          kind: 'index',
          name,
          paths: [path],
          isRemoval: !id,
          id,
          head,
          workingPath: join(files, name),
        };
      });
  });
}

function findStashEdits(before: Refs, after: Refs, paths: string[]): StashEdit[] {
  const countMissing = (from: Refs, to: Refs): number => {
    const present = new Set(to.stashes().map(({ id }) => id));
    return from.stashes().filter(({ id }) => !present.has(id)).length;
  };
  const edits: StashEdit[] = [
    { kind: 'stash', name: STASH, paths, isRemoval: false, count: countMissing(after, before) },
    { kind: 'stash', name: STASH, paths, isRemoval: true, count: countMissing(before, after) },
  ];
  return edits.filter(({ count }) => count > 0);
}

export async function findGitEdits(touched: TouchedRepository): Promise<GitEdit[]> {
  const { folder } = touched;
  const [before, after] = [new Refs(touched.before, folder), new Refs(touched.after, folder)];
  const checkedOut = new Set(
    [before, after].flatMap((refs) =>
      refs.worktrees().flatMap((worktree) => [`${worktree}HEAD`, refs.branchOf(`${worktree}HEAD`)]),
    ),
  );
  const { refs, logs } = await changedRefs(touched);
  const filesOf = (ref: string): string[] => {
    const isRepacked = before.packed.get(ref) !== after.packed.get(ref);
    return [ref, logOf(ref), ...(isRepacked ? ['packed-refs'] : [])].map((name) => join(folder, name));
  };

  const edits: GitEdit[] = findIndexEdits(touched);
  if (refs.has(STASH) || logs.has(STASH)) edits.push(...findStashEdits(before, after, filesOf(STASH)));
  for (const name of refs.keys()) {
    await yieldToEventLoop();
    if (name === STASH || before.value(name) === after.value(name)) continue;
    edits.push({
      kind: 'ref',
      name,
      paths: filesOf(name),
      isRemoval: after.value(name) === undefined,
      newLogEntries: after.log(name).slice(before.log(name).length),
      isCheckedOut: checkedOut.has(name),
    });
  }
  return edits;
}
