// Decides which version of each layer is in force. A workspace's policy is measured against the version last
// trusted: it is in force at once if it loosens nothing, and otherwise only its stricter parts are. A person's
// own layers need no trust, except for text that an editor saved while they were still typing.
import { dirname, isAbsolute, join } from 'node:path';
import { RECOMMENDED } from '../../policy-schema/presets';
import { ComparedRules } from '../policy/trust/compare-rules';
import { type Layer, statedDefault, type LayerName } from '../policy/layer';
import { errorsOf, loadLayer, type ReadFile } from '../policy/reading/layer';
import { describeLoosening } from '../policy/trust/loosens';
import { compilePolicy, type Layers, type Policy } from '../policy/policy';
import { restrictionsOf } from '../policy/trust/restrictions';
import type { Rule } from '../policy/rule';
import { tightened, withStricterSettings } from '../policy/trust/tighten';
import { ACTIONS, type Finding, type PolicyStatus } from '../protocol/decision';
import type { Folders } from '../support/folders';
import { sha256 } from '../support/ids';
import { gitControlPaths } from '../workspace/repository/git';
import { isWorktreeOf } from '../workspace/repository/linked-worktrees';
import type { Workspace } from '../workspace/workspace';
import { MISSING, readFirstFile, readPolicyFile, FileStamps, userPolicyPath } from './files';
import { surveySite } from './site';
import { workspacePolicyPath } from './starter';
import {
  ANY_VERSION,
  digestOf,
  type History,
  lastTrusted,
  restoreLayer,
  type Trust,
  type Version,
  versionOf,
  type Versions,
} from './versions';
import { governs, Waiting, type WaitingLayer } from './waiting';

export interface LoadedPolicy {
  policy: Policy;
  status: PolicyStatus;
}

const REMOVAL =
  'The policy file is gone. Its last trusted version stays in force until you trust that; then none of its rules apply.';
const FIRST_TRUST = `No version is trusted yet, so this one is compared with \`${RECOMMENDED}\`.`;

/**
 * The preset takes the place of a policy that nobody has trusted. It loses any rule that would open what that
 * policy, or the user's, has closed.
 */
function presetInPlaceOf(preset: Layer, user: Layer | undefined, waiting: Layer | undefined): Layer {
  const loosens = (rule: Rule, layer: Layer | undefined): boolean =>
    ACTIONS.some((action) => {
      const effect = (layer && statedDefault(layer, action)?.effect) ?? 'allow';
      return !!rule[action] && rule.effect !== 'deny' && effect !== 'allow' && effect !== rule.effect;
    });
  const waitingRules = new ComparedRules(waiting?.rules ?? []);
  const rules = preset.rules.filter(
    (rule) => !loosens(rule, user) && (waitingRules.cover(rule) || !loosens(rule, waiting)),
  );
  return { ...preset, rules };
}

/** Every call gets the status, and only a person reads what it loosens, so that is worked out when it is read. */
function statusOf(waiting: Waiting): PolicyStatus['untrusted'] {
  return {
    digest: waiting.digest,
    get loosens(): string[] {
      return waiting.effects.loosens;
    },
    ...(waiting.layers.some(({ next }) => !next) && { isRemoval: true }),
  };
}

function isAutoSaved({ autoSaved }: History, version: Version): boolean {
  return autoSaved === ANY_VERSION || autoSaved === digestOf(version);
}

/** One reading of every layer of a workspace. */
export class PolicyReading {
  readonly loaded: LoadedPolicy;
  readonly waiting: Waiting | null;
  /** These cover every file that the result depends on. */
  readonly stamps = new FileStamps();
  /** The workspace's last version without errors, whether in force or not. It is undefined where the file is gone. */
  present: Version | undefined;
  /** Whether `present`, or the removal of the file, waits for trust. */
  isWorkspaceWaiting = false;
  /** The first files of the personal layers whose automatically saved text waits. */
  readonly waitingPersonal: string[] = [];

  private readonly layers: Layers = {};
  private readonly files = new Set<string>();
  private readonly errors: Finding[] = [];
  private readonly waitingLayers: WaitingLayer[] = [];
  private waitingDigest: string | undefined;

  constructor(
    private readonly workspace: Workspace,
    folders: Folders,
    private readonly versions: Versions,
    newWorktrees: string[] = [],
  ) {
    const { layers } = this;
    layers.machine = this.personalLayer(folders.machinePolicy, 'machine');
    layers.user = this.personalLayer(userPolicyPath(folders), 'user');
    this.readWorkspaceLayer();
    const governed = governs(layers);
    if (!governed) layers.workspace = this.recommended();

    const git = gitControlPaths(workspace.root, folders.home);
    for (const file of git.files) this.stamps.add(file);
    const files = [...this.files];
    const { worktrees = [] } = versions.history(workspacePolicyPath(workspace.root));
    for (const top of worktrees) this.stamps.add(join(top, '.git'));
    const linked = new Set([...worktrees.filter((top) => isWorktreeOf(workspace, top)), ...newWorktrees]);
    const policy = compilePolicy(
      layers,
      surveySite(workspace, folders, [...files, ...git.files, ...git.hooks], [...linked]),
    );
    const { errors, waitingDigest, waitingLayers } = this;
    this.waiting = waitingDigest ? new Waiting(waitingDigest, waitingLayers, layers, policy.site) : null;
    const untrusted = this.waiting && statusOf(this.waiting);
    this.loaded = { policy, status: { governed, hash: policy.hash, files, errors, untrusted } };
  }

