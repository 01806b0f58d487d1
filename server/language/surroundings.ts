import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { surveySite } from '../config/site';
import type { Site } from '../policy/site';
import type { Level } from '../protocol/decision';
import { detectEnforcement } from '../sandbox/level';
import type { Folders } from '../support/folders';
import { gitControlPaths, trackedFiles } from '../workspace/repository/git';
import type { Workspace } from '../workspace/workspace';

/** Long enough to span a burst of typing. */
const FRESH_FOR_MS = 5000;

/** What is known of this machine and its workspaces. Answers that need git are kept for a moment. */
export class Surroundings {
  private readonly kept = new Map<string, { until: number; value: unknown }>();

  constructor(readonly folders: Folders) {}

  level(): Level {
    // Probing would create the state folder.
    const { state } = this.folders;
    return detectEnforcement(existsSync(state) ? state : tmpdir()).level;
  }

  site(workspace: Workspace, policyFiles: string[]): Site {
    const { root } = workspace;
    const git = this.keep(`control ${root}`, () => gitControlPaths(root, this.folders.home));
    return surveySite(workspace, this.folders, [...policyFiles, ...git.files, ...git.hooks]);
  }

  trackedFiles({ root }: Workspace): Promise<string[]> {
    return this.keep(`tracked ${root}`, () => trackedFiles(root, this.folders.home));
  }

  private keep<Value>(key: string, find: () => Value): Value {
    const known = this.kept.get(key);
    if (known && known.until > Date.now()) return known.value as Value;
    const value = find();
    this.kept.set(key, { until: Date.now() + FRESH_FOR_MS, value });
    return value;
  }
}
