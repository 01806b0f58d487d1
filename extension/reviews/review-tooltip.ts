import type * as vscode from 'vscode';
import { NEVER, type Review } from '../../server/protocol/reviews';
import { markdown } from '../editor/commands';
import { codeBlock, commandLink, markdownText, markdownWithCode } from '../text/escape';
import { hasReasonToShow, headline, reviewWarnings } from '../text/review-words';
import { turnParagraphs } from '../text/turn-words';
import { capitalised, clockTime, ruleName } from '../text/words';

/** Gathers all the facts of a review, which its row and its hunks show only on a hover. */
export function reviewTooltip(review: Review): vscode.MarkdownString {
  const { workspace, rule, source, title, args, tool, risk } = review;
  const ruleLink = commandLink(capitalised(ruleName(review)), 'airlock.showRule', {
    workspace,
    rule,
    source,
  });
  const call =
    review.action === 'run'
      ? codeBlock(review.target.slice(0, 2000), 'sh')
      : codeBlock(`${tool} ${JSON.stringify(args, null, 2)}`.slice(0, 2000), 'text');
  const paragraphs = [
    `**${markdownText(headline(review))}**`,
    !review.turn && title && markdownText(title, 300),
    `${ruleLink} · ${risk} risk${hasReasonToShow(review) ? ` · ${markdownWithCode(review.reason)}` : ''}`,
    ...reviewWarnings(review).map((warning) => `⚠ ${markdownText(warning)}`),
    ...(review.turn ? turnParagraphs(review, review.turn) : [call]),
    markdownText(
      review.expires === NEVER ? review.undo : `${review.undo} Expires at ${clockTime(review.expires)}.`,
    ),
  ];
  return markdown(paragraphs.filter(Boolean).join('\n\n'), 'airlock.showRule');
}
