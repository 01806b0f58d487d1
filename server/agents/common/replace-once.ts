import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../support/errors';
import { asModelsSeeIt, restoreEndings } from '../../workspace/files/text-edits';

/** Finds the one place where `sought` is in a file's text. */
export function indexOfOnly(text: string, sought: string): number {
  const at = text.indexOf(sought);
  if (at < 0) throw new Refusal('the text to replace is not in the file. Read it again, and copy it exactly');
  if (at !== text.lastIndexOf(sought))
    throw new Refusal('the text to replace occurs more than once. Give more lines around it');
  return at;
}

/** Replaces the one occurrence of `old`. The file keeps its line endings and its byte-order mark. */
export function replaceOnce(before: Buffer | null, old: string, fresh: string): Buffer {
  if (!before) throw new Refusal('there is no such file');
  if (!isUtf8(before)) throw new Refusal('the file is not UTF-8, so change it with a shell command');
  if (before.length === 0 && old === '') return Buffer.from(fresh);
  const [text, sought] = [asModelsSeeIt(before.toString()), asModelsSeeIt(old)];
  const at = indexOfOnly(text, sought);
  const edited = text.slice(0, at) + asModelsSeeIt(fresh) + text.slice(at + sought.length);
  return Buffer.from(restoreEndings(edited, before.toString()));
}
