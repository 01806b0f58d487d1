import * as vscode from 'vscode';
import type { AnswerResult, ReviewFile } from '../../server/protocol/reviews';
import { describeError, Refusal } from '../../server/support/errors';
import { oneLine } from '../../server/support/text';
import { unsavedDocuments } from '../reporting/unsaved-files';
import { confirm, showBriefStatus } from '../editor/commands';
import { canonicalPath, editorUri } from '../editor/paths';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { request } from '../text/words';
import type { Draft } from '../state/drafts';
import { openReview } from './open-review';
import { chooseGrants, type Span } from './scopes';
import { CALL, type ReviewRef } from '../state/sheet';

/** An answer this soon after the proposal changed was meant for the one before. */
const TIME_TO_NOTICE_MS = 1000;

function editedCall({ review, sheets }: Draft): { command?: string; args?: Record<string, unknown> } {
  const sheet = sheets.get(CALL);
  if (!sheet?.edited) return {};
  if (review.editable === 'command') return { command: sheet.text };
  let args: unknown;
  try {
    args = JSON.parse(sheet.text);
  } catch (error) {
    throw new Refusal(`the arguments are not valid JSON: ${describeError(error)}`);
  }
  if (typeof args !== 'object' || !args || Array.isArray(args))
    throw new Refusal('the arguments must be a JSON object');
  return { args: args as Record<string, unknown> };
}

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

async function send(draft: Draft, done: string, answer: () => Promise<AnswerResult>): Promise<void> {
  if (draft.answered) return;
  draft.answered = true;
  const result = await answer().catch((error: unknown) => {
    draft.answered = false;
    throw error;
  });
  if (result.state === 'shown-again') {
    draft.answered = false;
    void vscode.window.showWarningMessage(plainLabel(`Not approved yet: ${result.why}`, 1000));
  } else {
    showBriefStatus(`${done}: ${request(draft.review)}`);
  }
}

function landingFiles({ review, skipped }: Draft): ReviewFile[] {
  return review.files.filter(({ path }) => !skipped.has(path));
}

/** Whether the draft can be approved as it is. Where it cannot, the person is shown why. */
async function isReady(services: Services, draft: Draft): Promise<boolean> {
  const { id, files, workspace } = draft.review;
  if (Date.now() - draft.revised < TIME_TO_NOTICE_MS)
    throw new Refusal('the proposal changed just now: look at it again, then approve');
  const landing = landingFiles(draft);
  if (files.length > 0 && landing.length === 0)
    throw new Refusal('every file is skipped: deny the review instead');

  const unsaved = landing.filter((file) => file.unsaved);
  if (unsaved.length > 0) {
    await offerToSave(workspace, unsaved);
    return false;
  }
  const conflicted = landing.find(({ path, conflict = false }) => {
    const sheet = draft.sheets.get(path);
    return sheet?.edited ? sheet.hasConflicts(conflict) : conflict;
  });
  if (!conflicted) return true;
  await openReview(services, { review: id, path: conflicted.path });
  throw new Refusal(`${conflicted.path} has conflicts: edit the marked lines, or skip the file`);
}

export async function approve(services: Services, ref: ReviewRef, span?: Span): Promise<void> {
  const draft = await services.drafts.current(ref.review);
  const { id, revision, files, remember: offered } = draft.review;
  if (!(await isReady(services, draft))) return;
  const grants = span ? await chooseGrants(offered, span) : {};
  // The person can go on typing and choosing files while those questions are open.
  if (!grants || (span && !(await isReady(services, draft)))) return;

  const skip = files.filter(({ path }) => draft.skipped.has(path)).map(({ path }) => path);
  const replace = landingFiles(draft).flatMap(({ path }) => {
    const sheet = draft.sheets.get(path);
    return sheet?.edited ? [{ path, content: { edited: sheet.text } }] : [];
  });
  const call = editedCall(draft);
  const modified = skip.length + replace.length + Object.keys(call).length > 0;
  await send(draft, modified ? 'Approved with your changes' : 'Approved', () =>
    services.daemon.request('review/approve', { id, revision, ...grants, skip, replace, ...call }),
  );
}

export async function deny(services: Services, ref: ReviewRef): Promise<void> {
  const draft = services.drafts.of(ref.review);
  const { id, kept, agent } = draft.review;
  const reason = kept
    ? ''
    : await vscode.window.showInputBox({
        title: plainLabel(`Deny: ${request(draft.review)}`, 80),
        prompt: plainLabel(`Tell ${agent} why, or leave this empty.`),
        placeHolder: 'Reason (optional)',
        ignoreFocusOut: true,
      });
  if (reason === undefined) return;
  await send(draft, 'Denied', () =>
    services.daemon.request('review/deny', { id, reason: reason.trim() || undefined }),
  );
}
