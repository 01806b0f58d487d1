// What led to a turn's changes, as rows of the Reviews view and as a text of its own.
import { describeTurn } from '../../server/protocol/review-display';
import type { Review, TurnAccount } from '../../server/protocol/reviews';
import { count, visible } from '../../server/support/text';
import { command, markdown } from '../editor/commands';
import { collapsibleState, icon, type Row } from '../editor/tree';
import type { Services } from '../state/services';
import { codeBlock, joinedLabel, markdownText, plainLabel } from '../text/escape';
import { whoAsks } from '../text/review-words';
import { describeCheck, flowing, statusWords } from '../text/turn-words';
import { capitalised } from '../text/words';
import { changedSinceLastRound } from './last-round';

const [PASSED, FAILED] = [icon('pass', 'testing.iconPassed'), icon('error', 'testing.iconFailed')];

function commandRows({ commands, earlierCommands }: TurnAccount): Row[] {
  const rows = commands.map(({ text, status, isAfterLastEdit }) => ({
    label: plainLabel(text),
    description: joinedLabel([statusWords(status), isAfterLastEdit && 'after the last edit']),
    iconPath: status === 0 ? PASSED : FAILED,
    tooltip: markdown(codeBlock(text, 'sh')),
  }));
  return [...(earlierCommands > 0 ? [{ label: count(earlierCommands, 'earlier command') }] : []), ...rows];
}

export function turnRows(review: Review, turn: TurnAccount): Row[] {
  const ref = { review: review.id };
  const said = (iconName: string, who: string, text: string): Row => ({
    label: plainLabel(flowing(text)),
    iconPath: icon(iconName),
    tooltip: markdown(`**${who}**\n\n${markdownText(flowing(text, 2000), Infinity)}`),
    accessibilityInformation: { label: plainLabel(`${who} ${flowing(text)}`) },
    command: command('airlock.showTurn', ref),
  });
  const { text, isGood } = describeCheck(turn);
  const check: Row = {
    id: `${review.id}/commands`,
    label: text,
    tooltip: text,
    iconPath: isGood ? PASSED : icon('warning', 'list.warningForeground'),
    collapsibleState: turn.commands.length > 0 ? collapsibleState(false) : undefined,
    children: () => commandRows(turn),
  };
  const changed = changedSinceLastRound(review).length;
  const round: Row = {
    label: `Round ${turn.round}`,
    description: `${changed > 0 ? count(changed, 'file') : 'no file'} changed since the last`,
    iconPath: icon('history'),
    command: changed > 0 ? command('airlock.showSinceLastRound', ref) : undefined,
  };
  return [
    ...turn.prompts.map((prompt) => said('account', 'You asked:', prompt)),
    ...(turn.closing ? [said('hubot', 'It said:', turn.closing)] : []),
    check,
    ...(turn.round > 1 ? [round] : []),
  ];
}

/** Opens the prompts, the closing words and the commands uncut. It is plain text, since an agent wrote most of it. */
export async function showTurn({ documents }: Services, review: Review): Promise<void> {
  const hosts: [string, string] = ['reached', review.connections.join('\n') || 'No host.'];
  const parts = [...(review.turn ? describeTurn(review.turn) : []), hosts].map(
    ([label, text]) => `${capitalised(label)}\n${visible(text).replace(/^/gm, '  ')}\n`,
  );
  await documents.show(
    `What ${review.agent} did.txt`,
    review.id,
    [`${whoAsks(review)}\n`, ...parts].join('\n'),
  );
}
