// What led to a turn's changes, as rows of the Reviews view, above the diff, and as a text of its own.
import * as vscode from 'vscode';
import { describeTurn } from '../../server/protocol/words/review-display';
import type { Review, TurnAccount } from '../../server/protocol/reviews';
import { count, visible } from '../../server/support/text';
import { command, markdown } from '../editor/commands';
import { collapsibleState, icon, type Row } from '../editor/tree';
import type { Services } from '../state/services';
import { codeBlock, commandLink, joinedLabel, plainLabel } from '../text/escape';
import { whoAsks } from '../text/review-words';
import { describeCheck, hostsReached, turnKind, turnParagraphs } from '../text/turn-words';
import { capitalised } from '../text/words';
import { changedSinceLastRound } from './last-round';
import { statusWords } from '../../server/protocol/words/status-words';

const [PASSED, FAILED] = [icon('pass', 'testing.iconPassed'), icon('error', 'testing.iconFailed')];
const UNSURE = icon('question', 'list.warningForeground');

function commandRows({ commands, earlierCommands }: TurnAccount): Row[] {
  const rows = commands.map(({ text, status, mayHideFailure, isAfterLastEdit }) => ({
    label: plainLabel(text),
    description: joinedLabel([
      statusWords({ status, mayHideFailure }),
      isAfterLastEdit && 'after the last edit',
    ]),
    iconPath: status !== 0 ? FAILED : mayHideFailure ? UNSURE : PASSED,
    tooltip: markdown(codeBlock(text, 'sh')),
  }));
  return [...(earlierCommands > 0 ? [{ label: count(earlierCommands, 'earlier command') }] : []), ...rows];
}

export function turnRows(review: Review, turn: TurnAccount): Row[] {
  const ref = { review: review.id };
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
  const hosts = hostsReached(review);
  return [
    ...(turn.round > 1 ? [round] : []),
    check,
    ...(hosts ? [{ label: plainLabel(hosts), tooltip: hosts, iconPath: icon('globe') }] : []),
  ];
}

/** What stands above a turn's diff, with links to what a person may want to do before they answer. */
export function turnAccount(review: Review, turn: TurnAccount): vscode.MarkdownString {
  const ref = { review: review.id, draft: review.draft };
  const links = Object.entries({
    'airlock.showSinceLastRound': changedSinceLastRound(review).length > 0 && 'Changes since the last round',
    'airlock.draft.try': turnKind(review) === 'draft' && 'Try it in a terminal',
    'airlock.showTurn': 'Show all of this',
  }).flatMap(([name, label]) => (label ? { name, link: commandLink(label, name, ref) } : []));
  const paragraphs = [...turnParagraphs(review, turn), links.map(({ link }) => link).join(' · ')];
  return markdown(paragraphs.join('\n\n'), ...links.map(({ name }) => name));
}

/** The editor does not wrap plain text, and an agent writes each paragraph as one line. */
const wrapped = (text: string): string => text.replace(/(?=.{91})(.{1,90}) /g, '$1\n');

/** Opens the prompts, the closing words and the commands uncut. It is plain text, since an agent wrote most of it. */
export async function showTurn({ documents }: Services, review: Review): Promise<void> {
  const hosts: [string, string] = ['reached', review.connections.join('\n') || 'No host.'];
  const parts = [...(review.turn ? describeTurn(review.turn) : []), hosts].map(
    ([label, text]) => `${capitalised(label)}\n${wrapped(visible(text)).replace(/^/gm, '  ')}\n`,
  );
  const text = [`${whoAsks(review)}\n`, ...parts].join('\n');
  // As a preview, it would take the place of the review's own tab.
  await vscode.window.showTextDocument(documents.put(`What ${review.agent} did.txt`, review.id, text), {
    preview: false,
  });
}
