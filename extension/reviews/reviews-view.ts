import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import { filesToRead, isGenerated, SINCE_LAST_ROUND } from '../../server/protocol/words/review-display';
import type { Review, ReviewFile } from '../../server/protocol/reviews';
import { count, withQuotes } from '../../server/support/text';
import { command, markdown } from '../editor/commands';
import { every } from '../editor/refresh';
import { rowUri } from '../editor/row-uri';
import { collapsibleState, createTree, icon, type Row } from '../editor/tree';
import type { ReviewRef } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { joinedLabel, markdownText, plainLabel } from '../text/escape';
import {
  describeRequest,
  fileWarnings,
  hasReasonToShow,
  headline,
  lineCountLabel,
  reviewWarnings,
  whoAsks,
} from '../text/review-words';
import { flowing, turnKind } from '../text/turn-words';
import { capitalised, KIND_WORDS, timeLeft } from '../text/words';
import { announceArrivals } from './arrivals';
import { reviewTooltip } from './review-tooltip';
import { turnRows } from './turn-rows';

/** A row shows the time that is left only once it is this short. */
const EXPIRES_SOON_MS = 5 * 60_000;

const ACTION_ICONS: Partial<Record<Review['action'], string>> = {
  run: 'terminal',
  net: 'globe',
  read: 'eye',
  delegate: 'hubot',
};

function noteRow(iconPath: vscode.ThemeIcon, text: string, more: Row = {}): Row {
  return { iconPath, label: plainLabel(text), tooltip: markdown(markdownText(text, 4000)), ...more };
}

/** Returns what a row shows of a file: its name, icon and git's marks, and the facts for its description. */
function describeFile(review: Review, file: ReviewFile): Row & { facts: string } {
  const { progress } = review;
  const { path, renamedFrom, sinceLastRound = 'same' } = file;
  const isSkipped = progress.skipped.includes(path);
  const comments = progress.comments.filter((comment) => comment.path === path).length;
  const facts = [
    isSkipped && (turnKind(review) === 'landed' ? 'to revert' : 'skipped'),
    sinceLastRound !== 'same' && `● ${SINCE_LAST_ROUND[sinceLastRound]}`,
    lineCountLabel([file]),
    file.conflict && 'conflict',
    file.unsaved && 'unsaved',
    file.mayBeYours && 'may be yours',
    progress.edited.some((edit) => edit.path === path) && 'edited by you',
    comments > 0 && count(comments, 'comment'),
    renamedFrom ? `from ${renamedFrom}` : dirname(path) !== '.' && dirname(path),
  ];
  const marks = { isSkipped, isViewed: progress.viewed.includes(path), hasConflict: file.conflict };
  return {
    label: plainLabel(basename(path)),
    resourceUri: rowUri(path, { kind: renamedFrom ? 'rename' : file.kind, ...marks }),
    iconPath: vscode.ThemeIcon.File,
    facts: joinedLabel(facts),
  };
}

function fileRow(review: Review, file: ReviewFile): Row & ReviewRef {
  const ref = { review: review.id, path: file.path };
  const { facts, ...row } = describeFile(review, file);
  const spoken = [
    file.path,
    KIND_WORDS[file.kind],
    review.progress.viewed.includes(file.path) && 'viewed',
    facts,
  ];
  const { Checked, Unchecked } = vscode.TreeItemCheckboxState;
  const state = review.progress.skipped.includes(file.path) ? Unchecked : Checked;
  return {
    ...ref,
    ...row,
    id: `${review.id}:${file.path}`,
    description: facts,
    accessibilityInformation: { label: plainLabel(spoken.filter(Boolean).join(', ')) },
    tooltip: markdown(
      [file.path, ...fileWarnings(review, file)].map((line) => markdownText(line)).join('\n\n'),
    ),
    checkboxState: review.whole
      ? undefined
      : { state, tooltip: turnKind(review) === 'landed' ? 'Keep this file' : 'Include this file' },
    command: command('airlock.openReview', ref),
  };
}

function fileRows(review: Review, files: ReviewFile[]): Row[] {
  const generated = files.filter(({ path }) => isGenerated(path));
  const rowsOf = (some: ReviewFile[]): Row[] => some.map((file) => fileRow(review, file));
  if (generated.length === 0 || generated.length === files.length) return rowsOf(files);
  const folded: Row = {
    id: `${review.id}/generated`,
    label: count(generated.length, 'generated file'),
    description: lineCountLabel(generated),
    collapsibleState: collapsibleState(false),
    children: () => rowsOf(generated),
  };
  return [...rowsOf(files.filter(({ path }) => !isGenerated(path))), folded];
}

