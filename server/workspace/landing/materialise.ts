import {
  chmodSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { yieldToEventLoop } from '../../support/event-loop';
import { errorCode } from '../../support/errors';
import type { Step } from './steps';
import type { Entry } from '../files/change-set';
import { copyContent } from './file-trees';

/** Makes a new file, link or empty folder. A folder stays writable until `buildStep` has filled it. */
export async function createEntry(path: string, entry: Entry, preservesTime: boolean): Promise<void> {
  await yieldToEventLoop();
  if (entry.type === 'link') return symlinkSync(entry.target, path);
  if (entry.type === 'folder') {
    mkdirSync(path, 0o700);
    return;
  }
  if ('bytes' in entry.content) {
    writeFileSync(path, entry.content.bytes, { flag: 'wx', mode: 0o600, flush: true });
  } else {
    await copyContent(entry.content.path, path, entry.size);
    const { atimeMs, mtimeMs } = statSync(entry.content.path);
    if (preservesTime) utimesSync(path, atimeMs / 1000, mtimeMs / 1000);
  }
  chmodSync(path, entry.mode);
}

/** Makes all that a step puts in place, under the name `target`. */
export async function buildStep(target: string, step: Step, preservesTimes: boolean): Promise<void> {
  const entries = [step, ...step.beneath].flatMap(({ path, after }) =>
    after ? [{ path: target + path.slice(step.path.length), after }] : [],
  );
  for (const { path, after } of entries) await createEntry(path, after, preservesTimes);
  for (const { path, after } of entries.reverse()) {
    if (after.type === 'folder') chmodSync(path, after.mode);
    await yieldToEventLoop();
  }
}

/** Whether the owner can read the entry. A sandbox may have loosened any other mode in order to read the file. */
function isPlainMode(entry: Entry): boolean {
  if (entry.type === 'link') return true;
  return entry.type === 'folder' ? (entry.mode & 0o700) === 0o700 : (entry.mode & 0o7400) === 0o400;
}

/**
 * Finds the staged file or tree that is exactly what a step puts in place, and so can be moved there without
 * copying.
 */
export async function stagedSource(step: Step, isMovable: (path: string) => boolean): Promise<string | null> {
  const created = [step, ...step.beneath].filter(({ after }) => after);
  let source: string | undefined;
  for (const { path, after } of created) {
    if (!after || !isPlainMode(after)) return null;
    if (after.type !== 'file') continue;
    const inner = path.slice(step.path.length);
    if (!('path' in after.content) || after.content.path === path || !after.content.path.endsWith(inner))
      return null;
    const root = after.content.path.slice(0, after.content.path.length - inner.length);
    if ((source ??= root) !== root) return null;
  }
  if (source === undefined || !isMovable(source)) return null;
  // The tree cannot be moved if it holds anything else, because that was refused or waits for a review.
  const folders = created.filter(({ after }) => after?.type === 'folder');
  let names = 0;
  for (const { path } of folders) {
    await yieldToEventLoop();
    names += readdirSync(source + path.slice(step.path.length)).length;
  }
  return names === created.length - 1 ? source : null;
}

export interface Owner {
  uid: number;
  gid: number;
}

/** Gives a new file the owner of the file that it replaces. */
export function restoreOwner(path: string, { uid, gid }: Owner): void {
  const made = lstatSync(path);
  try {
    if (made.uid !== uid || made.gid !== gid) lchownSync(path, uid, gid);
  } catch (error) {
    // Only root can give a file away. Any editor that saves by renaming has the same result.
    if (errorCode(error) !== 'EPERM') throw error;
  }
}
