import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { AnswerResult, Review, ReviewFile } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import { count, oneLine, withQuotes } from '../../server/support/text';
import { confirm, showBriefStatus } from '../editor/commands';
import { canonicalPath, editorUri } from '../editor/paths';
import { unsavedDocuments } from '../reporting/unsaved-files';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { describeRequest, whoAsks } from '../text/review-words';
import { turnKind } from '../text/turn-words';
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
    throw new Refusal(
      turnKind(review) === 'landed'
        ? 'every file is marked: use Revert All instead'
        : 'every file is skipped: deny the review instead',
    );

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
  showBriefStatus(`${done}: ${review.turn ? whoAsks(review) : describeRequest(review)}`);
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
  const verb = review.kept ? 'Applied' : turnKind(review) === 'landed' ? 'Accepted' : 'Approved';
  const done = `${verb}${isModified ? ' with your changes' : ''}`;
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

/** Denies a review with no question. Its comments go to the agent. `revise` says whether a turn's work is kept. */
export async function deny(services: Services, id: string, reason?: string, revise?: boolean): Promise<void> {
  if (services.inView.answeredHere.has(id) || !(await mayDropUnaddedComment(services, id))) return;
  // What was typed stays with the change when that is set aside.
  await services.proposals.synchronize(id);
  const review = services.queue.get(id);
  const comments = review.progress.comments.length;
  const refused = review.kept ? 'Discarded' : turnKind(review) === 'landed' ? 'Reverted' : 'Denied';
  const sentBack = comments > 0 ? `Sent back with ${count(comments, 'comment')}` : 'Sent back';
  const done = !review.kept && (revise ?? comments > 0) ? sentBack : refused;
  await send(services, review, done, () => services.daemon.request('review/deny', { id, reason, revise }));
}

function wordsOfDenial(review: Review): { title: string; effect: string } {
  const kind = turnKind(review);
  if (kind === 'draft')
    return {
      title: `Deny and set aside: ${whoAsks(review)}`,
      effect: 'Nothing lands, and the agent loses these changes. You can still apply them from Set aside. ',
    };
  if (kind === 'landed')
    return {
      title: `Revert all: ${whoAsks(review)}`,
      effect: "This turn's edits are taken out of your files. ",
    };
  return { title: `Deny: ${describeRequest(review)}`, effect: '' };
}

export async function denyWithReason(services: Services, id: string): Promise<void> {
  const review = services.queue.get(id);
  const { title, effect } = wordsOfDenial(review);
  const reason = await vscode.window.showInputBox({
    title: plainLabel(title, 80),
    prompt: plainLabel(`${effect}Tell ${review.agent} why, or leave this empty.`),
    placeHolder: 'Reason (optional)',
    ignoreFocusOut: true,
  });
  // Comments would otherwise make the daemon send a turn back.
  const revise = turnKind(review) ? false : undefined;
  if (reason !== undefined) await deny(services, id, reason.trim() || undefined, revise);
}

/** A turn goes back as the agent left it, so what the person has made of its review would be lost unnoticed. */
async function mayDropOwnChanges({ proposals, queue }: Services, id: string): Promise<boolean> {
  await proposals.synchronize(id);
  const { edited, skipped } = queue.get(id).progress;
  const paths = [...new Set([...edited.map(({ path }) => path), ...skipped])];
  if (paths.length === 0) return true;
  const detail = `The agent keeps its own version of ${oneLine(paths.join(', '), 500)}. To have that changed, cancel and say so in a comment.`;
  return confirm('What you edited or left out is not sent back.', detail, 'Send Back Anyway');
}

/** Has the agent go on with its work. A turn that has no comment needs a word on what to mend, so that is asked for. */
export async function sendBack(services: Services, id: string): Promise<void> {
  const review = services.queue.get(id);
  const kind = turnKind(review);
  if (!kind) return deny(services, id);
  if (!(await mayDropUnaddedComment(services, id)) || !(await mayDropOwnChanges(services, id))) return;
  const effect = kind === 'draft' ? 'Nothing lands, and the draft is kept.' : 'The files stay as they are.';
  const reason =
    review.progress.comments.length > 0
      ? ''
      : await vscode.window.showInputBox({
          title: plainLabel(`Send back: ${whoAsks(review)}`, 80),
          prompt: plainLabel(`${effect} What should ${review.agent} do next?`),
          ignoreFocusOut: true,
        });
  if (reason === undefined) return;
  await deny(services, id, reason.trim() || undefined, true);
  if (review.draft)
    await vscode.commands.executeCommand('airlock.draft.offerToGoOn', { draft: review.draft });
}
