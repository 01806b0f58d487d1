import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Review } from '../../server/protocol/reviews';
import { showBriefStatus } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import { closeTabs, findTabs } from '../editor/tabs';
import { parseProposalUri } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { describeRequest } from '../text/review-words';

/** The daemon withdraws a turn's review before it has made the next one. */
const SUCCESSOR_WAIT_MS = 5000;
const SUCCESSOR_POLL_MS = 100;

/** Finds the review that takes the place of a turn's, when its agent has done more. A discarded draft has none. */
async function successorOf({ queue }: Services, { draft, session }: Review): Promise<Review | undefined> {
  const find = (): Review | undefined =>
    queue.waiting.find((one) => one.turn && (draft ? one.draft === draft : one.session === session));
  const deadline = Date.now() + SUCCESSOR_WAIT_MS;
  while (!find() && Date.now() < deadline) await delay(SUCCESSOR_POLL_MS);
  return find();
}

/** It is not opened unasked, since that could take the focus from the agent's terminal. */
async function offerSuccessor({ id, agent }: Review): Promise<void> {
  const message = `${agent} has done more since. The new review keeps your comments, edits and skipped files.`;
  if (await vscode.window.showInformationMessage(plainLabel(message, 300), 'Open It'))
    await vscode.commands.executeCommand('airlock.openReview', { review: id });
}

/** Closes the tabs of a review that has ended, and says why it ended unless this window answered it. */
async function closeEnded(services: Services, review: Review): Promise<void> {
  const { daemon, proposals, inView } = services;
  const { id } = review;
  const showsIt = (uris: vscode.Uri[]): boolean => uris.some((uri) => parseProposalUri(uri)?.review === id);
  const isOwnAnswer = inView.answeredHere.has(id);
  const hasTabs = findTabs(showsIt).length > 0;
  const loaded = proposals.ofReview(id);
  const hasTyping = loaded.some((one) => one.unsavedDocument ?? (one.wasTypedInHere && one.isEdited));
  const staysOpen = hasTabs && hasTyping && !isOwnAnswer;
  // An unsaved document would ask a question when it closes.
  for (const proposal of loaded) await proposal.unsavedDocument?.save();
  if (staysOpen) {
    for (const proposal of loaded) {
      proposal.hasEnded = true;
      proposal.markChanged();
    }
  } else {
    await closeTabs(showsIt);
    proposals.forget(id);
  }
  const ending = isOwnAnswer ? null : await daemon.request('review/ending', { id });
  if (isOwnAnswer || (review.kept && !hasTabs)) return;
  const next =
    hasTabs && review.turn && ending?.answer === 'withdrawn' && (await successorOf(services, review));
  if (next) return void offerSuccessor(next).catch(daemon.logFailure);
  const why = ending ? `${ending.why}${ending.byPerson ? ' elsewhere' : ''}` : 'the daemon restarted';
  // The cause comes first, since a notification cuts the end off.
  const message = plainLabel(`A review ended: ${why} (${describeRequest(review)}).`, 1000);
  if (staysOpen) void vscode.window.showWarningMessage(`${message} What you typed stays in its tab.`);
  else if (hasTabs || ending?.answer === 'expired') void vscode.window.showInformationMessage(message);
  else showBriefStatus(message);
}

/** The reviews that waited are remembered across a reload, so that one which ends meanwhile is still explained. */
const WAITING_KEY = 'waitingReviews';

async function explainMissed({ context, daemon, queue }: Services): Promise<void> {
  const missed = context.workspaceState.get<string[]>(WAITING_KEY, []).filter((id) => !queue.find(id));
  const endings = await Promise.all(missed.map((id) => daemon.request('review/ending', { id })));
  const reasons = new Set(
    endings.flatMap((ending) => (ending && ending.answer === 'expired' ? [ending.why] : [])),
  );
  if (reasons.size > 0)
    void vscode.window.showInformationMessage(
      plainLabel(`A review ended while this window was away: ${[...reasons].join('; ')}.`, 1000),
    );
}

/** A tab that comes back after a reload names its files only once it is looked at, so its review may be long gone. */
async function closeLeftOver({ proposals }: Services, isKnown: (review: string) => boolean): Promise<void> {
  const isLeftOver = (uri: vscode.Uri): boolean => {
    const review = parseProposalUri(uri)?.review;
    if (review === undefined || isKnown(review)) return false;
    return !proposals.ofReview(review).some(({ hasEnded }) => hasEnded);
  };
  const tabs = findTabs((uris) => uris.some(isLeftOver)).filter(({ isDirty }) => !isDirty);
  if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, true);
}

export function followEndings(services: Services): vscode.Disposable {
  const { queue, daemon, context } = services;
  const known = new Map<string, Review>();
  let isFirstList = true;

  async function follow(): Promise<void> {
    // With no daemon, nothing is known to have ended.
    if (!daemon.connected) return;
    if (isFirstList) await explainMissed(services);
    isFirstList = false;
    const listed = new Set(queue.all.map(({ id }) => id));
    for (const [id, review] of known) {
      if (listed.has(id) || queue.find(id)) continue;
      known.delete(id);
      await closeEnded(services, review).catch(daemon.logFailure);
    }
    await closeLeftOver(services, (id) => known.has(id) || queue.find(id) !== undefined);
    await context.workspaceState.update(
      WAITING_KEY,
      queue.waiting.map(({ id }) => id),
    );
  }

  const followSoon = coalesced(follow, daemon.logFailure, 0);
  return vscode.Disposable.from(
    queue.onDidChange(() => {
      for (const review of queue.all) known.set(review.id, review);
      followSoon();
    }),
    vscode.window.tabGroups.onDidChangeTabs(() => isFirstList || followSoon()),
  );
}
