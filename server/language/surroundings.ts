import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, sep } from 'node:path';
import { promisify } from 'node:util';
import { surveySite } from '../config/site';
import { type Site } from '../policy/site';
import type { Level } from '../protocol/decision';
import { detectEnforcement } from '../sandbox/level';
import type { Folders } from '../support/folders';
import { isWithin } from '../support/paths';
import { gitControlPaths } from '../workspace/git';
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

  /** Paths from the root. Empty outside a repository. */
  trackedFiles({ root }: Workspace): Promise<string[]> {
    return this.keep(`tracked ${root}`, () => this.listFiles(root));
  }

  private keep<Value>(key: string, find: () => Value): Value {
    const known = this.kept.get(key);
    if (known && known.until > Date.now()) return known.value as Value;
    const value = find();
    this.kept.set(key, { until: Date.now() + FRESH_FOR_MS, value });
    return value;
  }

  /** Runs nothing that the repository names or holds, and does not hold up the next keystroke. */
  private async listFiles(root: string): Promise<string[]> {
    const folders = (process.env.PATH ?? '').split(delimiter);
    const PATH = folders.filter((folder) => isAbsolute(folder) && !isWithin(root, folder)).join(delimiter);
    const env = { PATH, HOME: this.folders.home, SystemRoot: process.env.SystemRoot };
    const args = ['-C', root, '-c', 'core.fsmonitor=false', 'ls-files', '-z'];
    return promisify(execFile)('git', args, { cwd: sep, env, maxBuffer: 2 ** 28, timeout: 10_000 }).then(
      ({ stdout }) => stdout.split('\0').slice(0, -1),
      () => [],
    );
  }
}
