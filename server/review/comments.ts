import type { ReviewComment } from '../protocol/review-progress';
import { oneLine } from '../support/text';
import { splitLines } from '../workspace/files/hunks';

/**
 * A person's comments as the agent reads them, in the order of files and lines. Each quotes its first line, since the
 * text that the number counts in may never reach the disk.
 */
export function describeComments(
  comments: ReviewComment[],
  textAt: (comment: ReviewComment) => string | null,
): string {
  return comments
    .toSorted((one, other) => one.path.localeCompare(other.path) || one.line - other.line)
    .map((comment) => {
      const { path, line, endLine = line, side, text } = comment;
      const place = `${oneLine(path, 4096)}:${line}${endLine > line ? `-${endLine}` : ''}`;
      const quoted = splitLines(textAt(comment) ?? '')[line - 1]?.trim();
      const asides = [side === 'before' && 'before your change', quoted && `\`${oneLine(quoted, 120)}\``];
      const aside = asides.filter(Boolean).join(', ');
      return `- ${place}${aside ? ` (${aside})` : ''}: ${text.replace(/\r?\n/g, '\n  ')}`;
    })
    .join('\n');
}
