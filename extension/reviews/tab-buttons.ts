// The buttons in a tab's title are declared in package.json, and are chosen by the context keys that are set here.
// The same choice decides what the approve key does, so that the key always does what the first button says.
import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/review-display';
import { setContext } from '../editor/commands';
import type { ShownReview } from '../state/review-in-view';
import type { Services } from '../state/services';
import { placeHunks } from './hunk-actions';

export type PrimaryAction =
  'approve' | 'approveAll' | 'approveIncluded' | 'apply' | 'nextFile' | 'showInline';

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
  if (!hasSeveralFiles) return 'approve';
  return review.progress.skipped.length > 0 ? 'approveIncluded' : 'approveAll';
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
    const isOneOfSeveral = review && shown.surface !== 'overview' && filesToRead(review).length > 1;
    const isWaiting = review !== undefined && !review.kept;
    let refusal = review?.kept ? 'discard' : review?.progress.comments.length ? 'sendBack' : 'deny';
    if (isOneOfSeveral)
      refusal = review.whole
        ? ''
        : review.progress.skipped.includes(shown.path ?? '')
          ? 'includeFile'
          : 'skipFile';
    setContext('airlock.inReview', review !== undefined);
    setContext('airlock.inWaitingReview', isWaiting);
    setContext('airlock.reviewSurface', review ? shown.surface : '');
    setContext(
      'airlock.primaryAction',
      review ? primaryAction(services, shown, vscode.window.activeTextEditor?.document) : '',
    );
    setContext('airlock.secondaryAction', review ? refusal : '');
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
