// Holds the policy in force for each workspace, and reads it again once any of its files has changed. It also hears of
// an editor's saves, so that a person need not trust again what they typed into a policy that was trusted.
import { dirname, isAbsolute, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Layer, LayerName } from '../policy/layer';
import { errorsOf, loadLayer } from '../policy/reading/layer';
import { describeLoosening } from '../policy/trust/loosens';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { canonicalOrSame } from '../workspace/paths/canonical';
import type { Workspace } from '../workspace/workspace';
import { plainText, readPolicyFile, userPolicyPath } from './files';
import { type LoadedPolicy, PolicyReading } from './load';
import { workspacePolicyPath } from './starter';
import {
  ANY_VERSION,
  digestOf,
  lastTrusted,
  restoreLayer,
  type Version,
  versionOf,
  Versions,
} from './versions';
import type { Waiting } from './waiting';
import { FileWatcher } from './watcher';

export type { LoadedPolicy };

/** Past this many workspaces, the policy of the one that was used longest ago is read again when it is needed. */
const MAX_READINGS = 64;

/** One layer, with the folder that its stored versions name their files from. */
interface LayerPlace {
  name: LayerName;
  entry: string;
  base: string;
}

function isSameFile(one: string, other: string): boolean {
  return canonicalOrSame(one) === canonicalOrSame(other);
}

function usesFile({ texts }: Layer, path: string): boolean {
  return [...texts.keys()].some((file) => isAbsolute(file) && isSameFile(file, path));
}

export class PolicyStore {
  private readonly readings = new LRUCache<string, PolicyReading>({ max: MAX_READINGS });
  private readonly watchers = new Map<string, FileWatcher>();
  /** For each workspace, the digest of an unfinished version that a person's own edits led to from a trusted one. */
  private readonly unfinished = new Map<string, string>();
  private readonly versions: Versions;

  /** A store that is `readOnly` leaves no record of the versions that it saw. */
  constructor(
    private readonly folders: Folders,
    { readOnly = false } = {},
  ) {
    this.versions = new Versions(folders.state, readOnly);
  }

  /**
   * Checks the files on every call, so that a change applies to the very next access. `newWorktrees` count as
   * parts of the workspace, for the one command that makes them.
   */
  get(workspace: Workspace, newWorktrees: string[] = []): LoadedPolicy {
    return this.reading(workspace, newWorktrees).loaded;
  }

  /** Returns what `trust` would put in force, or null. */
  waiting(workspace: Workspace): Waiting | null {
    return this.reading(workspace).waiting;
  }

  /** Lets these linked worktrees join the workspace, and forgets those that are gone. */
  addWorktrees(workspace: Workspace, added: string[]): void {
    const worktrees = [...new Set([...this.get(workspace).policy.site.worktrees, ...added])];
    this.versions.remember(workspacePolicyPath(workspace.root), {
      worktrees: worktrees.length > 0 ? worktrees : undefined,
    });
    this.readings.delete(workspace.root);
  }

  /** Calls the listener whenever the workspace's status changes. Only a workspace's first listener is kept. */
  watch(workspace: Workspace, listener: () => void): void {
    if (this.watchers.has(workspace.root)) return;
    const first = this.reading(workspace);
    let reportedStatus = JSON.stringify(first.loaded.status);
    const watcher = new FileWatcher(() => {
      let status = 'unreadable';
      try {
        const { stamps, loaded } = this.reading(workspace);
        watcher.follow(stamps.paths);
        status = JSON.stringify(loaded.status);
      } catch {
        // The listener meets the same error when it asks for the policy.
      }
      if (status === reportedStatus) return;
      reportedStatus = status;
      listener();
    });
    this.watchers.set(workspace.root, watcher);
    watcher.follow(first.stamps.paths);
  }

  async unwatch(root: string): Promise<void> {
    const watcher = this.watchers.get(root);
    this.watchers.delete(root);
    await watcher?.close();
  }

  /** Trusts the content that `status.untrusted` described, provided that it is still what waits. */
  trust(workspace: Workspace, digest: string): void {
    const { loaded, present, isWorkspaceWaiting, waitingPersonal } = this.reading(workspace);
    const isPresent = present !== undefined && digestOf(present) === digest;
    if (isPresent) return this.versions.addTrust(workspace, present);
    if (loaded.status.untrusted?.digest !== digest) {
      throw new Refusal('the policy has changed since it was shown; look at it again');
    }
    if (isWorkspaceWaiting) this.versions.addTrust(workspace, present);
    for (const entry of waitingPersonal) this.versions.remember(entry, { autoSaved: undefined });
  }

