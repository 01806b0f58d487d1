import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/review-display';
import type { AnswerResult, Review, ReviewFile } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import { count, oneLine, withQuotes } from '../../server/support/text';
import { confirm, showBriefStatus } from '../editor/commands';
import { canonicalPath, editorUri } from '../editor/paths';
import { unsavedDocuments } from '../reporting/unsaved-files';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { describeRequest } from '../text/review-words';
import { chooseGrants, type GrantSpan } from './grant-choice';
import { reviewAfter, styleInUse } from './navigation';
import { openReview } from './open-review';

/** An approval this soon after the changed lines became different was meant for the earlier ones. */
const TIME_TO_NOTICE_MS = 1000;

async function offerToSave(workspace: string, files: ReviewFile[]): Promise<void> {
  const names = files.map(({ path }) => oneLine(path)).join(', ');
  const detail = 'Airlock merges what you save with the proposal, and shows the review again.';
  if (!(await confirm(`Save your changes to ${names} first?`, detail, 'Save and Merge'))) return;
  for (const { path } of files) {
    const wanted = canonicalPath(editorUri(workspace, path));
    const document = unsavedDocuments().find(({ uri }) => canonicalPath(uri) === wanted);
    if (!document) throw new Refusal(`${path} has unsaved changes in another window: save it there`);
    await document.save();
  }
}

async function mayDropUnaddedComment({ typedComments }: Services, id: string): Promise<boolean> {
  const unadded = typedComments.firstOf(id);
  if (!unadded) return true;
  const detail = `The agent will not get it, unless you cancel and press Add Comment: ${oneLine(unadded, 200)}`;
  const isDropped = await confirm('You have typed a comment, and not added it.', detail, 'Answer Without It');
  if (isDropped) typedComments.settle(unadded);
  return isDropped;
}

/** A deletion or a binary file has no conflict markers to edit, so the person chooses which side wins. */
async function confirmOverwrite({ path, kind }: ReviewFile): Promise<boolean> {
  const [request, action] = kind === 'delete' ? ['delete', 'Delete Anyway'] : ['replace', 'Overwrite'];
  const detail = 'What was changed goes too. To keep it, cancel, and then skip the file or deny the review.';
  return confirm(`${path} was changed after the agent asked to ${request} it.`, detail, action);
}

/**
 * Checks that a review can be approved as it stands, and otherwise shows the person why not. It returns the review
 * that was checked, and the files in conflict that the person has agreed to overwrite.
 */
async function prepareApproval(
  services: Services,
  id: string,
): Promise<{ review: Review; overwrite: string[] } | undefined> {
  const { proposals, queue } = services;
  await proposals.synchronize(id);
  const review = queue.get(id);
  if (proposals.ofReview(id).some(({ revisedAt }) => Date.now() - revisedAt < TIME_TO_NOTICE_MS))
    throw new Refusal('the proposal changed just now: look at it again, then approve');
  const skipped = new Set(review.progress.skipped);
  const landing = filesToRead(review).filter(({ path }) => !skipped.has(path));
  if (review.files.length > 0 && landing.length === 0)
    throw new Refusal('every file is skipped: deny the review instead');

  const names = new Set(landing.flatMap(({ path, renamedFrom }) => [path, renamedFrom]));
  const unsaved = review.files.filter((file) => file.unsaved && names.has(file.path));
  if (unsaved.length > 0) {
    await offerToSave(review.workspace, unsaved);
    return undefined;
  }
  const overwrite: string[] = [];
  for (const file of landing) {
    const { path, conflict = false } = file;
    const proposal = conflict ? await proposals.load(id, path) : proposals.find(id, path);
    if (proposal?.hasConflictMarkers(conflict)) {
      await openReview(services, { review: id, path });
      throw new Refusal(`${path} has conflicts: edit the marked lines, or skip the file`);
    }
    if (!conflict || proposal?.isEdited) continue;
    if (!(await confirmOverwrite(file))) return undefined;
    overwrite.push(path);
  }
  return { review, overwrite };
}

/** Sends an answer once, and opens the next review if the person was looking at this one. */
async function send(
  services: Services,
  review: Review,
  done: string,
  answer: () => Promise<AnswerResult>,
): Promise<void> {
  const { inView } = services;
  if (inView.answeredHere.has(review.id)) return;
  const wasInView = inView.shown?.review === review.id;
  const style = styleInUse(services);
  inView.answeredHere.set(review.id, true);
  const result = await answer().catch((error: unknown) => {
    inView.answeredHere.delete(review.id);
    throw error;
  });
  if (result.state === 'shown-again') {
    inView.answeredHere.delete(review.id);
    void vscode.window.showWarningMessage(plainLabel(`Not approved yet: ${withQuotes(result.why)}`, 1000));
    return;
  }
  showBriefStatus(`${done}: ${describeRequest(review)}`);
  const next = wasInView && !review.kept && reviewAfter(services, review);
  if (!next) return;
  inView.guard.expectReplacement(next.id);
  await openReview(services, { review: next.id }, style);
}

export async function approve(services: Services, id: string, span?: GrantSpan): Promise<void> {
  if (services.inView.answeredHere.has(id) || !(await mayDropUnaddedComment(services, id))) return;
  const grants = span ? await chooseGrants(services.queue.get(id).remember, span) : {};
  // The person can go on typing and choosing files while those questions are open, so the check comes after them.
  const prepared = grants && (await prepareApproval(services, id));
  if (!prepared) return;
  const { review, overwrite } = prepared;
  const { version, skipped, edited, editedCall } = review.progress;
  const isModified = skipped.length + edited.length > 0 || editedCall !== null;
  const done = `${review.kept ? 'Applied' : 'Approved'}${isModified ? ' with your changes' : ''}`;
  await send(services, review, done, () =>
    services.daemon.request('review/approve', {
      id,
      revision: review.revision,
      progress: version,
      overwrite,
      ...grants,
    }),
  );
}

/** Denies a review with no question. Its comments go to the agent. */
export async function deny(services: Services, id: string, reason?: string): Promise<void> {
  if (services.inView.answeredHere.has(id) || !(await mayDropUnaddedComment(services, id))) return;
  // What was typed stays with the change when that is set aside.
  await services.proposals.synchronize(id);
  const review = services.queue.get(id);
  const comments = review.progress.comments.length;
  const done = review.kept
    ? 'Discarded'
    : comments > 0
      ? `Sent back with ${count(comments, 'comment')}`
      : 'Denied';
  await send(services, review, done, () => services.daemon.request('review/deny', { id, reason }));
}

export async function denyWithReason(services: Services, id: string): Promise<void> {
  const review = services.queue.get(id);
  const reason = await vscode.window.showInputBox({
    title: plainLabel(`Deny: ${describeRequest(review)}`, 80),
    prompt: plainLabel(`Tell ${review.agent} why, or leave this empty.`),
    placeHolder: 'Reason (optional)',
    ignoreFocusOut: true,
  });
  if (reason !== undefined) await deny(services, id, reason.trim() || undefined);
}
