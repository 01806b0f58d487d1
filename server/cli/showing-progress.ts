import { isRunByAgent } from '../agents';
import type { DaemonClient } from '../client/daemon-client';
import { progressIn } from '../support/progress';
import { ProgressLine } from './progress-line';

/** Waits for the answer to a request, and meanwhile shows a person the daemon's long work in `folder`. */
export async function showingProgress<Result>(
  client: DaemonClient,
  folder: string,
  answer: Promise<Result>,
): Promise<Result> {
  if (isRunByAgent(process.env)) return answer;
  const line = new ProgressLine();
  const listening = client.on('progress/changed', ({ work }) => line.show(progressIn([folder], work)));
  try {
    return await answer;
  } finally {
    listening.dispose();
    line.show(null);
  }
}
