import { isUtf8 } from 'node:buffer';
import { asModelsSeeIt, restoreEndings } from '../../workspace/files/text-edits';
import type { FileEdit } from '../common/tools';

const BOM = '\ufeff';
/** An edit's exact arguments come back several times in the tool's report, which must fit in a hook message. */
const MAX_EXACT_BYTES = 2 * 1024 * 1024;
const ADVICE = 'Read the file again and copy the text exactly, or use the Write tool or a shell command.';

export interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

/** Gives the file's text before and after, or null where no arguments would make the tools write exactly that. */
function exactTexts(before: Buffer | null, after: Buffer): [string, string] | null {
  if (
    [before, after].some(
      (bytes) => bytes && (bytes.length > MAX_EXACT_BYTES || !isUtf8(bytes) || bytes.includes(0)),
    )
  ) {
    return null;
  }
  const [old, wanted] = [before?.toString() ?? '', after.toString()];
  return old.startsWith(BOM) === wanted.startsWith(BOM) ? [old, wanted] : null;
}

function replaced(
  text: string,
  { old_string: old, new_string: fresh, replace_all }: Replacement,
): string | null {
  if (old === '') return text.trim() === '' ? fresh : null;
  // Removing a whole line's text takes its line ending too.
  const found = fresh === '' && !old.endsWith('\n') && text.includes(`${old}\n`) ? `${old}\n` : old;
  const matches = text.split(old).length - 1;
  if (matches === 0 || (matches > 1 && !replace_all)) return null;
  return text.split(found).join(fresh);
}

export function writeEdit(content: string): FileEdit {
  return {
    advice: ADVICE,
    propose(before) {
      if (!before?.length) return Buffer.from(content);
      // The tool keeps UTF-16, whose bytes Airlock does not predict.
      if (!isUtf8(before)) return before[0] === 0xff && before[1] === 0xfe ? null : Buffer.from(content);
      const old = before.toString();
      // The model was shown LF and no mark, so it means to change the endings only if it changes nothing else.
      const restored = content.includes('\r') ? old : restoreEndings(content.replace(/^\ufeff/, ''), old);
      if (restored !== old) return Buffer.from(restored);
      return Buffer.from(old.startsWith(BOM) && !content.startsWith(BOM) ? BOM + content : content);
    },
    exactArguments(before, after, changedSinceRead) {
      // Write refuses a file that changed since the agent read it.
      const texts = changedSinceRead ? null : exactTexts(before, after);
      return texts && { content: texts[1] };
    },
  };
}

export function replaceEdit(replacements: Replacement[]): FileEdit {
  return {
    advice: ADVICE,
    propose(before) {
      if (before && !isUtf8(before)) return null;
      const old = before?.toString() ?? '';
      const text = replacements.reduce<string | null>(
        (sofar, one) => (sofar === null ? null : replaced(sofar, one)),
        asModelsSeeIt(old),
      );
      if (text === null) return null;
      return Buffer.from(old === '' ? text : restoreEndings(text, old));
    },
    exactArguments(before, after) {
      const texts = exactTexts(before, after);
      if (!texts) return null;
      const [old, wanted] = texts;
      // Edit gives new lines the file's own ending, so only a file with one kind of ending is certain.
      const allLf = !`${old}${wanted}`.includes('\r');
      const allCrlf =
        old.includes('\r\n') && texts.every((text) => !/[\r\n]/.test(text.replaceAll('\r\n', '')));
      if ((!allLf && !allCrlf) || asModelsSeeIt(old) === asModelsSeeIt(wanted)) return null;
      return { old_string: asModelsSeeIt(old), new_string: asModelsSeeIt(wanted), replace_all: false };
    },
  };
}
