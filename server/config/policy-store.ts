import { resolve } from 'node:path';
import { errorsOf, loadLayer } from '../policy/layer';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { canonicalOrSame } from '../workspace/canonical';
import type { Workspace } from '../workspace/workspace';
import { plainText, readPolicyFile } from './files';
import { type LoadedPolicy, PolicyReading } from './load';
import { workspacePolicyPath } from './starter';
import { digestOf, versionOf, Versions } from './versions';
import { FileWatcher } from './watcher';

export type { LoadedPolicy };

/** Past this many, those of workspaces that nobody watches are dropped. */
const MAX_READINGS = 64;

/** The policy in force for each workspace. */
export class PolicyStore {
  private readonly readings = new Map<string, PolicyReading>();
  private readonly watchers = new Map<string, FileWatcher>();
  /** For each workspace, the digest of a version with errors that a person's own edits led to from a trusted one. */
  private readonly drafts = new Map<string, string>();
  private readonly versions: Versions;

  /** A store that is `readOnly` leaves no record of the versions that it saw. */
  constructor(
    private readonly folders: Folders,
    { readOnly = false } = {},
  ) {
    this.versions = new Versions(folders.state, readOnly);
  }

  /** Looks at the files on every call, so that a change applies to the very next access. */
  get(workspace: Workspace): LoadedPolicy {
    return this.reading(workspace).loaded;
  }

  /** Calls the listener whenever the workspace's status changes. Only a workspace's first listener is kept. */
  watch(workspace: Workspace, listener: () => void): void {
    if (this.watchers.has(workspace.root)) return;
    const first = this.reading(workspace);
    let told = JSON.stringify(first.loaded.status);
    const watcher = new FileWatcher(() => {
      let status = 'unreadable';
      try {
        const { stamps, loaded } = this.reading(workspace);
        watcher.follow(stamps.paths);
        status = JSON.stringify(loaded.status);
      } catch {
        // The listener meets the same error when it asks for the policy.
      }
      if (status === told) return;
      told = status;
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
    const { loaded, pending } = this.reading(workspace);
    if (!loaded.status.untrusted && this.versions.trust(workspace).digests.includes(digest)) return;
    if (loaded.status.untrusted?.digest !== digest) {
      throw new Refusal('the policy has changed since it was shown; look at it again');
    }
    this.versions.remember(workspacePolicyPath(workspace.root), { good: pending, trusted: pending });
    this.versions.addTrust(workspace, pending);
  }

  /** A person saved `after` over `before` at `path`. Trust carries over, if `before` had it. */
  saved(workspace: Workspace, path: string, before: string, after: string): void {
    const { root } = workspace;
    const entry = workspacePolicyPath(root);
    const edited = canonicalOrSame(resolve(root, path));
    const layerWith = (text: string): ReturnType<typeof loadLayer> =>
      loadLayer(entry, 'workspace', root, (file) =>
        canonicalOrSame(file) === edited ? plainText(text) : readPolicyFile(file),
      );
    const [old, current] = [layerWith(before), layerWith(after)];
    const [oldVersion, version] = [versionOf(old, root), versionOf(current, root)];
    const oldDigest = digestOf(oldVersion);
    const { digests, latest } = this.versions.trust(workspace);
    const trustedTexts = digests.includes(oldDigest) ? oldVersion : latest;
    if (!digests.includes(oldDigest) && this.drafts.get(root) !== oldDigest) return;

    // The person vouches for what they typed, not for a file that their edit starts to extend.
    const isVouchedFor = ([file, text]: [string, string]): boolean =>
      canonicalOrSame(resolve(root, file)) === edited ||
      text === trustedTexts?.[file] ||
      text === oldVersion[file];
    if (!Object.entries(version).every(isVouchedFor)) return;
    if (errorsOf(current).length > 0) {
      this.drafts.set(root, digestOf(version));
    } else if (digestOf(version) !== oldDigest) {
      this.drafts.delete(root);
      this.versions.remember(entry, { good: version, trusted: version });
      this.versions.addTrust(workspace, version);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.watchers.keys()].map((root) => this.unwatch(root)));
  }

  private reading(workspace: Workspace): PolicyReading {
    let reading = this.readings.get(workspace.root);
    if (!reading?.stamps.areCurrent() || reading.loaded.policy.site.gitFolder !== workspace.gitFolder) {
      reading = new PolicyReading(workspace, this.folders, this.versions);
      for (const root of this.readings.keys())
        if (this.readings.size >= MAX_READINGS && !this.watchers.has(root)) this.readings.delete(root);
      this.readings.set(workspace.root, reading);
    }
    return reading;
  }
}
