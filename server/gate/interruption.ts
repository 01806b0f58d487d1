import { logError } from '../support/log';

const INTERRUPTION_POLL_MS = 500;

/** No hook tells of an interruption, so the agent's own record is looked at until the call has ended. */
export function watchForInterruption(
  isInterrupted: (opened: number) => boolean,
  interruption: AbortController,
  finished: Promise<unknown>,
): void {
  const opened = Date.now();
  const timer = setInterval(() => {
    try {
      if (isInterrupted(opened)) interruption.abort();
    } catch (error) {
      // The review then waits for its answer, as it would without the record.
      clearInterval(timer);
      logError(error);
    }
  }, INTERRUPTION_POLL_MS).unref();
  void Promise.allSettled([finished]).then(() => clearInterval(timer));
}
