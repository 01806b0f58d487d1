import { isUtf8 } from 'node:buffer';
import { EOL } from 'node:os';
import { restoreEndings } from '../../workspace/files/text-edits';
import { writeEdit } from '../claude-code/edits';
import type { FileEdit } from '../common/tools';

/** The tool's report repeats both sides several times, and must fit in a hook message. */
const MAX_EXACT_BYTES = 1024 * 1024;
const ADVICE = 'Read the file again and copy the text exactly, or use write_file or a shell command.';

interface Replacement {
  old_string: string;
  new_string: string;
  allow_multiple?: boolean;
}

const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

/** Both tools end every line with CRLF where the file had one such line. */
function asWritten(text: string, old: string | undefined): string {
  return (old ? old.includes('\r\n') : EOL === '\r\n') ? text.replace(/\r?\n/g, '\r\n') : text;
}

/**
 * Predicts the result of `replace` for an exact match, with LF endings. Gives null where the tool would fail or
 * start to guess.
 */
function replaced(old: string | undefined, input: Replacement): string | null {
  if (old === undefined) return input.old_string === '' ? input.new_string : null;
  const [text, from, to] = [withLf(old), withLf(input.old_string), withLf(input.new_string)];
  const pieces = text.split(from);
  if (from === '' || from === to || pieces.length < 2 || (pieces.length > 2 && !input.allow_multiple))
    return null;
  // The tool leaves the file with or without a last newline, as it was.
  const result = pieces.join(to);
  return text.endsWith('\n') ? result.replace(/(?<!\n)$/, '\n') : result.replace(/\n$/, '');
}

function fitsInArguments(before: Buffer | null, after: Buffer): boolean {
  return [before, after].every((bytes) => !bytes || (bytes.length <= MAX_EXACT_BYTES && isUtf8(bytes)));
}

export function writeFileEdit(content: string): FileEdit {
  return {
    ...writeEdit(content),
    isBlind: true,
    advice: ADVICE,
    exactArguments(before, after) {
      const wanted = after.toString();
      return fitsInArguments(before, after) && asWritten(wanted, before?.toString()) === wanted
        ? { content: wanted }
        : null;
    },
  };
}

export function replaceEdit(input: Replacement): FileEdit {
  return {
    advice: ADVICE,
    propose(before) {
      const old = before?.toString();
      const text = before && !isUtf8(before) ? null : replaced(old, input);
      return text === null ? null : Buffer.from(old ? restoreEndings(text, old) : text);
    },
    exactArguments(before, after) {
      if (!fitsInArguments(before, after)) return null;
      const [old, wanted] = [before?.toString(), after.toString()];
      const whole = { old_string: old ?? '', new_string: wanted, allow_multiple: false };
      const text = replaced(old, whole);
      return text !== null && asWritten(text, old) === wanted ? whole : null;
    },
  };
}
