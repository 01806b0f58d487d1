import type { FileDiff, FileSide } from '../../server/protocol/reviews';
import { count } from '../../server/support/text';

const octal = (side: FileSide): string => (side.mode & 0o7777).toString(8);
const isText = (side: FileSide | null): boolean => !side || (side.type === 'file' && side.text !== null);

function describeSide(side: FileSide | null): string {
  if (!side) return '';
  if (side.type === 'link') return `Symbolic link to ${side.text}\n`;
  if (side.type === 'folder') return `Folder\nMode: ${octal(side)}\n`;
  return `${side.text === null ? 'Large or binary file' : 'Text file'}\nSize: ${count(side.size, 'byte')}\nHash: ${side.hash}\nMode: ${octal(side)}\n`;
}

/** Returns the texts to show for a diff. Unless both sides are text, each is replaced by facts about it. */
export function shownSides({ before, after }: FileDiff): { before: string; after: string; isText: boolean } {
  return isText(before) && isText(after)
    ? { before: before?.text ?? '', after: after?.text ?? '', isText: true }
    : { before: describeSide(before), after: describeSide(after), isText: false };
}

/** Returns a name under which the editor shows a file as text, not as an image or a notebook. */
export function textName(path: string, asItself: boolean): string {
  if (!asItself) return `${path}.txt`;
  return path.endsWith('.ipynb') ? `${path}.json` : path;
}

/** Describes the parts of a change that a diff of its lines does not show. */
export function unseenChanges({ before, after }: FileDiff): string[] {
  if (!after) return ['This deletes the file.'];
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
