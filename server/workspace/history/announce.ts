import { describeError } from '../../support/errors';
import { logError } from '../../support/log';
import type { ChangeSet } from '../files/change-set';
import type { RevertedCall } from './landings';

/**
 * Says that a person takes changes back or, with `redo`, restores them. `call` is null for a revert of less than
 * a call.
 */
export interface Announcement {
  session: string;
  call: string | null;
  paths: string[];
  redo?: true;
  /** This names the rewind, or the undo of one, of which it is a part. */
  rewind?: string;
  revert?: true;
  /** A second announcement with this reason follows if the work of the first one failed. */
  failed?: string;
}

/** This is awaited before any file changes, so that the trace has the events first. `paths` are all that will change. */
export type Announce = (what: Announcement[], paths: string[]) => Promise<void>;

/** A revert names each call of which it takes back all, so that the trace shows that call as undone. */
export function announcementsOfRevert(
  session: string,
  paths: string[],
  reverts: RevertedCall[] = [],
  redo?: true,
): Announcement[] {
  const named = new Set(reverts.flatMap((one) => one.paths));
  const rest = paths.filter((path) => !named.has(path));
  return [
    ...reverts.map((one): Announcement => ({ session, ...one, redo, revert: true })),
    ...(rest.length > 0 || reverts.length === 0 ? [{ session, call: null, paths: rest, redo }] : []),
  ];
}

export async function announceAndRun(
  announce: Announce,
  what: Announcement[],
  changes: ChangeSet,
  work: () => Promise<void>,
): Promise<void> {
  const paths = changes.map(({ path }) => path);
  await announce(what, paths);
  try {
    await work();
  } catch (error) {
    const failed = what.map((one) => ({ ...one, failed: describeError(error) }));
    await announce(failed, []).catch((failure: unknown) => logError(failure, what[0]?.call ?? undefined));
    throw error;
  }
}
