import * as vscode from 'vscode';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { headline } from '../text/words';

const QUIET_MS = 10_000;

/** Announces a review that is nowhere on screen. Its buttons never answer, so nothing is approved unseen. */
export function announceArrivals({ queue, daemon }: Services, view: { visible: boolean }): vscode.Disposable {
  let known = new Set<string>();
  let quietUntil = 0;

  async function announce(): Promise<void> {
    const review = queue.waiting.find(({ id }) => !known.has(id));
    known = new Set(queue.waiting.map(({ id }) => id));
    if (known.size === 0) quietUntil = 0;
    const settings = vscode.workspace.getConfiguration('airlock');
    if (!review || !settings.get('notifications') || Date.now() < quietUntil) return;
    const inView = vscode.window.visibleTextEditors.some(({ document }) =>
      queue.waitingFor(document.uri).some((waiting) => waiting.review === review),
    );
    if (view.visible || (inView && settings.get('inlineReviews'))) return;
    quietUntil = Date.now() + QUIET_MS;
    const choice = await vscode.window.showInformationMessage(
      plainLabel(headline(review)),
      'Review',
      'Stop Notifying',
    );
    if (choice === 'Review')
      await vscode.commands.executeCommand('airlock.openReview', { review: review.id });
    else if (choice) await settings.update('notifications', false, vscode.ConfigurationTarget.Global);
  }

  return queue.onDidChange(() => announce().catch(daemon.logFailure));
}