function childRows(review: Review, files: ReviewFile[]): Row[] {
  const { workspace, rule, source, reason } = review;
  const showRule = { command: command('airlock.showRule', { workspace, rule, source }) };
  return [
    ...(review.turn ? turnRows(review, review.turn) : []),
    ...reviewWarnings(review).map((warning) => noteRow(icon('warning', 'list.warningForeground'), warning)),
    ...(hasReasonToShow(review) && !review.kept ? [noteRow(icon('law'), withQuotes(reason), showRule)] : []),
    ...(files.length > 1 || review.turn ? fileRows(review, files) : []),
  ];
}

/** A turn is named by its task, a review of one file by that file, and any other by what it asks for. */
function describeReview(review: Review, files: ReviewFile[]): Row & { facts: string } {
  const [first, second] = files;
  const lines = lineCountLabel(files.filter(({ path }) => !review.progress.skipped.includes(path)));
  const request = capitalised(describeRequest(review));
  if (review.turn)
    return {
      label: plainLabel(flowing(review.title ?? review.turn.prompts[0] ?? request, 60)),
      iconPath: icon(review.draft ? 'git-pull-request' : 'diff-multiple'),
      facts: joinedLabel([
        review.agent,
        turnKind(review) === 'landed' && 'landed',
        count(files.length, 'file'),
        lines,
      ]),
    };
  if (first && !second && review.action !== 'tool') return describeFile(review, first);
  return {
    label: plainLabel(request),
    iconPath: icon(second ? 'diff-multiple' : (ACTION_ICONS[review.action] ?? 'tools')),
    facts: lines,
  };
}

/** package.json chooses a row's buttons by this. */
function contextOf(review: Review): string {
  const kind = turnKind(review);
  if (kind) return `turn.${kind}`;
  return review.kept ? 'shelved' : review.remember.length > 0 ? 'waiting.rememberable' : 'waiting';
}

function reviewRow({ workspaces }: Services, review: Review): Row & ReviewRef & { draft?: string } {
  const files = filesToRead(review);
  const { facts, ...row } = describeReview(review, files);
  const children = childRows(review, files);
  const expiresSoon = Date.parse(review.expires) - Date.now() < EXPIRES_SOON_MS;
  // The task comes before the agent's name, since a narrow view cuts the end off.
  const session = review.title
    ? [review.title.replace(/\s+/g, ' ').slice(0, 60), review.agent]
    : [whoAsks(review)];
  return {
    ...row,
    review: review.id,
    draft: review.draft,
    id: review.id,
    description: joinedLabel([
      facts,
      expiresSoon && timeLeft(review.expires),
      ...(review.turn ? [] : session),
      workspaces.nameOf(review.workspace),
    ]),
    tooltip: reviewTooltip(review),
    accessibilityInformation: { label: plainLabel(`${headline(review)}, ${review.risk} risk`) },
    contextValue: contextOf(review),
    collapsibleState: children.length > 0 ? collapsibleState(!review.kept) : undefined,
    command: command('airlock.openReview', { review: review.id }),
    children: () => children,
  };
}

function rootRows(services: Services): Row[] {
  const { all, waiting } = services.queue;
  const shelved = all
    .filter(({ kept }) => kept)
    .toSorted((one, other) => other.created.localeCompare(one.created));
  const shelf: Row = {
    id: 'shelved',
    label: 'Set aside',
    description: `${shelved.length} not landed`,
    tooltip: 'No agent waits for these changes. You can still apply them.',
    collapsibleState: collapsibleState(false),
    children: () => shelved.map((review) => reviewRow(services, review)),
  };
  return [...waiting.map((review) => reviewRow(services, review)), ...(shelved.length > 0 ? [shelf] : [])];
}

export function createReviewsView(services: Services): vscode.Disposable[] {
  const { queue, daemon } = services;
  const { view, refresh } = createTree('airlock.reviews', () => rootRows(services));
  return [
    view,
    announceArrivals(services, view),
    queue.onDidChange(() => {
      const value = queue.waiting.length;
      if (view.badge?.value !== value) view.badge = { value, tooltip: `${count(value, 'review')} waiting` };
      refresh();
    }),
    every(30_000, () => queue.all.length > 0 && refresh()),
    view.onDidChangeCheckboxState(({ items }) => {
      for (const [row, state] of items) {
        const { review, path } = row as Row & Required<ReviewRef>;
        const skipped = state === vscode.TreeItemCheckboxState.Unchecked;
        queue.recordProgress(review, { step: 'skip', path, skipped }).catch(daemon.logFailure);
      }
    }),
  ];
}
