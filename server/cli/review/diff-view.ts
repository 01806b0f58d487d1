import { styleText } from 'node:util';
import { createTwoFilesPatch } from 'diff';
import type { FileDiff, FileSide } from '../../protocol/reviews';
import { oneLine, visible } from '../../support/text';

const DIFF_TIMEOUT_MS = 2000;
export const DIFF_OPTIONS = { timeout: DIFF_TIMEOUT_MS, context: 3 };

/** A unified diff for a terminal. Only the colours are escape sequences; the text cannot be. */
export function textDiff(before: string, after: string, colour: boolean): string {
  const patch = createTwoFilesPatch('', '', before, after, '', '', DIFF_OPTIONS);
  return patch === undefined ? 'The two versions differ too much to compare.\n' : colourDiff(patch, colour);
}

/** A patch's hunks, without its header. */
export function colourDiff(patch: string, colour: boolean): string {
  const lines = patch.slice(patch.indexOf('\n', patch.indexOf('\n+++') + 1) + 1).split('\n');
  const colours = { '+': 'green', '-': 'red', '@': 'cyan' } as const;
  // Where the old and the new lines all end in CRLF, that is the file's habit and no part of the change.
  const content = lines.filter((line, index) => /^[-+ ]/.test(line) && !lines[index + 1]?.startsWith('\\'));
  const keepsCrlf = content.some((line) => line[0] !== '+') && content.every((line) => line.endsWith('\r'));
  return lines
    .map((raw) => {
      const line = visible(raw.replace(/\r$/, keepsCrlf ? '' : '␍'));
      const format = colours[line[0] as keyof typeof colours];
      return colour && format ? styleText(format, line, { validateStream: false }) : line;
    })
    .join('\n');
}

function describe(side: FileSide | null): string {
  if (!side) return 'nothing';
  if (side.type === 'link') return `a link to ${oneLine(side.text ?? '')}`;
  const mode = `mode ${side.mode.toString(8)}`;
  return side.type === 'folder' ? `a folder, ${mode}` : `${side.size} bytes, ${mode}, sha256 ${side.hash}`;
}

export function fileDiff({ before, after }: FileDiff, colour: boolean): string {
  const isText = [before, after].every((side) => !side || (side.type === 'file' && side.text !== null));
  const summary = `  before: ${describe(before)}\n  after:  ${describe(after)}\n`;
  // A text file that takes the place of a link, a folder or a binary file must be read like any new one.
  if (!isText)
    return summary + (after?.type === 'file' && after.text ? textDiff('', after.text, colour) : '');
  const modeChanged = after && (before ? before.mode !== after.mode : after.mode & 0o7111);
  return (modeChanged ? summary : '') + textDiff(before?.text ?? '', after?.text ?? '', colour);
}
