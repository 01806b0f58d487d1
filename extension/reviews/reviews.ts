import * as vscode from 'vscode';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { Review } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import { count } from '../../server/support/text';
import { type Commands, confirm, registerCommands, showBriefStatus } from '../editor/commands';
import { onRow } from '../editor/tree';
import { parseProposalUri, type ReviewRef } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { joinedLabel, plainLabel } from '../text/escape';
import type { ReviewedHunk } from '../text/hunk-decisions';
import { describeRequest, lineCountLabel, reviewWarnings, whoAsks } from '../text/review-words';
import { turnKind } from '../text/turn-words';
import { capitalised } from '../text/words';
import { approve, deny, denyWithReason, sendBack } from './answers';
import { showBanners } from './banners';
import { followEndings } from './endings';
import type { GrantSpan } from './grant-choice';
import { decideHunk, decideHunkAtCursor, goToHunk, type HunkRef, isChangeOutOfSight } from './hunk-actions';
import { serveImagePreviews } from './image-preview';
import { showSinceLastRound } from './last-round';
import { openNeighbouringReview, openNextFile } from './navigation';
import { type OpenOptions, openReview } from './open-review';
import { serveProposals } from './proposal-files';
import { createReviewsView } from './reviews-view';
import { followActiveTab, primaryAction } from './tab-buttons';
import { showTurn } from './turn-rows';

/** A row or a lens passes its review, a tab's button passes its address, a key passes "key", and the palette nothing. */
type Source = OpenOptions | vscode.Uri | 'key' | undefined;

const isExplicit = (source: Source): source is OpenOptions =>
  typeof source === 'object' && source !== null && 'review' in source;

async function pickReview(reviews: Review[]): Promise<ReviewRef | undefined> {
  if (reviews.length === 0) throw new Refusal('there is no such review');
  const items = reviews.map((review) => ({
    review: review.id,
    label: plainLabel(capitalised(describeRequest(review))),
    description: joinedLabel([review.kept && 'set aside', lineCountLabel(review.files), whoAsks(review)]),
    detail: plainLabel(reviewWarnings(review).join(' ')) || undefined,
  }));
  return vscode.window.showQuickPick(items, { title: 'Airlock: which review?' });
}

/** Finds the review that the person means. Only one that they are looking at is taken without asking. */
async function resolveReview(
  { queue, inView }: Services,
  source: Source,
  fits: (review: Review) => boolean,
): Promise<OpenOptions | undefined> {
  if (isExplicit(source)) return source;
  const { shown } = inView;
  const clicked = source instanceof vscode.Uri ? parseProposalUri(source) : undefined;
  if (clicked && clicked.review !== shown?.review) throw new Refusal('this review no longer waits');
  if (shown && fits(queue.get(shown.review))) return shown;
  return source === undefined ? pickReview(queue.all.filter(fits)) : undefined;
}

