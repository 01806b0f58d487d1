// A draft holds what its agent has staged, the branch that it has made or switched to, and its stashes. None of that can
// be merged with what the user does in git meanwhile, and an index from before their commit would take that commit back
// with the agent's next one. So the user's state wins, and the agent is told.
import { basename, dirname, join } from 'node:path';
import { newId } from '../support/ids';
import { bytesOf, fileEntry } from '../workspace/files/entries';
import { ChangeSetSide } from '../workspace/repository/reading/change-set-side';
import { Refs } from '../workspace/repository/reading/refs';
import { changeOf, type DraftedFile, type DraftFiles, type DraftWrite } from './draft-files';

/** These files outlast the state that they were made in: objects, refs and their logs, and settings. */
const LASTING = /\/(objects|lfs|refs)(\/|$)|\/(packed-refs|config)$/;
const INDEX_OR_HEAD = /\/(index|HEAD)$/;
const OWN_REF = /\/refs\/(heads|tags)\/.+/;
const STASH = /\/refs\/stash$/;

const isChangedGitFile = ({ role, isSame }: DraftedFile): boolean => role === 'git' && !isSame;

/** The draft's index, its HEAD and all that goes with those, such as the files that a switch changed. */
export function workingState(files: DraftFiles): string[] {
  return files.all.flatMap(({ role, path, base }) =>
    role === 'checkout' || (role === 'git' && !LASTING.test(path) && !isInNewRepository(files, path, base))
      ? path
      : [],
  );
}

/** The user can have done nothing in a repository that exists only in the draft. */
function isInNewRepository(files: DraftFiles, path: string, base: DraftedFile['base']): boolean {
  for (let folder = path; !base && folder.length > 1; folder = dirname(folder))
    if (files.at(join(folder, 'objects'))?.base === null && files.at(join(folder, 'HEAD'))) return true;
  return false;
}

/** A stash may be the only copy of the agent's work, so one that the user's would hide gets a name of its own. */
function setAside(files: DraftFiles, { path, after }: DraftedFile): DraftWrite[] {
  if (after?.type !== 'file' || path.includes('/logs/')) return [];
  const folder = path.slice(0, path.lastIndexOf('/refs/'));
  const stashes = (side: 'before' | 'after'): string[] =>
    new Refs(new ChangeSetSide(files.changed.map(changeOf), side), folder).stashes().map(({ id }) => id);
  const older = new Set(STASH.test(path) ? stashes('before') : []);
  const ids = STASH.test(path)
    ? stashes('after').filter((id) => !older.has(id))
    : [bytesOf(after).toString().trim()];
  return ids.map((id) => ({
    path: join(folder, 'refs', 'drafts', newId(basename(path))),
    before: null,
    after: fileEntry(Buffer.from(`${id}\n`), after.mode),
    role: 'git',
  }));
}

/** `movedOn` are the draft's files whose real counterparts have changed. Gives what the agent must be told. */
export async function followUsersGit(files: DraftFiles, movedOn: DraftedFile[]): Promise<string[]> {
  const clashing = movedOn.filter(isChangedGitFile);
  const notes: string[] = [];
  const refs = clashing.filter(({ path }) => OWN_REF.test(path) || STASH.test(path));
  const aside = refs.flatMap((file) => setAside(files, file));
  if (aside.length > 0) {
    await files.write(aside, Date.now());
    const names = aside.map(({ path }) => `refs/drafts/${basename(path)}`).join(', ');
    notes.push(
      `the user has a stash, branch or tag of the same name as yours now. Yours is kept as ${names}.`,
    );
  }
  const hasUserMoved = movedOn.some(
    ({ role, path }) => role === 'git' && INDEX_OR_HEAD.test(path) && !LASTING.test(path),
  );
  const state = hasUserMoved ? workingState(files) : [];
  if (state.some((path) => files.at(path)?.isSame === false)) {
    await files.forget(state);
    notes.push(
      'the user has staged, committed or switched branch. You are on their branch again, and what you had staged is unstaged. Your changes to files are as they were.',
    );
  }
  return notes;
}
