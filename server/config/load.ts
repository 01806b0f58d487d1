import { dirname, isAbsolute } from 'node:path';
import { RECOMMENDED } from '../../policy-schema/presets';
import { type Defaults, errorsOf, type Layer, loadLayer, type ReadFile } from '../policy/layer';
import { describeLoosening } from '../policy/loosens';
import type { LayerName } from '../policy/parse';
import { compilePolicy, type Layers, type Policy } from '../policy/policy';
import type { Rule } from '../policy/rule';
import { type Action, ACTIONS, type Finding, type PolicyStatus } from '../protocol/decision';
import type { Folders } from '../support/folders';
import { gitControlPaths } from '../workspace/git';
import type { Workspace } from '../workspace/workspace';
import { MISSING, readFirstFile, readPolicyFile, Stamps, userPolicyPath } from './files';
import { surveySite } from './site';
import { workspacePolicyPath } from './starter';
import { digestOf, restoreLayer, type Version, versionOf, type Versions } from './versions';

export interface LoadedPolicy {
  policy: Policy;
  status: PolicyStatus;
}

const REMOVAL =
  'The policy file is gone. Its last trusted version stays in force until you trust that; then none of its rules apply.';

/** `init` writes such a file for downloads. Were it a policy by itself, it would deny all else in every workspace. */
function onlyOpensHosts({ rules, defaults }: Layer): boolean {
  const opensHosts = rules.length > 0 && rules.every(({ effect, net }) => effect === 'allow' && net);
  return opensHosts && Object.keys(defaults).length === 0;
}

/** The preset stands in for a policy that nobody has trusted, and so must not open what the user has closed. */
function withinDefaults(preset: Layer, stated: Defaults): Layer {
  const loosens = (rule: Rule, action: Action): boolean => {
    const effect =
      stated[action]?.effect ?? (action === 'delete' ? stated.write?.effect : undefined) ?? 'allow';
    return !!rule[action] && rule.effect !== 'deny' && effect !== 'allow' && effect !== rule.effect;
  };
  return {
    ...preset,
    rules: preset.rules.filter((rule) => !ACTIONS.some((action) => loosens(rule, action))),
  };
}

/** One reading of every layer of a workspace. */
export class PolicyReading {
  readonly loaded: LoadedPolicy;
  /** Of every file that the result depends on. */
  readonly stamps = new Stamps();
  /** The workspace's content that waits for trust. Undefined where that is its removal. */
  pending: Version | undefined;

  private readonly layers: Layers = {};
  private readonly files = new Set<string>();
  private readonly errors: Finding[] = [];
  private untrusted: PolicyStatus['untrusted'] = null;

  constructor(
    private readonly workspace: Workspace,
    folders: Folders,
    private readonly versions: Versions,
  ) {
    const { layers } = this;
    layers.machine = this.personalLayer(folders.machinePolicy, 'machine');
    layers.user = this.personalLayer(userPolicyPath(folders), 'user');
    this.readWorkspaceLayer();
    const governed = Object.values({ ...layers, user: layers.user && !onlyOpensHosts(layers.user) }).some(
      Boolean,
    );
    if (!governed) layers.workspace = this.recommended();

    const git = gitControlPaths(workspace.root, folders.home);
    for (const file of git.files) this.stamps.add(file);
    const files = [...this.files];
    const policy = compilePolicy(
      layers,
      surveySite(workspace, folders, [...files, ...git.files, ...git.hooks]),
    );
    const { errors, untrusted } = this;
    this.loaded = { policy, status: { governed, hash: policy.hash, files, errors, untrusted } };
  }

  private readonly read: ReadFile = (path) => {
    this.stamps.add(path);
    return readPolicyFile(path);
  };

  private recommended(): Layer {
    return loadLayer(RECOMMENDED, 'workspace', this.workspace.root, this.read);
  }

  /** The layer as it is on disk, or else its last good version. Null where its file does not exist. */
  private goodLayer(entry: string, name: LayerName, base: string): Layer | 'broken' | null {
    const text = readFirstFile(entry, this.read);
    if (text === MISSING) return null;
    const { root } = this.workspace;
    const present = loadLayer(entry, name, root, (path) => (path === entry ? text : this.read(path)));
    for (const file of [entry, ...present.texts.keys()]) if (isAbsolute(file)) this.files.add(file);
    const errors = errorsOf(present);
    if (errors.length === 0) return present;
    for (const error of errors) this.errors.push(error);
    return this.restore(this.versions.history(entry).good, entry, name, base) ?? 'broken';
  }

  private restore(
    version: Version | undefined,
    entry: string,
    name: LayerName,
    base: string,
  ): Layer | undefined {
    const layer = version && restoreLayer(version, entry, name, base, this.workspace.root);
    return layer && errorsOf(layer).length === 0 ? layer : undefined;
  }

  private markBroken(firstError: number): undefined {
    this.layers.broken ??= this.errors[firstError];
  }

  /** No agent can reach these files, so they need no trust, and removing one is a person's choice. */
  private personalLayer(entry: string, name: LayerName): Layer | undefined {
    const firstError = this.errors.length;
    const layer = this.goodLayer(entry, name, dirname(entry));
    if (layer === 'broken') return this.markBroken(firstError);
    this.versions.remember(entry, { good: layer ? versionOf(layer, dirname(entry)) : undefined });
    return layer ?? undefined;
  }

  private readWorkspaceLayer(): void {
    const { workspace, versions, layers } = this;
    const { root } = workspace;
    const entry = workspacePolicyPath(root);
    this.stamps.add(versions.trustPath(workspace));
    const trust = versions.trust(workspace);
    const history = versions.history(entry);
    const firstError = this.errors.length;
    const layer = this.goodLayer(entry, 'workspace', root);
    const good = layer && layer !== 'broken' ? { layer, version: versionOf(layer, root) } : null;

    if (good && trust.digests.includes(digestOf(good.version))) {
      layers.workspace = good.layer;
      return versions.remember(entry, { good: good.version, trusted: good.version });
    }
    layers.workspace = this.restore(history.trusted ?? trust.latest, entry, 'workspace', root);
    if (good) {
      layers.workspace ??= withinDefaults(this.recommended(), layers.user?.defaults ?? {});
      layers.untrusted = good.layer;
      versions.remember(entry, { ...history, good: good.version });
      this.pending = good.version;
      this.untrusted = {
        digest: digestOf(good.version),
        loosens: describeLoosening(layers.workspace, good.layer),
      };
    } else if (layer === 'broken') {
      if (!layers.workspace) this.markBroken(firstError);
    } else if (history.trusted && layers.workspace) {
      this.untrusted = { digest: digestOf({}), loosens: [REMOVAL] };
    } else {
      versions.remember(entry, {});
    }
  }
}

/** One file alone, as if it were trusted, with the built-in rules. */
export function loadSingleFile(file: string, workspace: Workspace, folders: Folders): Policy | Finding[] {
  const layer = loadLayer(file, 'user', workspace.root, readPolicyFile);
  const errors = errorsOf(layer);
  if (errors.length > 0) return errors;
  const { files, hooks } = gitControlPaths(workspace.root, folders.home);
  return compilePolicy(
    { user: layer },
    surveySite(workspace, folders, [...layer.texts.keys(), ...files, ...hooks]),
  );
}
