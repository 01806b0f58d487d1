import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { Review } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import type { Proposal } from '../state/proposal';
import { CALL, parseProposalUri, type ReviewRef } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { type ReviewedHunk, textWith } from '../text/hunk-decisions';
import { type PlacedHunk, placeInFile } from '../text/hunk-placement';
import { layOutInline } from '../text/inline-layout';
import { approve, deny } from './answers';
import { openNextFile } from './navigation';
import { openReview } from './open-review';

export interface HunkRef extends Required<ReviewRef> {
  hunk: string;
}

/** Says where each hunk of a proposal is in a document that shows it. */
export function placeHunks(proposal: Proposal, document: vscode.TextDocument): PlacedHunk[] {
  const { hunks, content } = proposal;
  const side = parseProposalUri(document.uri)?.side;
  if (!side) return placeInFile(content.before, document.getText(), hunks);
  const place = (hunk: ReviewedHunk, line: number, length: number): PlacedHunk => ({
    hunk,
    line: Math.min(line, document.lineCount - 1),
    length: hunk.state === 'rejected' ? hunk.removed.length : length,
    isFullyShown: true,
  });
  if (side === 'before') return hunks.map((hunk) => place(hunk, hunk.oldStart, hunk.removed.length));
  if (side !== 'inline') return hunks.map((hunk) => place(hunk, hunk.newStart, hunk.added.length));
  return layOutInline(content.shared, hunks).hunks.map(({ hunk, line }) =>
    place(hunk, line, hunk.removed.length + hunk.added.length),
  );
}

/** Says whether deciding this hunk answers the review. Its buttons then say so. */
export function isLastDecision(review: Review, proposal: Proposal, key: string): boolean {
  const isOnlyFile = filesToRead(review).length === 1 && !review.kept;
  return isOnlyFile && proposal.hunks.every((hunk) => (hunk.key === key) === (hunk.state === 'undecided'));
}

/** Says whether the person is in their own file, and has none of its waiting hunks on screen. */
export function isChangeOutOfSight({ inView: { shown }, proposals }: Services): boolean {
  const editor = vscode.window.activeTextEditor;
  const proposal = shown?.surface === 'file' && proposals.find(shown.review, shown.path ?? '');
  if (!editor || !proposal) return false;
  const placed = placeHunks(proposal, editor.document);
  const isInSight = ({ line, length }: PlacedHunk): boolean =>
    editor.visibleRanges.some(({ start, end }) => line <= end.line + 1 && line + length >= start.line);
  return placed.length > 0 && !placed.some(isInSight);
}

/** Finds the proposal that the active editor shows, and its hunks there. */
async function inActiveEditor(
  services: Services,
): Promise<{ editor: vscode.TextEditor; proposal: Proposal; placed: PlacedHunk[] }> {
  const editor = vscode.window.activeTextEditor;
  const place = (editor && parseProposalUri(editor.document.uri)) ?? services.inView.shown;
  if (!editor || !place?.path || place.path === CALL)
    throw new Refusal('put the cursor in a file of a review');
  const proposal = await services.proposals.load(place.review, place.path);
  await proposal.synchronize();
  return { editor, proposal, placed: placeHunks(proposal, editor.document) };
}

function moveTo(editor: vscode.TextEditor, line: number): void {
  editor.selection = new vscode.Selection(line, 0, line, 0);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

export async function goToHunk(services: Services, step: 1 | -1): Promise<void> {
  if (services.inView.shown?.surface === 'overview')
    return vscode.commands.executeCommand(`multiDiffEditor.goTo${step > 0 ? 'Next' : 'Previous'}Change`);
  const { editor, placed } = await inActiveEditor(services);
  const cursor = editor.selection.active.line;
  const next =
    step > 0
      ? (placed.find(({ line }) => line > cursor) ?? placed[0])
      : (placed.findLast(({ line }) => line < cursor) ?? placed.at(-1));
  if (next) moveTo(editor, next.line);
}

/** Accepts or rejects a hunk. After a file's last one it goes on to the next file, or answers a review of one file. */
export async function decideHunk(
  services: Services,
  ref: HunkRef,
  state: ReviewedHunk['state'],
): Promise<void> {
  const { queue, proposals, inView } = services;
  const { review: id, path, hunk: key } = ref;
  const proposal = await proposals.load(id, path);
  const find = (): ReviewedHunk => {
    const hunk = proposal.hunks.find((one) => one.key === key);
    if (!hunk) throw new Refusal('the proposal changed just now: look at it again');
    return hunk;
  };
  // A diff has no buttons that could say "Finish", so there a hunk never answers the review.
  const goesOn = state !== 'undecided' && ['file', 'inline'].includes(inView.shown?.surface ?? '');
  const answers = goesOn && isLastDecision(queue.get(id), proposal, key);
  if ((find().state === 'rejected') !== (state === 'rejected')) {
    if (!proposal.content.isEditable) throw new Refusal('this proposal cannot be split');
    await proposal.synchronize(() =>
      textWith(proposal.content.before, proposal.hunks, find().key, state !== 'rejected'),
    );
  }
  await queue.recordProgress(id, { step: 'accept-hunk', path, key, accepted: state === 'accepted' });
  if (!goesOn || proposal.hunks.some((hunk) => hunk.state === 'undecided')) return;
  if (answers)
    await (proposal.hunks.some((hunk) => hunk.state === 'accepted') ? approve : deny)(services, id);
  else if (filesToRead(queue.get(id)).length > 1) await openNextFile(services, ref);
}

/** Decides the hunk at the cursor, and moves the cursor to the next one that is undecided. */
export async function decideHunkAtCursor(services: Services, state: 'accepted' | 'rejected'): Promise<void> {
  const { editor, proposal, placed } = await inActiveEditor(services);
  const cursor = editor.selection.active.line;
  const here = placed.find(({ line, length }) => cursor >= line && cursor < line + Math.max(length, 1));
  if (!here) return goToHunk(services, 1);
  const ref = { review: proposal.review, path: proposal.path, hunk: here.hunk.key };
  if (!here.isFullyShown && state === 'accepted') return openReview(services, ref, 'inline');
  const undecided = placed.filter((one) => one !== here && one.hunk.state === 'undecided');
  // The cursor moves first, so that the editor carries it along when rejected lines go.
  const next = undecided.find(({ line }) => line > cursor) ?? undecided[0];
  if (next) moveTo(editor, next.line);
  await decideHunk(services, ref, state);
}