  private readonly read: ReadFile = (path) => {
    this.stamps.add(path);
    return readPolicyFile(path);
  };

  private recommended(): Layer {
    return loadLayer(RECOMMENDED, 'workspace', this.workspace.root, this.read);
  }

  /**
   * Returns the layer as it is on disk or, if that has errors, its last good version. Null means that there is no
   * file.
   */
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

  /** Adds a version to those that wait for trust. They are all trusted together, under one digest. */
  private addToUntrusted(version: Version, layer: WaitingLayer): void {
    const digest = digestOf(version);
    this.waitingDigest = this.waitingDigest ? sha256(this.waitingDigest + digest) : digest;
    this.waitingLayers.push(layer);
  }

  /** No agent can reach these files, so changing or removing one is a person's choice. */
  private personalLayer(entry: string, name: LayerName): Layer | undefined {
    const { versions } = this;
    const base = dirname(entry);
    const firstError = this.errors.length;
    const layer = this.goodLayer(entry, name, base);
    if (layer === 'broken') return this.markBroken(firstError);
    if (this.errors.length > firstError) return layer ?? undefined;
    const version = layer ? versionOf(layer, base) : undefined;
    const history = versions.history(entry);
    if (!layer || !version || !isAutoSaved(history, version)) {
      versions.remember(entry, { good: version, autoSaved: undefined });
      return layer ?? undefined;
    }

    this.stamps.add(versions.historyPath(entry));
    const confirmed =
      this.restore(history.good, entry, name, base) ?? loadLayer(entry, name, base, () => 'version: 1');
    if (describeLoosening(confirmed, layer).length === 0) return layer;
    this.waitingPersonal.push(entry);
    const note = `Auto Save wrote ${entry}, perhaps while you were typing.`;
    this.addToUntrusted(version, { name, entry, trusted: confirmed, next: layer, note });
    const stricter = tightened(confirmed, layer);
    const texts = new Map([...confirmed.texts, ['waiting', digestOf(version)]]);
    return { ...stricter, texts, rules: [...stricter.rules, ...restrictionsOf(layer.rules)] };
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
    if (layer && layer !== 'broken') return this.applyPresentVersion(layer, history, trust);

    layers.workspace = this.restore(lastTrusted(history, trust), entry, 'workspace', root);
    if (layer === 'broken') {
      if (!layers.workspace) this.markBroken(firstError);
    } else if ((history.trusted && layers.workspace) || trust.damaged) {
      layers.workspace ??= presetInPlaceOf(this.recommended(), layers.user, undefined);
      this.isWorkspaceWaiting = true;
      this.addToUntrusted(
        {},
        { name: 'workspace', entry, trusted: layers.workspace, next: undefined, note: REMOVAL },
      );
    } else {
      versions.remember(entry, { good: undefined, trusted: undefined, autoSaved: undefined });
    }
  }

  /** Puts as much of the workspace's present version in force as needs no person's trust. */
  private applyPresentVersion(layer: Layer, history: History, trust: Trust): void {
    const { workspace, versions, layers } = this;
    const { root } = workspace;
    const entry = workspacePolicyPath(root);
    const version = (this.present = versionOf(layer, root));
    const digest = digestOf(version);
    const last = lastTrusted(history, trust);
    const hasRecord = trust.digests.length > 0;
    if (hasRecord && [last, trust.latest].some((one) => one && digestOf(one) === digest)) {
      layers.workspace = layer;
      return versions.remember(entry, { good: version, trusted: version });
    }

    versions.remember(entry, { good: version });
    const trusted = this.restore(last, entry, 'workspace', root);
    const current = trusted ?? presetInPlaceOf(this.recommended(), layers.user, layer);
    if (trusted && hasRecord && describeLoosening(current, layer, layers.user).length === 0) {
      layers.workspace = layer;
      // A version that the person has moved on from, as on an old branch, does not take the newer one's place.
      if (!trust.digests.includes(digest) && !isAutoSaved(history, version))
        this.trustStricterVersion(layer, version, trust);
      return;
    }
    layers.workspace = trusted ? tightened(trusted, layer) : withStricterSettings(current, layer);
    layers.untrusted = layer;
    this.isWorkspaceWaiting = true;
    const note = trusted ? undefined : FIRST_TRUST;
    this.addToUntrusted(version, { name: 'workspace', entry, trusted: current, next: layer, note });
  }

  /** A new, stricter version counts as trusted, so that the looser one cannot come back unasked. */
  private trustStricterVersion(layer: Layer, version: Version, { latest }: Trust): void {
    const { root } = this.workspace;
    const shared = this.restore(latest, workspacePolicyPath(root), 'workspace', root);
    const suitsAll = shared && describeLoosening(shared, layer, this.layers.user).length === 0;
    this.versions.addTrust(this.workspace, version, suitsAll ? version : latest);
  }
}

/** Compiles one file alone with the built-in rules, as if it were trusted. */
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
