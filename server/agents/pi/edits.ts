import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../support/errors';
import { asModelsSeeIt, restoreEndings } from '../../workspace/files/text-edits';
import { replaceEdit, writeEdit } from '../claude-code/edits';
import { indexOfOnly } from '../common/replace-once';
import type { FileEdit } from '../common/tools';

const ADVICE = 'Read the file again and copy the text exactly.';

interface Replacement {
  oldText: string;
  newText: string;
}

/** Each replacement is looked for in the file as it was, and not in what the ones before it have made. */
function replaceEach(before: Buffer | null, replacements: Replacement[]): Buffer {
  if (!before) throw new Refusal('there is no such file');
  if (!isUtf8(before)) throw new Refusal('the file is not UTF-8, so change it with a shell command');
  const text = asModelsSeeIt(before.toString());
  const spans = replacements.map(({ oldText, newText }) => {
    const start = indexOfOnly(text, asModelsSeeIt(oldText));
    return { start, end: start + asModelsSeeIt(oldText).length, fresh: asModelsSeeIt(newText) };
  });
  let [edited, done] = ['', 0];
  for (const { start, end, fresh } of spans.toSorted((one, other) => one.start - other.start)) {
    if (start < done) throw new Refusal('two of the edits overlap. Join them into one');
    [edited, done] = [edited + text.slice(done, start) + fresh, end];
  }
  return Buffer.from(restoreEndings(edited + text.slice(done), before.toString()));
}

export function replacements(edits: Replacement[]): FileEdit {
  return {
    advice: ADVICE,
    // Left to itself, the tool matches loosely, and then evens out the quotes and spaces of the whole file.
    needsExactArguments: true,
    propose: (before) => replaceEach(before, edits),
    exactArguments(before, after) {
      // The tool treats line endings and byte-order marks as Claude Code's Edit does, but cannot fill an empty file.
      const whole = replaceEdit([]).exactArguments(before, after, false);
      return whole?.old_string ? { edits: [{ oldText: whole.old_string, newText: whole.new_string }] } : null;
    },
  };
}

/** A write of a whole file, by a tool that writes its `content` as it is, whatever has become of the file. */
export function wholeFile(content: string): FileEdit {
  const edit = writeEdit(content);
  return {
    ...edit,
    advice: 'Change it with a shell command.',
    isBlind: true,
    needsExactArguments: true,
    exactArguments: (before, after) => edit.exactArguments(before, after, false),
  };
}
