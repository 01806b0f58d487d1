// The words for a review that covers a whole turn: that of a draft, or of edits that have landed already.
import type { Review, TurnAccount } from '../../server/protocol/reviews';
import { count, oneLine } from '../../server/support/text';
import { inlineCode, markdownText, markdownWithCode } from './escape';
import { statusWords, withoutLaterCommand } from '../../server/protocol/words/status-words';

/** The account above a diff names this many of the last commands. The Reviews view has the others. */
const COMMANDS_IN_ACCOUNT = 4;
const COMMAND_LENGTH = 60;
/** A prompt or an agent's closing words are cut here, so that the diff stays in sight. */
const WORDS_LENGTH = 300;

export type TurnKind = 'draft' | 'landed';

/** Says whether a waiting review covers a turn, and whether that turn's changes are held or are in the workspace. */
export function turnKind({ turn, draft, kept }: Review): TurnKind | undefined {
  if (!turn || kept) return undefined;
  return draft === undefined ? 'landed' : 'draft';
}

export const flowing = (text: string, length?: number): string =>
  oneLine(text.replace(/\s+/g, ' ').trim(), length);

/** Says whether the changes as they stand were put to any test. `isGood` is false where a person should take note. */
export function describeCheck({ commands, ranAfterLastEdit }: TurnAccount): {
  text: string;
  isGood: boolean;
} {
  const last = commands.at(-1);
  if (!last) return { text: 'No command ran.', isGood: false };
  if (!ranAfterLastEdit) return { text: withoutLaterCommand({ commands }), isGood: false };
  const after = commands.filter(({ isAfterLastEdit }) => isAfterLastEdit);
  const failed = after.filter(({ status }) => status !== 0).length;
  const ran = `${count(after.length, 'command')} ran after the last edit`;
  if (failed > 0) return { text: `${ran}, and ${failed} failed.`, isGood: false };
  if (after.some(({ mayHideFailure }) => mayHideFailure))
    return { text: `${ran}, but a pipe or a later part may hide a failure.`, isGood: false };
  return { text: `${ran}, and passed.`, isGood: true };
}

export const hostsReached = ({ connections }: Review): string | undefined =>
  connections.length > 0 ? `It reached ${connections.join(', ')}.` : undefined;

/** Says where a turn's changes are. */
export function turnHeading(review: Review): string {
  const round = review.turn && review.turn.round > 1 ? `Round ${review.turn.round} · ` : '';
  return round + (review.draft ? 'A draft: nothing has landed yet' : 'These edits are in your files already');
}

/** Sums a turn up as paragraphs of Markdown, in which the person's and the agent's words stay text. */
export function turnParagraphs(review: Review, turn: TurnAccount): string[] {
  const { prompts, closing, commands, earlierCommands } = turn;
  const words = (text: string): string => markdownWithCode(flowing(text, WORDS_LENGTH), Infinity);
  const shown = commands.slice(-COMMANDS_IN_ACCOUNT);
  const others = earlierCommands + commands.length - shown.length;
  const ran = shown.map((run) => `${inlineCode(flowing(run.text, COMMAND_LENGTH))} · ${statusWords(run)}`);
  const check = describeCheck(turn);
  const hosts = hostsReached(review);
  const lines = [
    ...(others > 0 ? [`${count(others, 'earlier command')}, and then:`] : []),
    ...ran,
    `${check.isGood ? '✓' : '⚠'} **${check.text}**`,
    ...(hosts ? [markdownText(hosts)] : []),
  ];
  return [
    prompts.length > 0 && `**You asked:** ${words(prompts.join(' · '))}`,
    closing ? `**It said:** ${words(closing)}` : false,
    lines.join('  \n'),
  ].filter((paragraph) => typeof paragraph === 'string');
}
