import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { Review } from '../../server/protocol/reviews';
import { count } from '../../server/support/text';
import { LINES_IN_SIGHT } from '../reviews/banners';
import { isLastDecision } from '../reviews/hunk-actions';
import { primaryAction } from '../reviews/tab-buttons';
import type { Proposal } from '../state/proposal';
import type { ShownReview } from '../state/review-in-view';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import type { PlacedHunk } from '../text/hunk-placement';
import { fileWarnings, reviewWarnings, whoAsksAndWhy } from '../text/review-words';
import { turnKind } from '../text/turn-words';

/** A document that shows a review, with the places of the review's hunks in it. */
export interface ReviewedDocument {
  document: vscode.TextDocument;
  shown: ShownReview;
  review: Review;
  proposal: Proposal;
  placed: PlacedHunk[];
}

function button(title: string, command: string, argument: unknown, tooltip?: string): vscode.Command {
  // The editor drops an ordinary space after an icon.
  return {
    title: title.replace(/^(\$\([\w-]+\)) /, '$1\u00a0'),
    command: `airlock.${command}`,
    arguments: [argument],
    tooltip,
  };
}

function answerButtons(
  services: Services,
  { document, shown, review, placed }: ReviewedDocument,
): vscode.Command[] {
  const ref = { review: review.id, path: shown.path };
  const files = filesToRead(review).length;
  const comments = review.progress.comments.length;
  const all = placed.length > 1 ? ' All' : '';
  const rest = placed.some(({ hunk }) => hunk.state === 'rejected') ? ' the Rest' : all;
  const kind = turnKind(review);
  const action = primaryAction(services, shown, document);
  const approval =
    {
      showInline: button(
        '$(unfold) Show Changes',
        'showInline',
        ref,
        'Show the old and the new lines together',
      ),
      nextFile: button(
        '$(arrow-right) Next File',
        'nextFile',
        ref,
        kind === 'landed' ? undefined : 'Nothing lands until you approve all the files',
      ),
      apply: button('$(check) Apply', 'apply', ref),
    }[action as string] ??
    button(`$(check) ${kind === 'landed' ? 'Accept' : 'Approve'}${rest}`, 'approve', ref);
  if (files > 1) return [approval, button(`All ${count(files, 'File')}`, 'showAllFiles', ref)];
  if (review.kept) return [approval, button('$(trash) Discard', 'discard', ref)];
  if (comments > 0)
    return [approval, button(`$(reply) Send Back with ${count(comments, 'Comment')}`, 'sendBack', ref)];
  if (kind) return [approval, button('$(reply) Send Back…', 'sendBack', ref)];
  return [approval, button(`$(close) Deny${all}…`, 'deny', ref)];
}

/** Returns the row that says once, for the whole file, who asks and why. The buttons come first, since a narrow window cuts the end off. */
function headingButtons(services: Services, reviewed: ReviewedDocument): vscode.Command[] {
  const { review, proposal, shown, document } = reviewed;
  const { workspace, rule, source } = review;
  const file = review.files.find(({ path }) => path === shown.path);
  const warnings = [
    ...(file ? fileWarnings(review, file) : []),
    ...proposal.content.notes,
    ...reviewWarnings(review),
  ];
  const others = services.queue.waitingFor(document.uri).length - 1;
  const why = plainLabel(
    [services.queue.positionOf(review.id), whoAsksAndWhy(review)].filter(Boolean).join(' · '),
    1000,
  );
  const ref = { review: review.id, path: shown.path };
  const canEdit = proposal.content.isEditable && shown.surface !== 'call';
  return [
    ...answerButtons(services, reviewed),
    ...(canEdit
      ? [button('$(edit) Edit', 'openReview', ref, 'Open a diff whose right side you can type in')]
      : []),
    ...warnings.map((warning) =>
      button(`$(warning) ${plainLabel(warning, 1000)}`, 'openReview', ref, warning),
    ),
    button(why, 'showRule', { workspace, rule, source }, `${why}\nClick to go to the rule`),
    ...(others > 0
      ? [button(`${count(others, 'more review')} of this file`, 'openNextReview', undefined)]
      : []),
  ];
}

function hunkButtons(
  { review, proposal, shown, placed }: ReviewedDocument,
  { hunk, line, length, isFullyShown }: PlacedHunk,
): vscode.Command[] {
  const ref = { review: review.id, path: proposal.path, hunk: hunk.key };
  if (hunk.state !== 'undecided')
    return [
      button(
        hunk.state === 'accepted' ? '$(pass-filled) Accepted · Undo' : '$(circle-slash) Rejected · Undo',
        'undoHunk',
        ref,
      ),
    ];
  const comment =
    shown.surface === 'inline'
      ? [button('$(comment) Comment', 'commentOnLine', line + Math.max(length - 1, 0))]
      : [];
  // The heading's own buttons already cover a review that is only this hunk.
  const isWholeReview = placed.length === 1 && filesToRead(review).length === 1;
  if (isWholeReview || !proposal.content.isEditable) return comment;
  const finish = isLastDecision(review, proposal, hunk.key) ? ' and Finish' : '';
  const show = hunk.added.length > 0 ? `Show ${count(hunk.added.length, 'New Line')}` : 'Show';
  return [
    isFullyShown
      ? button(`$(check) Accept${finish}`, 'acceptHunk', ref)
      : button(`$(unfold) ${show}`, 'showInline', ref),
    button(`$(close) Reject${finish}`, 'dropHunk', ref),
    ...comment,
  ];
}

export function lensesOf(services: Services, reviewed: ReviewedDocument): vscode.CodeLens[] {
  const { placed } = reviewed;
  const at = (line: number, commands: vscode.Command[]): vscode.CodeLens[] =>
    commands.map((command) => new vscode.CodeLens(new vscode.Range(line, 0, line, 0), command));
  const first = placed[0]?.line ?? 0;
  const isWholeReview = placed.length === 1 && filesToRead(reviewed.review).length === 1;
  const headingLine = isWholeReview ? first : first > LINES_IN_SIGHT ? first - 2 : 0;
  const heading = headingButtons(services, reviewed);
  const hunkRows = placed.map((one) => ({ line: one.line, buttons: hunkButtons(reviewed, one) }));
  // Lenses of one line share a row, in which a hunk's buttons must come before the heading's long text.
  const sharing = hunkRows[0]?.line === headingLine ? (hunkRows.shift()?.buttons ?? []) : [];
  return [
    ...at(headingLine, isWholeReview ? heading.toSpliced(2, 0, ...sharing) : [...sharing, ...heading]),
    ...hunkRows.flatMap(({ line, buttons }) => at(line, buttons)),
  ];
}
