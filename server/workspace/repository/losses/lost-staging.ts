// Content that was staged and then edited further is in no file and no commit, and only the index leads to it.

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { unlessMissing } from '../../../support/errors';
import { hasContent, type IndexEntry } from '../../files/git-index';
import type { Examination, Loss } from './examination';
import { idOf, idOfLoose, LOOSE_OBJECT, looseName, unpack } from '../reading/objects';
import { INDEX, Refs, STASH, worktreeOf } from '../reading/refs';
import type { ChangeSetSide } from '../reading/change-set-side';
import { stagedIn } from '../reading/staged-files';
import { changesTo } from '../reading/touched-repositories';
import { workingFile, workingFolders } from '../reading/working-files';

function isWorkingFile(side: ChangeSetSide, path: string, { id, seconds, nanoseconds }: IndexEntry): boolean {
  const modified = BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds);
  // A matching time is enough, and also covers a file that git stores through a filter.
  if (unlessMissing(() => lstatSync(path, { bigint: true }))?.mtimeNs === modified) return true;
  const bytes = workingFile(side, path);
  if (!bytes) return false;
  const isIt = (content: Buffer): boolean => idOf(id, `blob ${content.length}\0`, content) === id;
  return isIt(bytes) || isIt(Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'));
}

export async function findLostStaging({ touched, git, own }: Examination): Promise<Loss[]> {
  const { folder, before, after } = touched;
  const losses: Loss[] = [];
  for (const [index, { path }] of changesTo(touched, INDEX)) {
    const worktree = worktreeOf(index);
    const staged = stagedIn(after, folder, worktree) ?? [];
    const ids = new Set(staged.map(({ id }) => id));
    const byName = new Map(staged.map((entry) => [entry.name, entry]));
    const files = workingFolders(touched).get(worktree) ?? folder;
    const nameOf = ({ name }: IndexEntry): string => Buffer.from(name, 'latin1').toString();

    const dropped: IndexEntry[] = [];
    for (const entry of stagedIn(before, folder, worktree) ?? []) {
      if (!hasContent(entry) || ids.has(entry.id)) continue;
      await yieldToEventLoop();
      const [file, next] = [join(files, nameOf(entry)), byName.get(entry.name)];
      // Staging a later version of the file is no loss, since that is what `git add` is for.
      const isAdded =
        next &&
        (after.isChanged(join(folder, looseName(next.id))) ||
          (!after.isChanged(file) && isWorkingFile(after, file, next)));
      if (!isAdded && !entry.name.includes('\n')) dropped.push(entry);
    }
    if (dropped.length === 0) continue;

    const [old, fresh] = [new Refs(before, folder), new Refs(after, folder)];
    const stash = fresh.id(STASH);
    // One command that stashes and pops leaves the stash's commits, but no ref to them.
    const made = changesTo(touched, LOOSE_OBJECT)
      .map(([name, change]) => ({ id: idOfLoose(name), entry: change.after }))
      .filter(
        ({ id, entry }) =>
          entry?.type === 'file' && entry.size < 1024 && unpack(id, entry)?.includes('\n\nindex on '),
      )
      .map(({ id }) => id);
    const commits = [
      old.commitOf(`${worktree}HEAD`),
      fresh.commitOf(`${worktree}HEAD`),
      stash && `${stash}^2`,
      ...made,
    ];
    const committed = new Set(
      await git.resolve(
        commits.flatMap((commit) => (commit ? dropped.map((entry) => `${commit}:${nameOf(entry)}`) : [])),
      ),
    );
    for (const entry of dropped) {
      await yieldToEventLoop();
      const file = join(files, nameOf(entry));
      if (committed.has(entry.id) || [before, after].some((side) => isWorkingFile(side, file, entry)))
        continue;
      if (!(await own())(entry.id))
        losses.push({ kind: 'staged file', id: entry.id, subject: nameOf(entry), ref: index, path });
    }
  }
  return losses;
}
