// The buttons in a tab's title are declared in package.json, and are chosen by the context keys that are set here.
// The same choice decides what the approve key does, so that the key always does what the first button says.
import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { Review } from '../../server/protocol/reviews';
import { setContext } from '../editor/commands';
import type { ShownReview } from '../state/review-in-view';
import type { Services } from '../state/services';
import { turnKind } from '../text/turn-words';
import { placeHunks } from './hunk-actions';
import { changedSinceLastRound } from './last-round';

export type PrimaryAction =
  | 'approve'
  | 'approveAll'
  | 'approveIncluded'
  | 'acceptAll'
  | 'acceptIncluded'
  | 'apply'
  | 'nextFile'
  | 'showInline';

/** Chooses the action that covers exactly what a tab or a document shows. */
export function primaryAction(
  { queue, proposals }: Services,
  shown: ShownReview,
  document?: vscode.TextDocument,
): PrimaryAction {
  const review = queue.get(shown.review);
  if (shown.surface === 'file') {
    const proposal = proposals.find(review.id, shown.path ?? '');
    const isDrawn =
      proposal?.content.isText &&
      document &&
      placeHunks(proposal, document).every(({ isFullyShown }) => isFullyShown);
    if (!isDrawn) return 'showInline';
  }
  const hasSeveralFiles = filesToRead(review).length > 1;
  if (hasSeveralFiles && shown.surface !== 'overview') return 'nextFile';
  if (review.kept) return 'apply';
  if (turnKind(review) === 'landed')
    return review.progress.skipped.length > 0 ? 'acceptIncluded' : 'acceptAll';
  if (!hasSeveralFiles) return 'approve';
  return review.progress.skipped.length > 0 ? 'approveIncluded' : 'approveAll';
}

/** Chooses the button beside the first. In one file of several, it is about that file alone. */
function secondaryAction(review: Review, shown: ShownReview): string {
  const kind = turnKind(review);
  if (shown.surface !== 'overview' && filesToRead(review).length > 1) {
    if (review.whole) return '';
    const isSkipped = review.progress.skipped.includes(shown.path ?? '');
    if (kind === 'landed') return isSkipped ? 'keepFile' : 'revertFile';
    return isSkipped ? 'includeFile' : 'skipFile';
  }
  if (review.kept) return 'discard';
  if (kind) return 'sendTurnBack';
  return review.progress.comments.length > 0 ? 'sendBack' : 'deny';
}

export function followActiveTab(services: Services): vscode.Disposable[] {
  const { queue, inView, proposals } = services;
  const item = vscode.window.createStatusBarItem('airlock.position', vscode.StatusBarAlignment.Left, 0.9);
  item.name = 'Airlock Review';
  const modifier = process.platform === 'darwin' ? 'Ctrl+Cmd' : 'Alt';
  item.tooltip = `Click for the next review. By default, ${modifier}+Y approves and ${modifier}+N denies.`;
  item.command = 'airlock.openNextReview';

  function update(): void {
    const { shown } = inView;
    const review = shown && queue.find(shown.review);
    const isWaiting = review !== undefined && !review.kept;
    setContext('airlock.inReview', review !== undefined);
    setContext('airlock.inWaitingReview', isWaiting);
    setContext('airlock.reviewSurface', review ? shown.surface : '');
    setContext(
      'airlock.primaryAction',
      review ? primaryAction(services, shown, vscode.window.activeTextEditor?.document) : '',
    );
    setContext('airlock.secondaryAction', review ? secondaryAction(review, shown) : '');
    setContext('airlock.turnKind', (review && turnKind(review)) ?? '');
    setContext('airlock.hasEarlierRound', isWaiting && changedSinceLastRound(review).length > 0);
    setContext('airlock.canRemember', isWaiting && review.remember.length > 0);
    if (!isWaiting) return item.hide();
    item.text = `$(${inView.guard.holds(review.id) ? 'ellipsis' : 'eye'}) Review ${queue.positionOf(review.id) || '1 of 1'}`;
    item.show();
  }

  return [
    item,
    inView.onDidChange(update),
    proposals.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => queue.waitingFor(document.uri).length > 0 && update(),
    ),
  ];
}
