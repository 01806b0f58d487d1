// The words for a review that covers a whole turn: that of a draft, or of edits that have landed already.
import type { Review, TurnAccount } from '../../server/protocol/reviews';
import { count, oneLine } from '../../server/support/text';

/** The banners above a diff name this many of the last commands. The Reviews view has the others. */
const COMMANDS_IN_BANNER = 3;
/** A prompt or an agent's closing words are cut to about two banners. */
const BANNER_TEXT_LENGTH = 180;

export type TurnKind = 'draft' | 'landed';

/** Says whether a waiting review covers a turn, and whether that turn's changes are held or are in the workspace. */
export function turnKind({ turn, draft, kept }: Review): TurnKind | undefined {
  if (!turn || kept) return undefined;
  return draft === undefined ? 'landed' : 'draft';
}

export const flowing = (text: string, length?: number): string =>
  oneLine(text.replace(/\s+/g, ' ').trim(), length);

export const statusWords = (status: number): string => (status === 0 ? 'passed' : `failed (${status})`);

/** Says whether the changes as they stand were put to any test. `isGood` is false where a person should take note. */
export function describeCheck({ commands, ranAfterLastEdit }: TurnAccount): {
  text: string;
  isGood: boolean;
} {
  const last = commands.at(-1);
  if (!last) return { text: 'No command ran.', isGood: false };
  if (!ranAfterLastEdit) return { text: 'No command ran after the last edit.', isGood: false };
  const after = commands.filter(({ isAfterLastEdit }) => isAfterLastEdit);
  const failed = after.filter(({ status }) => status !== 0).length;
  const outcome = failed > 0 ? `${failed} failed` : 'passed';
  return {
    text: `${count(after.length, 'command')} ran after the last edit, and ${outcome}.`,
    isGood: failed === 0,
  };
}

/** Sums a turn up in a few lines, to stand above its diff. */
export function turnBanners(review: Review, turn: TurnAccount): string[] {
  const { prompts, closing, commands, earlierCommands } = turn;
  const shown = commands.slice(-COMMANDS_IN_BANNER);
  const others = earlierCommands + commands.length - shown.length;
  const ran = shown.map(({ text, status }) => `${flowing(text, 40)}: ${statusWords(status)}`);
  const check = describeCheck(turn);
  return [
    turnKind(review) === 'landed' && 'These edits are in your files already.',
    prompts.length > 0 && `You asked: ${flowing(prompts.join(' · '), BANNER_TEXT_LENGTH)}`,
    closing ? `It said: ${flowing(closing, BANNER_TEXT_LENGTH)}` : false,
    ran.length > 0 && `It ran: ${[...(others > 0 ? [`${others} earlier`] : []), ...ran].join(' · ')}`,
    `${check.isGood ? '✓' : '⚠'} ${check.text}`,
  ].filter((line) => typeof line === 'string');
}
