import { basename } from 'node:path';
import * as vscode from 'vscode';
import { Refusal } from '../../server/support/errors';
import type { Services } from '../state/services';
import { MOST_FILES_IN_A_TAB, showComparisons } from '../editor/tabs';
import { plainLabel } from '../text/escape';
import { hunkAt, hunksBetween, withoutHunk } from '../text/hunks';
import { CALL, parseProposalUri, replaceText, type ReviewRef } from '../state/sheet';

export async function openReview({ queue, drafts }: Services, ref: ReviewRef): Promise<void> {
  const review = queue.get(ref.review);
  const paths = ref.path === undefined ? review.files.map(({ path }) => path) : [ref.path];
  const sheets = await Promise.all(
    paths.slice(0, MOST_FILES_IN_A_TAB).map((path) => drafts.sheet(review.id, path)),
  );
  const [first, second] = sheets;
  if (!first || first.path === CALL) {
    const call = await drafts.sheet(review.id, CALL);
    await vscode.window.showTextDocument(call.uri('after'), { preview: false });
    return;
  }
  const title = second ? `Review: ${review.target}` : `Review: ${basename(first.path)}`;
  await showComparisons(
    plainLabel(title, 50),
    sheets.map((sheet) => ({
      label: sheet.uri('after'),
      before: sheet.uri('before'),
      after: sheet.uri('after'),
    })),
    { line: hunksBetween(first.proposal.before, first.text)[0]?.newStart, of: paths.length },
  );
}

/** Takes the hunk at the cursor out of the proposal. */
export async function dropHunk({ drafts }: Services): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const place = editor && parseProposalUri(editor.document.uri);
  if (!editor || place?.side !== 'after') throw new Refusal('put the cursor in the right side of a review');
  const sheet = await drafts.sheet(place.review, place.path);
  if (!sheet.proposal.editable || sheet.decided) throw new Refusal('this proposal cannot be edited');
  const text = editor.document.getText();
  const hunk = hunkAt(hunksBetween(sheet.proposal.before, text), editor.selection.active.line);
  if (!hunk) throw new Refusal('there is no change at the cursor');
  await replaceText(editor.document, withoutHunk(text, hunk));
  editor.selection = new vscode.Selection(hunk.newStart, 0, hunk.newStart, 0);
}
