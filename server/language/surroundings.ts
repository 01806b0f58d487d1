import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { LRUCache } from 'lru-cache';
import { surveySite } from '../config/site';
import type { WorkspaceFiles } from '../policy/lints/idle/workspace-files';
import type { KnownTools } from '../policy/lints/lint';
import type { Site } from '../policy/site';
import type { Level } from '../protocol/decision';
import { LevelDetector } from '../sandbox/level';
import type { Folders } from '../support/folders';
import { gitControlPaths, trackedFiles } from '../workspace/repository/git';
import type { Workspace } from '../workspace/workspace';
import { knownTools, listWorkspace } from './known-names';

/** Answers are reused for long enough to span a burst of typing. */
const ANSWERS = { max: 64, ttl: 5000 };

/** What is known of this machine and its workspaces. */
export class Surroundings {
  private readonly controlPaths = new LRUCache<string, ReturnType<typeof gitControlPaths>>({
    ...ANSWERS,
    memoMethod: (root) => gitControlPaths(root, this.folders.home),
  });
  private readonly tracked = new LRUCache<string, Promise<string[]>>({
    ...ANSWERS,
    memoMethod: (root) => trackedFiles(root, this.folders.home),
  });

  private readonly listings = new LRUCache<string, Promise<WorkspaceFiles>>({
    ...ANSWERS,
    memoMethod: listWorkspace,
  });
  private readonly servers = new LRUCache<string, KnownTools>({
    ...ANSWERS,
    memoMethod: (repository) => knownTools(this.folders.state, repository),
  });

  private levels: LevelDetector | undefined;

  constructor(readonly folders: Folders) {}

  level(): Level {
    // Probing in the state folder would create it, and a lint must leave nothing behind.
    const { state } = this.folders;
    const folder = existsSync(state) ? state : tmpdir();
    if (this.levels?.state !== folder) this.levels = new LevelDetector(folder);
    return this.levels.detect().level;
  }

  site(workspace: Workspace, policyFiles: string[]): Site {
    const git = this.controlPaths.memo(workspace.root);
    return surveySite(workspace, this.folders, [...policyFiles, ...git.files, ...git.hooks]);
  }

  files({ root }: Workspace): Promise<WorkspaceFiles> {
    return this.listings.memo(root);
  }

  tools({ repository }: Workspace): KnownTools {
    return this.servers.memo(repository);
  }

  trackedFiles({ root }: Workspace): Promise<string[]> {
    return this.tracked.memo(root);
  }
}
