// The user goes on working while a draft is open. Where they save a file that the draft has changed too, their save is
// merged into the draft, so that the agent sees it. Where that cannot be done, the draft keeps the agent's version and
// its review shows the conflict.
import { isInDependencyFolder } from '../protocol/dependency-folders';
import { rebaseChange } from '../review/rebase';
import { tryLstat } from '../sandbox/files';
import { filterWithYields } from '../support/event-loop';
import { displayPath, readEntry } from '../workspace/files/entries';
import { isLarge } from '../workspace/files/hashing';
import { checkOnDisk, entryOnDisk, pointsAtPath, stableStamp } from '../workspace/files/on-disk';
import { changeOf, type DraftedFile, type DraftFiles, isWork } from './draft-files';
import { followUsersGit } from './git-state';

/** Whether the real file is no longer the base. Each state of a real file is reported once. */
async function hasMovedOn(file: DraftedFile): Promise<boolean> {
  const stamp = stableStamp(file.path) ?? (tryLstat(file.path) ? undefined : 'absent');
  if (stamp !== undefined && stamp === file.compared) return false;
  file.compared = stamp;
  return !(await checkOnDisk(file.path, file.base));
}

/** There may be a hundred thousand of these, so they are compared only at the start and the end of a turn. */
function isBulk({ role, path, isSame }: DraftedFile): boolean {
  if (isWork(role)) return false;
  return (role === 'output' && !isSame) || isInDependencyFolder(path) || path.includes('/objects/');
}

async function merge(files: DraftFiles, file: DraftedFile, name: string): Promise<string | undefined> {
  const { path, base, after } = file;
  const disk = entryOnDisk(path);
  if (disk?.type === 'folder' && after?.type === 'folder') return files.forget([path]).then(() => undefined);
  // A file that was not copied is no longer known, now that it has changed.
  const isMergeable =
    !isLarge(disk) && !pointsAtPath(path, base) && (disk?.type !== 'file' || disk.size >= 0);
  const merged = isMergeable ? rebaseChange(changeOf(file), readEntry(path)) : undefined;
  if (!merged || merged.conflict)
    return `the user changed ${name} too, in a way that cannot be merged with your change. You see your own version, and they will settle it in their review.`;
  const { before, after: both } = merged.change;
  if (both === before || !both) return files.forget([path]).then(() => undefined);
  await files.rebase([{ path, base: before, role: 'source', after: both }]);
  return `the user changed ${name}, and that was merged with your change. Read it again.`;
}

/** Brings a draft up to date with the workspace at `root`, and gives what its agent must be told. Hold the draft's lock. */
export async function followUser(
  files: DraftFiles,
  root: string,
  extent: 'quick' | 'whole',
): Promise<string[]> {
  const movedOn = await filterWithYields(
    files.all,
    (file) => (extent === 'whole' || !isBulk(file)) && hasMovedOn(file),
  );
  const notes = await followUsersGit(files, movedOn);
  const mustStay = ({ role, isSame }: DraftedFile): boolean => !isSame && isWork(role);
  // What a tool can make again gives way to the user's own.
  await files.forget(movedOn.flatMap((file) => (mustStay(file) ? [] : file.path)));
  for (const file of movedOn.filter((one) => mustStay(one) && files.at(one.path) === one)) {
    const note = await merge(files, file, displayPath(root, file.path));
    if (note) notes.push(note);
  }
  return notes;
}