  /**
   * Trusts a version that is in force only because it is stricter, so that later versions are measured against it.
   */
  trustVersionInForce(workspace: Workspace): void {
    const { present, isWorkspaceWaiting } = this.reading(workspace);
    if (present && !isWorkspaceWaiting) this.versions.addTrust(workspace, present);
  }

  /** An editor is about to save `path` by itself, so what it writes may be half typed. */
  willAutoSave(workspace: Workspace, path: string): void {
    // This records what is on disk now as the last good version.
    this.reading(workspace);
    for (const place of this.layerPlaces(workspace)) {
      if (usesFile(this.layerWith(workspace, place), path))
        this.versions.remember(place.entry, { autoSaved: ANY_VERSION });
    }
  }

  /** An editor saved `after` over `before` at `path`. If a person meant that, trust carries over from `before`. */
  saved(workspace: Workspace, path: string, before: string, after: string, isDeliberate = true): void {
    for (const place of this.layerPlaces(workspace)) {
      const layer = this.layerWith(workspace, place, { path, text: after });
      if (!usesFile(layer, path)) continue;
      const autoSaved = isDeliberate ? undefined : digestOf(versionOf(layer, place.base));
      this.versions.remember(place.entry, { autoSaved });
      if (place.name !== 'workspace') continue;
      const old = this.layerWith(workspace, place, { path, text: before });
      this.carryTrust(workspace, path, old, layer, isDeliberate);
    }
    this.readings.delete(workspace.root);
  }

  private carryTrust(
    workspace: Workspace,
    path: string,
    old: Layer,
    next: Layer,
    isDeliberate: boolean,
  ): void {
    const { root } = workspace;
    const entry = workspacePolicyPath(root);
    const [oldVersion, version] = [versionOf(old, root), versionOf(next, root)];
    const trust = this.versions.trust(workspace);
    const last = lastTrusted(this.versions.history(entry), trust);
    if (
      !last ||
      !(this.unfinished.get(root) === digestOf(oldVersion) || this.neededNoTrust(workspace, old, last))
    )
      return;

    // The person vouches for what they typed, not for a file that their edit starts to extend.
    const isVouchedFor = ([file, text]: [string, string]): boolean =>
      isSameFile(resolve(root, file), path) || text === last[file] || text === oldVersion[file];
    if (!Object.entries(version).every(isVouchedFor)) return;
    if (!isDeliberate || errorsOf(next).length > 0) {
      this.unfinished.set(root, digestOf(version));
    } else {
      this.unfinished.delete(root);
      this.versions.addTrust(workspace, version);
    }
  }

  private neededNoTrust(workspace: Workspace, layer: Layer, last: Version): boolean {
    const { root } = workspace;
    const trusted = restoreLayer(last, workspacePolicyPath(root), 'workspace', root, root);
    const user = loadLayer(userPolicyPath(this.folders), 'user', root, readPolicyFile);
    return (
      [layer, trusted].every((one) => errorsOf(one).length === 0) &&
      describeLoosening(trusted, layer, user).length === 0
    );
  }

  private layerPlaces({ root }: Workspace): LayerPlace[] {
    const [machine, user] = [this.folders.machinePolicy, userPolicyPath(this.folders)];
    return [
      { name: 'machine', entry: machine, base: dirname(machine) },
      { name: 'user', entry: user, base: dirname(user) },
      { name: 'workspace', entry: workspacePolicyPath(root), base: root },
    ];
  }

  /** Loads a layer as it is on disk, except that `edit` replaces the text of one file. */
  private layerWith({ root }: Workspace, place: LayerPlace, edit?: { path: string; text: string }): Layer {
    return loadLayer(place.entry, place.name, root, (file) =>
      edit && isSameFile(file, edit.path) ? plainText(edit.text) : readPolicyFile(file),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.watchers.keys()].map((root) => this.unwatch(root)));
  }

  private reading(workspace: Workspace, newWorktrees: string[] = []): PolicyReading {
    const key = [workspace.root, ...newWorktrees].join('\0');
    let reading = this.readings.get(key);
    if (!reading?.stamps.areCurrent() || reading.loaded.policy.site.gitFolder !== workspace.gitFolder) {
      reading = new PolicyReading(workspace, this.folders, this.versions, newWorktrees);
      this.readings.set(key, reading);
    }
    return reading;
  }
}
