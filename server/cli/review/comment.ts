import type { DaemonClient } from '../../client/daemon-client';
import type { ReviewComment } from '../../protocol/review-progress';
import type { ReviewFile } from '../../protocol/reviews';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { count, oneLine } from '../../support/text';
import { splitLines } from '../../workspace/files/hunks';
import { fetchDiff } from './view';

/** A comment is on the new text, except in a file that has none. */
export const commentedSide = ({ kind }: ReviewFile): ReviewComment['side'] =>
  kind === 'delete' ? 'before' : 'after';

/** Where a comment on these lines goes. It refuses a line that the file does not have, as the person now sees it. */
export async function placeComment(
  client: DaemonClient,
  review: string,
  file: ReviewFile,
  line: number,
  endLine?: number,
): Promise<Omit<ReviewComment, 'text'>> {
  const last = endLine ?? line;
  if (last < line) throw new Refusal(`The lines ${line}-${last} run backwards.`);
  const side = commentedSide(file);
  const text = (await fetchDiff(client, review, file))[side]?.text;
  // The lines of a binary or very large file are not known. Line 1 stands for the whole of an empty one.
  const lines = typeof text === 'string' ? splitLines(text).length : Infinity;
  if (last > Math.max(lines, 1))
    throw new Refusal(`${oneLine(file.path)} has no line ${last}: it has ${count(lines, 'line')}.`);
  return { id: newId('comment'), path: file.path, line, endLine, side };
}
