import type { WorkspaceStatus } from '../protocol/status';
import type { Folders } from '../support/folders';
import type { Workspace } from '../workspace/workspace';
import { Pauses } from './pauses';
import { RepositoryGrants } from './repository-grants';

export type PauseAndLunch = Pick<WorkspaceStatus, 'paused' | 'lunch'>;

/** Reads a workspace's pause and lunch switch from their files, so that this works without a daemon. */
export function pauseAndLunchOf(workspace: Workspace, folders: Folders): PauseAndLunch {
  const pause = new Pauses(folders).inForce(workspace.root);
  const lunch = new RepositoryGrants(folders.state).lunch(workspace);
  return {
    paused: pause ? { until: pause.until } : null,
    lunch: lunch?.expires ? { grant: lunch.id, until: lunch.expires } : null,
  };
}
