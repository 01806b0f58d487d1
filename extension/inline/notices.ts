import * as vscode from 'vscode';
import type { Review, ReviewFile } from '../../server/protocol/reviews';
import { count } from '../../server/support/text';
import { CALL, type Sheet } from '../state/sheet';
import { whyAsked } from '../reviews/summary';
import { codeBlock, markdownText } from '../text/escape';
import { type Hunk, hunksBetween, movedLine } from '../text/hunks';
import { headline, obstacles } from '../text/words';

const MOST_HUNKS = 20;
const MOST_LINES = 30;
const LONGEST_LINE = 400;

/** A box between the lines of a document. */
export interface Notice {
  review: Review;
  path: string;
  uri: vscode.Uri;
  /** The line that it follows. Without one, it heads the document. */
  line?: number;
  /** The lines that would go. */
  replaced?: vscode.Range;
  label: string;
  /** Markdown. */
  body: string;
}

function hunkBlock({ removed, added }: Hunk): string {
  const side = (sign: string, lines: string[]): string[] => [
    ...lines
      .slice(0, MOST_LINES)
      .map((line) => `${sign} ${line.slice(0, LONGEST_LINE)}${line.length > LONGEST_LINE ? '…' : ''}`),
    ...(lines.length > MOST_LINES ? [`${sign} … and ${count(lines.length - MOST_LINES, 'more line')}`] : []),
  ];
  // That theme's colours for a diff are too dim to read here.
  const language =
    vscode.window.activeColorTheme.kind === vscode.ColorThemeKind.HighContrast ? 'text' : 'diff';
  return codeBlock([...side('-', removed), ...side('+', added)].join('\n'), language);
}

function fileNotes(file: ReviewFile, sheet: Sheet, skipped: boolean): string[] {
  return [...(skipped ? ['You are skipping this file.'] : obstacles(file)), ...sheet.proposal.notes];
}

/** In the real file: each hunk at its own lines. */
export function noticesInFile(
  document: vscode.TextDocument,
  review: Review,
  file: ReviewFile,
  sheet: Sheet,
  skipped: boolean,
): Notice[] {
  const common = { review, path: file.path, uri: document.uri };
  const label = `${headline(review)}${sheet.edited ? ', with your edits' : ''}`;
  const command = review.action === 'run' ? `From the command ${markdownText(review.target, 200)}\n\n` : '';
  const why = command + whyAsked(review, fileNotes(file, sheet, skipped));
  const hunks = file.kind === 'modify' ? hunksBetween(sheet.proposal.before, sheet.text) : [];
  if (!sheet.proposal.isText || hunks.length === 0)
    return [
      { ...common, label, body: [why, ...(sheet.proposal.isText ? [] : hunks.map(hunkBlock))].join('\n\n') },
    ];

  const typed = hunksBetween(sheet.proposal.before, document.getText());
  const place = (line: number): number => Math.min(movedLine(typed, line), document.lineCount - 1);
  return hunks.slice(0, MOST_HUNKS).map((hunk, index) => {
    const last = hunk.oldStart + hunk.removed.length - 1;
    const more = index === MOST_HUNKS - 1 && hunks.length > MOST_HUNKS ? '\n\nModify shows the rest.' : '';
    return {
      ...common,
      line: last < 0 ? undefined : place(last),
      replaced:
        hunk.removed.length > 0 ? new vscode.Range(place(hunk.oldStart), 0, place(last), 0) : undefined,
      label: hunks.length > 1 ? `${label} (hunk ${index + 1} of ${hunks.length})` : label,
      body: `${hunkBlock(hunk)}\n\n${why}${more}`,
    };
  });
}

/** In a review's own tab: only what its diff does not show. */
export function noticesInProposal(review: Review, sheet: Sheet, skipped: boolean): Notice[] {
  const file = review.files.find(({ path }) => path === sheet.path);
  const notes = file ? fileNotes(file, sheet, skipped) : [];
  const weighty =
    review.warnings.length + review.connections.length > 0 || ['high', 'critical'].includes(review.risk);
  if (sheet.path !== CALL && notes.length === 0 && !(weighty && file === review.files[0])) return [];
  return [
    {
      review,
      path: sheet.path,
      uri: sheet.uri('after'),
      label: headline(review),
      body: whyAsked(review, notes),
    },
  ];
}
