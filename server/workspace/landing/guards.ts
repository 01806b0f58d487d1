// Other programs use a workspace's files too, so guards are asked at the last moment of a landing. By then its new
// content lies ready beside each path, and nothing has been replaced. A guard may wait or take a lock. If it
// throws, nothing lands. Commands, edits, shelved change sets and undo all come through here.
import type { ChangeSet } from '../files/change-set';
import { refuseIfDatabaseIsParted } from '../in-use/databases';
import { refuseIfInUse } from '../in-use/in-use';

export interface DueLanding {
  /** These changes are about to be made. Their staged `after` content may have been moved by now. */
  changes: ChangeSet;
  origin: { workspace: string };
  options: { isPutBack?: boolean; since?: number };
}

/** A release is called once the landing is committed or rolled back. */
export type Release = () => void | Promise<void>;

export type LandingGuard = (landing: DueLanding) => Promise<Release | undefined>;

/** A put-back is exempt, because its caller has checked already and knows which programs are the agent's own. */
async function refuseFilesInUse({ changes, origin, options }: DueLanding): Promise<undefined> {
  if (!options.isPutBack) await refuseIfInUse(origin.workspace, changes);
}

async function refusePartedDatabases({ changes, origin, options }: DueLanding): Promise<undefined> {
  await refuseIfDatabaseIsParted(origin.workspace, changes, options.since);
}

/** Guards are asked in this order, and released in reverse. */
export const LANDING_GUARDS: readonly LandingGuard[] = [refuseFilesInUse, refusePartedDatabases];
