import { describeError } from '../../support/errors';
import { logError } from '../../support/log';

/**
 * Says that a person takes changes back or, with `redo`, restores them. `call` is null for a revert in the Changes
 * view.
 */
export interface Announcement {
  session: string;
  call: string | null;
  paths: string[];
  redo?: true;
  /** A second announcement with this reason follows if the work of the first one failed. */
  failed?: string;
}

/** This is awaited before any file changes, so that the trace has the event first. */
export type Announce = (what: Announcement) => Promise<void>;

export async function announceAndRun(
  announce: Announce,
  what: Announcement,
  work: () => Promise<void>,
): Promise<void> {
  await announce(what);
  try {
    await work();
  } catch (error) {
    await announce({ ...what, failed: describeError(error) }).catch((failure: unknown) =>
      logError(failure, what.call ?? undefined),
    );
    throw error;
  }
}
