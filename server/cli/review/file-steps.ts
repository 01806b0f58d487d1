// What a person can do to the files of a review in a terminal, before they answer it.
import { applyPatch, formatPatch, structuredPatch } from 'diff';
import type { DaemonClient } from '../../client/daemon-client';
import { filesToRead } from '../../protocol/words/review-display';
import type { ProgressStep } from '../../protocol/review-progress';
import type { Review, ReviewFile } from '../../protocol/reviews';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import { askLine } from '../prompt';
import { commentedSide, placeComment } from './comment';
import { colourDiff, DIFF_OPTIONS } from './diff-view';
import { fetchDiff } from './view';

/** The file that `typed` numbers or names. Where nothing was typed and there is a choice, the person is asked. */
export async function chooseFile(review: Review, typed: string, signal: AbortSignal): Promise<ReviewFile> {
  const files = filesToRead(review);
  const name = typed || (files.length === 1 ? '1' : await askLine('Which file, by its number? ', signal));
  const file = files[Number(name) - 1] ?? files.find(({ path }) => path === name);
  if (!file) throw new Refusal(`This review has no file ${oneLine(name)}.`);
  return file;
}

export function skipOrInclude({ progress }: Review, { path }: ReviewFile): ProgressStep {
  return { step: 'skip', path, skipped: !progress.skipped.includes(path) };
}

export async function askForComment(
  client: DaemonClient,
  { id }: Review,
  file: ReviewFile,
  signal: AbortSignal,
): Promise<ProgressStep> {
  const typed = await askLine(
    `Which line of the ${commentedSide(file) === 'after' ? 'new' : 'old'} text, such as 12 or 12-15? `,
    signal,
  );
  const [, first, last] = /^([1-9]\d*)(?:\s*-\s*([1-9]\d*))?$/.exec(typed) ?? [];
  if (!first) throw new Refusal(`"${oneLine(typed)}" is not a line number.`);
  const place = await placeComment(client, id, file, Number(first), last ? Number(last) : undefined);
  const text = await askLine('Comment: ', signal);
  if (!text) throw new Refusal('No comment was added.');
  return { step: 'comment', comment: { ...place, text } };
}

/** Shows each hunk of a file in turn, and gives the file's text with only those that the person takes. */
export async function askAboutHunks(
  client: DaemonClient,
  { id }: Review,
  file: ReviewFile,
  signal: AbortSignal,
): Promise<ProgressStep> {
  const { path, before, after } = await fetchDiff(client, id, file);
  const old = before ? before.text : '';
  const isText = after?.type === 'file' && after.text !== null && old !== null;
  const patch = isText ? structuredPatch('', '', old, after.text ?? '', '', '', DIFF_OPTIONS) : undefined;
  if (!isText || !patch)
    throw new Refusal(`${oneLine(path)} has no hunks to choose from: skip it as a whole.`);

  const taken: typeof patch.hunks = [];
  for (const [index, hunk] of patch.hunks.entries()) {
    process.stdout.write(`\n${colourDiff(formatPatch({ ...patch, hunks: [hunk] }), process.stdout.isTTY)}`);
    let answer = '';
    while (!/^(y|yes|n|no)$/i.test(answer))
      answer = await askLine(`Take hunk ${index + 1} of ${patch.hunks.length}? [y]es, [n]o: `, signal);
    if (/^y/i.test(answer)) taken.push(hunk);
  }
  if (taken.length === 0 && patch.hunks.length > 0) return { step: 'skip', path, skipped: true };
  const text = applyPatch(old, { ...patch, hunks: taken }, { autoConvertLineEndings: false });
  if (text === false) throw new Refusal(`Those hunks of ${oneLine(path)} cannot be taken apart.`);
  return { step: 'edit', path, text, madeFrom: after.hash };
}
