import { Refusal } from '../../support/errors';
import { replaceEdit, writeEdit } from '../claude-code/edits';
import { applyPatch, exactPatch } from '../common/patch/patch-edit';
import { replaceOnce } from '../common/replace-once';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import type { FileEdit } from '../common/tools';

const ADVICE = 'View the file again and copy the text exactly.';

export function createEdit(hasFolder: boolean, text: string): FileEdit {
  return {
    advice: ADVICE,
    needsExactArguments: true,
    propose(before) {
      if (before) throw new Refusal('the file exists already, so edit it instead');
      return Buffer.from(text);
    },
    exactArguments(before, after) {
      // The tool neither overwrites a file nor makes a folder.
      const whole = !before && hasFolder && writeEdit(text).exactArguments(null, after, false);
      return whole ? { file_text: whole.content } : null;
    },
  };
}

/**
 * Narrows an edit to the lines that differ, with enough context to occur once, because the model is shown the
 * rewritten call.
 */
function narrowed(old: string, wanted: string): { old_str: string; new_str: string } {
  const [from, to] = [old.split(/(?<=\n)/), wanted.split(/(?<=\n)/)];
  const shortest = Math.min(from.length, to.length);
  let [head, tail] = [0, 0];
  while (head < shortest && from[head] === to[head]) head++;
  while (head + tail < shortest && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  for (let context = 1; ; context *= 2) {
    const [start, end] = [Math.max(head - context, 0), Math.max(tail - context, 0)];
    const part = (lines: string[]): string => lines.slice(start, lines.length - end).join('');
    const old_str = part(from);
    const isUnique = old_str.trim() !== '' && old.indexOf(old_str) === old.lastIndexOf(old_str);
    if (isUnique || start + end === 0) return { old_str, new_str: part(to) };
  }
}

export function stringEdit(old: string, fresh: string): FileEdit {
  return {
    advice: ADVICE,
    // Left to itself, the tool matches loosely and evens out line endings.
    needsExactArguments: true,
    propose: (before) => replaceOnce(before, old, fresh),
    exactArguments(before, after) {
      // The tool treats line endings and byte-order marks as Claude Code's Edit does. It cannot create a file, or fill
      // one that holds only such a mark.
      const whole = before && replaceEdit([]).exactArguments(before, after, false);
      if (!whole || (whole.old_string === '' && before.length > 0)) return null;
      return narrowed(String(whole.old_string), String(whole.new_string));
    },
  };
}

export function patchedFiles(use: ToolUse, text: string): Promise<ToolAnswer> {
  return applyPatch(use, text, {
    exactArguments(files) {
      // The tool ends a file with a newline only where it had one.
      if (files.some(({ before, after }) => before && after && before.at(-1) !== 0x0a)) return null;
      const patch = exactPatch(files);
      return patch === null ? null : { patch };
    },
  });
}
