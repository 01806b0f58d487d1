// A person can try a review or a draft with no agent. A sample opens by itself, unlike any other review, because they asked for it.
import * as vscode from 'vscode';
import { runAirlock } from '../daemon/program';
import type { Services } from '../state/services';

/** A sample that is denied or changes nothing never becomes a review, so the wait for it has a limit. */
const SAMPLE_WAIT_MS = 60_000;
const AGENT = 'sample';
const DRAFT_SCRIPT = `set -e; mkdir -p airlock-sample; cd airlock-sample
printf '%s\\n' '# Your first draft' '' 'An agent finishes its whole task, and your files stay as they are.' >> README.md
printf '%s\\n' '- Change this line, and approve: your version is what lands.' '- Or deny the draft, and nothing does.' >> to-try.md`;

function openOnArrival({ queue }: Services): void {
  const earlier = new Set(queue.waiting.map(({ id }) => id));
  const arrival = queue.onDidChange(() => {
    const sample = queue.waiting.find(({ id, agent }) => agent === AGENT && !earlier.has(id));
    if (!sample) return;
    arrival.dispose();
    void vscode.commands.executeCommand('airlock.openReview', { review: sample.id });
  });
  setTimeout(() => arrival.dispose(), SAMPLE_WAIT_MS);
}

/** `npm start` sets this variable for the window that it opens, whose only purpose is to show the sample's review. */
export function openFirstReviewIfAsked({ queue, daemon }: Services): vscode.Disposable[] {
  if (!process.env.AIRLOCK_SAMPLE_WINDOW) return [];
  const arrival = queue.onDidChange(() => {
    const [first] = queue.waiting;
    if (!first) return;
    arrival.dispose();
    showWithList(first.id).catch(daemon.logFailure);
  });
  return [arrival];
}

async function showWithList(review: string): Promise<void> {
  await vscode.commands.executeCommand('airlock.reviews.focus');
  await vscode.commands.executeCommand('airlock.openReview', { review });
}

export async function trySample(services: Services, folder: string): Promise<void> {
  openOnArrival(services);
  await services.daemon.request('setup/sample', { folder });
}

/** Runs a short script in a real draft. */
export async function trySampleDraft(services: Services, folder: string): Promise<void> {
  // This is refused in a window that is not trusted.
  const { workspace } = await services.daemon.request('workspace/status', { folder });
  const start = ['start', '--agent', AGENT, '--task', 'Write two notes', '--', '/bin/sh', '-c', DRAFT_SCRIPT];
  openOnArrival(services);
  await runAirlock(services.context, workspace, start);
}
