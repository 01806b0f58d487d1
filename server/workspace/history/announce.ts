import { describeError } from '../../support/errors';
import { logError } from '../../support/log';

/** A person takes changes back or, with `redo`, brings them back. `call` is null for a revert in the Changes view. */
export interface Announcement {
  session: string;
  call: string | null;
  paths: string[];
  redo?: true;
  /** Set on a second announcement, where the first came to nothing. */
  failed?: string;
}

/** Awaited before files change, so that it is on the record first. */
export type Announce = (what: Announcement) => Promise<void>;

export async function announced(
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
