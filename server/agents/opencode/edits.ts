import { isUtf8 } from 'node:buffer';
import type { Sides } from '../../gate';
import { Refusal } from '../../support/errors';
import { asModelsSeeIt, restoreEndings } from '../../workspace/files/text-edits';
import { exactPatch } from '../common/patch/patch-edit';
import { replaceOnce } from '../common/replace-once';
import type { ToolInput } from '../common/tool-call';
import type { FileEdit } from '../common/tools';
import { stringEdit } from '../copilot/edits';

function replaceEverywhere(before: Buffer | null, old: string, fresh: string): Buffer {
  const parts = before && isUtf8(before) ? asModelsSeeIt(before.toString()).split(asModelsSeeIt(old)) : [];
  // This also has the words for each way in which the edit does not fit.
  if (parts.length < 2) return replaceOnce(before, old, fresh);
  return Buffer.from(restoreEndings(parts.join(asModelsSeeIt(fresh)), String(before)));
}

export function replacement(old: string, fresh: string, isEverywhere: boolean): FileEdit {
  const once = stringEdit(old, fresh);
  return {
    advice: 'Read the file again and copy the text exactly.',
    // Left to itself, the tool matches loosely.
    needsExactArguments: true,
    propose(before) {
      if (old !== '') return (isEverywhere ? replaceEverywhere : replaceOnce)(before, old, fresh);
      if (before) throw new Refusal('the file exists already, so give the text to replace, or use write');
      return Buffer.from(fresh);
    },
    exactArguments(before, after) {
      const exact = once.exactArguments(before, after, false);
      return exact?.old_str
        ? { oldString: exact.old_str, newString: exact.new_str, replaceAll: false }
        : null;
    },
  };
}

export function patchArguments(files: Sides[]): ToolInput | null {
  // The tool takes a blank last line for the end of the file.
  if (files.some(({ after }) => after && /(^|\n)\n$/.test(after.subarray(-2).toString('latin1'))))
    return null;
  const patchText = exactPatch(files);
  return patchText === null ? null : { patchText };
}
