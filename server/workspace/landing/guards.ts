// Other programs use a workspace's files too. A guard is asked at the last moment: the landing has its turn,
// its new content lies ready beside each path, and nothing has been replaced yet. It may wait, take a lock,
// or throw, and then nothing lands. Every route comes through here: commands, edits, kept change sets and undo.
import type { ChangeSet } from '../change-set';
import { refuseIfInUse } from '../in-use/in-use';

export interface DueLanding {
  /** What is about to change, without what is so already. Staged `after` content may have been moved by now. */
  changes: ChangeSet;
  origin: { workspace: string };
  options: { isPutBack?: boolean };
}

/** Called once the landing is committed or rolled back. */
export type Release = () => void | Promise<void>;

export type LandingGuard = (landing: DueLanding) => Promise<Release | undefined>;

/** Whoever puts a refused write back has looked already, and knows which programs are the agent's own. */
async function refuseFilesInUse({ changes, origin, options }: DueLanding): Promise<undefined> {
  if (!options.isPutBack) await refuseIfInUse(origin.workspace, changes);
}

/** Asked in this order, and released in the reverse. */
export const LANDING_GUARDS: readonly LandingGuard[] = [refuseFilesInUse];
