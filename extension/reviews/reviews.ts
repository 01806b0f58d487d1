import * as vscode from 'vscode';
import { Refusal } from '../../server/support/errors';
import { showBriefStatus, registerCommands, setContext } from '../editor/commands';
import type { Services } from '../state/services';
import { activeTabUris } from '../editor/tabs';
import { plainLabel } from '../text/escape';
import { capitalised, request, timeLeft } from '../text/words';
import { approve, deny } from './answers';
import { dropHunk, openReview } from './open-review';
import { serveProposals } from './proposal-files';
import { createReviewsView } from './reviews-view';
import { CALL, parseProposalUri, type ReviewRef } from '../state/sheet';

/** A row or an inline review carries its own; a tab's button passes its address; the palette passes nothing. */
type Subject = ReviewRef | vscode.Uri | undefined;

function reviewInTab(): ReviewRef | undefined {
  const [uri] = activeTabUris();
  const place = uri && parseProposalUri(uri);
  return place && { review: place.review };
}

async function pickReview({ queue }: Services): Promise<ReviewRef | undefined> {
  if (queue.all.length === 0) throw new Refusal('no review is waiting');
  const items = queue.all.map((review) => ({
    review: review.id,
    label: plainLabel(capitalised(request(review))),
    description: plainLabel(
      `${review.agent} · ${review.risk} risk · ${review.kept ? 'kept' : timeLeft(review.expires)}`,
    ),
    detail: plainLabel([...review.warnings, review.reason].join(' ')),
  }));
  return vscode.window.showQuickPick(items, { title: 'Airlock: which review?' });
}

/** The review that the person means. Only one that they are looking at is taken without asking. */
async function resolve(services: Services, subject: Subject): Promise<ReviewRef | undefined> {
  if (subject && 'review' in subject) return subject;
  const inTab = (subject instanceof vscode.Uri && parseProposalUri(subject)) || reviewInTab();
  return inTab ?? pickReview(services);
}

function toggleFile({ queue, drafts }: Services): void {
  const uri = vscode.window.activeTextEditor?.document.uri;
  const place = uri && parseProposalUri(uri);
  if (!place || place.path === CALL) throw new Refusal('put the cursor in a file of a review');
  if (queue.get(place.review).whole) throw new Refusal('these files land together or not at all');
  const skip = !drafts.of(place.review).skipped.has(place.path);
  drafts.setSkipped(place.review, place.path, skip);
  showBriefStatus(`${skip ? 'Skipping' : 'Including'} ${place.path}`);
}

export function startReviews(services: Services): vscode.Disposable[] {
  const { queue } = services;
  const onReview = (act: (ref: ReviewRef) => Promise<void>) => async (subject: Subject) => {
    const ref = await resolve(services, subject);
    if (ref) await act(ref);
  };
  const approveOnce = onReview((ref) => approve(services, ref));
  const open = onReview((ref) => openReview(services, ref));
  const denyReview = onReview((ref) => deny(services, ref));

  function describeActiveTab(): void {
    const ref = reviewInTab();
    const review = ref && queue.find(ref.review);
    setContext('airlock.inReview', review !== undefined);
    setContext('airlock.canRemember', review !== undefined && !review.kept && review.remember.length > 0);
  }

  return [
    ...serveProposals(services),
    ...createReviewsView(services),
    queue.onDidChange(describeActiveTab),
    vscode.window.tabGroups.onDidChangeTabs(describeActiveTab),
    vscode.window.tabGroups.onDidChangeTabGroups(describeActiveTab),
    ...registerCommands({
      'airlock.openReview': open,
      'airlock.openNextReview': () => open(queue.waiting[0] && { review: queue.waiting[0].id }),
      'airlock.approve': approveOnce,
      'airlock.approveForSession': onReview((ref) => approve(services, ref, 'session')),
      'airlock.approveForAWhile': onReview((ref) => approve(services, ref, 'while')),
      'airlock.approveAlways': onReview((ref) => approve(services, ref, 'always')),
      'airlock.deny': denyReview,
      'airlock.dropHunk': () => dropHunk(services),
      'airlock.toggleFile': () => toggleFile(services),
      // An inline review shows these as words, which only a command without an icon gets.
      'airlock.inline.approve': approveOnce,
      'airlock.inline.approveAll': approveOnce,
      'airlock.inline.modify': open,
      'airlock.inline.deny': denyReview,
    }),
  ];
}
