import type { Review } from '../../server/protocol/reviews';
import { commandLink, markdownText } from '../text/escape';
import { capitalised, ruleName } from '../text/words';

/** Markdown: why a review is asked for, with a link to the rule, and all that the person must know. */
export function whyAsked(review: Review, notes: string[]): string {
  const { workspace, rule, source, reason, risk, warnings, connections } = review;
  const ruleLink = commandLink(capitalised(ruleName(review)), 'airlock.showRule', {
    workspace,
    rule,
    source,
  });
  return [
    `${ruleLink} · ${risk} risk · ${markdownText(reason)}`,
    ...[...warnings, ...notes].map((note) => `⚠ **${markdownText(note.trim())}**`),
    ...(connections.length > 0 ? [`Connected to ${markdownText(connections.join(', '))}`] : []),
  ].join('\n\n');
}
