import * as vscode from 'vscode';
import type { Review } from '../../server/protocol/reviews';
import type { Services } from '../state/services';
import { commandLink, plainLabel } from '../text/escape';
import { headline } from '../text/review-words';

const SHOWN_MS = 15_000;

/** Announces a review that is nowhere on screen. Its links never answer, so nothing is approved unseen. */
export function announceArrivals({ queue, inView }: Services, view: { visible: boolean }): vscode.Disposable {
  let known = new Set<string>();
  let announced: { review: string; close: () => void } | undefined;

  function isOnScreen(review: Review): boolean {
    if (view.visible || inView.shown?.review === review.id) return true;
    if (!vscode.workspace.getConfiguration('airlock').get('inlineReviews')) return false;
    return vscode.window.visibleTextEditors.some(
      ({ document }) => queue.waitingFor(document.uri)[0]?.review.id === review.id,
    );
  }

  /** A progress notification is the only kind that an extension can take away again, when its review ends. */
  async function announce(review: Review): Promise<void> {
    const links = [
      commandLink('Review', 'airlock.openReview', { review: review.id }),
      commandLink('Stop Notifying', 'airlock.stopNotifying'),
    ];
    const closed = new Promise<void>((close) => {
      announced = { review: review.id, close };
      setTimeout(close, SHOWN_MS);
    });
    const title = `${plainLabel(headline(review), 100)}. ${links.join(' · ')}`;
    void vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title }, () => closed);
    await closed;
    if (announced?.review === review.id) announced = undefined;
  }

  function update(): void {
    const isWanted = vscode.workspace.getConfiguration('airlock').get('notifications');
    const current = announced && queue.find(announced.review);
    if (!current || !isWanted || isOnScreen(current)) {
      announced?.close();
      announced = undefined;
    }
    const arrived = queue.waiting.find(({ id }) => !known.has(id));
    known = new Set(queue.waiting.map(({ id }) => id));
    // A person who is working through reviews sees the count rise, and needs no notification.
    if (arrived && isWanted && !announced && !inView.shown && !isOnScreen(arrived)) void announce(arrived);
  }

  // The review in view is worked out again after every change of the queue, the tabs or the settings.
  return inView.onDidChange(update);
}