function answerCommands(services: Services): Commands {
  const { queue, inView } = services;
  const isWaiting = ({ kept }: Review): boolean => !kept;
  const isShelved = ({ kept }: Review): boolean => kept;

  async function admits(id: string | undefined, isKey = false): Promise<boolean> {
    if (id === undefined || (isKey ? await inView.guard.admitsKey(id) : inView.guard.admits(id))) return true;
    showBriefStatus('This review has only just appeared, so that answer was ignored');
    return false;
  }
  const answer =
    (act: (ref: OpenOptions, source: Source) => Promise<void>, fits = isWaiting) =>
    async (source: Source): Promise<void> => {
      const ref = await resolveReview(services, source, fits);
      if (ref && (await admits(ref.review, source === 'key'))) await act(ref, source);
    };

  /** An approval covers the whole review, so a person who has only a part of it in view is told so first. */
  async function approveWhole({ review: id, path }: ReviewRef, span?: GrantSpan): Promise<void> {
    const review = queue.get(id);
    const landing = filesToRead(review).filter((file) => !review.progress.skipped.includes(file.path));
    const others = path === undefined ? [] : landing.filter((file) => file.path !== path);
    const [verb, effect] = turnKind(review) === 'landed' ? ['Accept', 'keeps'] : ['Approve', 'lands'];
    const detail = `This also ${effect} ${plainLabel(others.map((file) => file.path).join(', '), 500)}.`;
    if (
      others.length === 0 ||
      (await confirm(`${verb} ${count(landing.length, 'file')}?`, detail, `${verb} All`))
    )
      await approve(services, id, span);
  }

  async function setSkipped({ review, path }: ReviewRef, skipped?: boolean): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    path ??= editor && parseProposalUri(editor.document.uri)?.path;
    if (!path) throw new Refusal('put the cursor in a file of a review');
    skipped ??= !queue.get(review).progress.skipped.includes(path);
    await queue.recordProgress(review, { step: 'skip', path, skipped });
    const [left, kept] =
      turnKind(queue.get(review)) === 'landed' ? ['Marked to revert:', 'Keeping'] : ['Skipping', 'Including'];
    showBriefStatus(`${skipped ? left : kept} ${path}`);
    if (skipped && inView.shown?.path === path) await openNextFile(services, { review, path });
  }

  /** The keys do what the tab's two buttons say, which in one file of several is not to answer the review. */
  const approveCommand = answer(async (ref, source) => {
    const action =
      source === 'key' &&
      inView.shown &&
      primaryAction(services, inView.shown, vscode.window.activeTextEditor?.document);
    if (action === 'showInline') await openReview(services, ref, 'inline');
    else if (!isExplicit(source) && isChangeOutOfSight(services)) await goToHunk(services, 1);
    else if (action === 'nextFile') await openNextFile(services, ref);
    else await approveWhole(ref);
  });
  const denyCommand = answer(async (ref, source) => {
    if (source !== 'key') await denyWithReason(services, ref.review);
    else if (ref.path && filesToRead(queue.get(ref.review)).length > 1) await setSkipped(ref, true);
    else await sendBack(services, ref.review);
  });
  const onAny = (act: (ref: OpenOptions) => Promise<void>): ((source: Source) => Promise<void>) =>
    answer(act, () => true);
  const onHunk = (state: ReviewedHunk['state']) => async (source: HunkRef | vscode.Uri | undefined) => {
    const ref = isExplicit(source) ? source : undefined;
    if (!(await admits((ref ?? inView.shown)?.review))) return;
    if (ref) await decideHunk(services, ref, state);
    else if (state !== 'undecided') await decideHunkAtCursor(services, state);
  };
  const onStillRow = (act: (id: string) => Promise<void>): Commands[keyof Commands] =>
    onRow(async ({ review }: ReviewRef) => {
      if (inView.guard.admitsClickOnRow()) await act(review);
      else showBriefStatus('The list has only just moved, so that click was ignored');
    });
  const denyRow = onRow(({ review }: ReviewRef) => denyWithReason(services, review));

  return {
    'airlock.approve': approveCommand,
    'airlock.approveAll': approveCommand,
    'airlock.approveIncluded': approveCommand,
    'airlock.approveForSession': answer((ref) => approveWhole(ref, 'session')),
    'airlock.approveForAWhile': answer((ref) => approveWhole(ref, 'while')),
    'airlock.approveAlways': answer((ref) => approveWhole(ref, 'always')),
    'airlock.deny': denyCommand,
    'airlock.denyAll': denyCommand,
    'airlock.sendBack': answer(({ review }) => sendBack(services, review)),
    // These give the same answers, under the words that fit a draft or a turn whose edits have landed.
    'airlock.sendTurnBack': answer(({ review }) => sendBack(services, review)),
    'airlock.denyDraft': denyCommand,
    'airlock.revertTurn': denyCommand,
    'airlock.acceptTurn': approveCommand,
    'airlock.acceptIncluded': approveCommand,
    'airlock.revertFile': onAny((ref) => setSkipped(ref, true)),
    'airlock.keepFile': onAny((ref) => setSkipped(ref, false)),
    'airlock.apply': answer((ref) => approveWhole(ref), isShelved),
    'airlock.discard': answer(({ review }) => deny(services, review), isShelved),
    'airlock.nextFile': onAny((ref) => openNextFile(services, ref)),
    'airlock.skipFile': onAny((ref) => setSkipped(ref, true)),
    'airlock.includeFile': onAny((ref) => setSkipped(ref, false)),
    'airlock.toggleFile': onAny((ref) => setSkipped(ref)),
    'airlock.acceptHunk': onHunk('accepted'),
    'airlock.dropHunk': onHunk('rejected'),
    'airlock.undoHunk': onHunk('undecided'),
    // The editor would write a command's key under its words in a tab's title, where there is room for one line.
    'airlock.tab.approve': approveCommand,
    'airlock.tab.deny': denyCommand,
    // A row's buttons are icons, and a tab's are words, which only a command without an icon gets.
    'airlock.row.approve': onStillRow((id) => approve(services, id)),
    'airlock.row.apply': onStillRow((id) => approve(services, id)),
    'airlock.row.accept': onStillRow((id) => approve(services, id)),
    'airlock.row.sendBack': onStillRow((id) => sendBack(services, id)),
    'airlock.row.deny': denyRow,
    'airlock.row.denyDraft': denyRow,
    'airlock.row.revertTurn': denyRow,
    'airlock.row.discard': onStillRow((id) => deny(services, id)),
  };
}

function navigationCommands(services: Services): Commands {
  const open =
    (style: 'diff' | 'inline', isWhole = false) =>
    async (source: Source): Promise<void> => {
      const ref = await resolveReview(services, source, () => true);
      if (ref) await openReview(services, isWhole ? { review: ref.review } : ref, style);
    };
  const ofTurn =
    (show: (services: Services, review: Review) => Promise<void>) =>
    async (source: Source): Promise<void> => {
      const ref = await resolveReview(services, source, ({ turn }) => turn !== undefined);
      if (ref) await show(services, services.queue.get(ref.review));
    };
  return {
    'airlock.showTurn': ofTurn(showTurn),
    'airlock.showSinceLastRound': ofTurn(showSinceLastRound),
    'airlock.openReview': open('diff'),
    'airlock.showInline': open('inline'),
    'airlock.showAllFiles': open('diff', true),
    'airlock.openNextReview': () => openNeighbouringReview(services, 1),
    'airlock.openPreviousReview': () => openNeighbouringReview(services, -1),
    'airlock.nextHunk': () => goToHunk(services, 1),
    'airlock.previousHunk': () => goToHunk(services, -1),
    'airlock.stopNotifying': () =>
      vscode.workspace
        .getConfiguration('airlock')
        .update('notifications', false, vscode.ConfigurationTarget.Global),
  };
}

export function startReviews(services: Services): vscode.Disposable[] {
  return [
    ...serveProposals(services),
    serveImagePreviews(services),
    ...createReviewsView(services),
    ...showBanners(services),
    ...followActiveTab(services),
    followEndings(services),
    ...registerCommands({ ...answerCommands(services), ...navigationCommands(services) }),
  ];
}
