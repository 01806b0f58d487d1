import { relative, sep } from 'node:path';
import type { ChangeKind, FileDiff, FileSide, Review, ReviewFile } from '../../server/protocol/reviews';
import { isWithin } from '../../server/support/paths';
import { count } from '../../server/support/text';

export const KIND_WORDS: Record<ChangeKind, string> = { create: 'new', modify: 'changed', delete: 'deleted' };
const KIND_VERBS: Record<ChangeKind, string> = { create: 'create', modify: 'change', delete: 'delete' };
const ACTION_VERBS = {
  read: 'read',
  write: 'write',
  delete: 'delete',
  run: 'run',
  net: 'connect to',
  tool: 'use',
  delegate: 'delegate to',
};

/** Returns a call's target. A file in the workspace is named relative to it. */
export function shortTarget(
  workspace: string,
  { action, target }: Pick<Review, 'action' | 'target'>,
): string {
  if (!['read', 'write', 'delete'].includes(action) || !isWithin(workspace, target)) return target;
  return relative(workspace, target) || '.';
}

/** Returns a folder's name, with as many of its parents as tell it from the others. */
export function folderName(folder: string, all: string[]): string {
  const parts = folder.split(sep);
  const endings = parts.map((_, index) => parts.slice(index).join(sep));
  const isShared = (ending: string): boolean =>
    all.some((one) => one !== folder && one.endsWith(sep + ending));
  return endings.findLast((ending) => !isShared(ending)) ?? folder;
}

/** What a review asks for, to follow "wants to". */
export function request(review: Review): string {
  const [first, second] = review.files;
  // A tool's review has files only where they stand for its definition.
  if (first && review.action === 'tool') return `use a new definition of ${review.target}`;
  if (second) return `change ${count(review.files.length, 'file')}`;
  if (first) return `${KIND_VERBS[first.kind]} ${first.path}`;
  return `${ACTION_VERBS[review.action]} ${shortTarget(review.workspace, review)}`;
}

export function headline(review: Review): string {
  return `${review.agent} ${review.kept ? 'wanted' : 'wants'} to ${request(review)}`;
}

export function sessionName({ agent, task }: { agent: string; task: string | null }): string {
  return task ? `${agent}: ${task}` : agent;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function timeLeft(expires: string, now = Date.now()): string {
  const minutes = Math.floor((Date.parse(expires) - now) / 60_000);
  if (minutes < 1) return 'under a minute left';
  return minutes < 120 ? `${minutes} min left` : `${Math.floor(minutes / 60)} h left`;
}

export function clockTime(time: string): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { timeStyle: 'short', ...(!today && { dateStyle: 'short' }) });
}

export function ruleName({ rule }: { rule: string | null }): string {
  return rule ? `rule ${rule}` : 'the default';
}

const octal = (side: FileSide): string => (side.mode & 0o7777).toString(8);
const isText = (side: FileSide | null): boolean => !side || (side.type === 'file' && side.text !== null);

function describeSide(side: FileSide | null): string {
  if (!side) return '';
  if (side.type === 'link') return `Symbolic link to ${side.text}\n`;
  if (side.type === 'folder') return `Folder\nMode: ${octal(side)}\n`;
  return `${side.text === null ? 'Large or binary file' : 'Text file'}\nSize: ${count(side.size, 'byte')}\nHash: ${side.hash}\nMode: ${octal(side)}\n`;
}

/** The two sides of a diff as they are shown: their text or, unless both have one, the facts about each. */
export function shownSides({ before, after }: FileDiff): { before: string; after: string; isText: boolean } {
  return isText(before) && isText(after)
    ? { before: before?.text ?? '', after: after?.text ?? '', isText: true }
    : { before: describeSide(before), after: describeSide(after), isText: false };
}

/** A name under which the editor shows a file as text, not as an image or a notebook. */
export function textName(path: string, asItself: boolean): string {
  if (!asItself) return `${path}.txt`;
  return path.endsWith('.ipynb') ? `${path}.json` : path;
}

/** What is part of a change, but does not show in a diff of its lines. */
export function unseenChanges({ before, after }: FileDiff): string[] {
  if (!after) return ['The file is deleted.'];
  if (!before) return after.type === 'file' && after.mode & 0o111 ? ['The new file is executable.'] : [];
  const notes =
    octal(before) === octal(after) ? [] : [`The mode changes from ${octal(before)} to ${octal(after)}.`];
  const [old, proposed] = [before.text, after.text];
  if (!old || !proposed) return notes;
  const differs = (trait: RegExp): boolean => trait.test(old) !== trait.test(proposed);
  if (differs(/\r\n/) && !differs(/\n/)) notes.push('The line endings change.');
  if (differs(/^\uFEFF/)) notes.push('The byte-order mark changes.');
  return notes;
}

/** What stands between a file and its approval. */
export function obstacles(file: ReviewFile): string[] {
  return [
    file.conflict &&
      'The file changed meanwhile in the same lines. Resolve the marked conflicts, or skip it.',
    file.unsaved && 'The file has unsaved changes. Save it, and they are merged with this proposal.',
    file.mayBeYours && 'This change may be yours: it was made while the command ran.',
  ].filter((note) => typeof note === 'string');
}
