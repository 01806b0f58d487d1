import { basename, dirname, isAbsolute } from 'node:path';
import { readFirstFile, readPolicyFile, userPolicyPath } from '../config/files';
import { layerOf } from '../config/lint';
import { workspacePolicyPath } from '../config/starter';
import type { Layer, LayerName } from '../policy/layer';
import { errorsOf, loadLayer, type ReadFile } from '../policy/reading/layer';
import type { Place } from '../policy/lints/lint';
import { parsePolicy, type PolicyFile } from '../policy/reading/parse';
import { compilePolicy, type Layers, type Policy } from '../policy/policy';
import { type Rule, ruleKey } from '../policy/rule';
import { shownPath, type Site } from '../policy/site';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { findWorkspace, type Workspace, workspaceAt } from '../workspace/workspace';
import type { Examination } from './examination';
import type { Surroundings } from './surroundings';

/** Returns the workspace that a policy file is about: its own, or else that of `folder`. */
export function workspaceFor(file: string, folder: string, folders: Folders): Workspace {
  if (layerOf(file, folders) === 'workspace') return workspaceAt(dirname(dirname(file)));
  try {
    return findWorkspace(folder, folders.home);
  } catch (error) {
    if (error instanceof Refusal) return workspaceAt(dirname(file));
    throw error;
  }
}

/** A policy file with all that it extends, as it is written now: trusted or not, saved or not. */
export class Candidate {
  readonly name: LayerName;
  readonly layer: Layer;
  /** The layer's own files, the first one first. Presets are not among them. */
  readonly files = new Map<string, PolicyFile>();
  readonly isValid: boolean;
  /** `examine` stores its result here. A candidate never changes, so it is examined once. */
  examination?: Promise<Examination>;
  private compiled?: Policy;
  private knownSite?: Site;
  private knownPlaces?: Map<Rule, Place>;

  constructor(
    readonly entry: string,
    readonly workspace: Workspace,
    readonly surroundings: Surroundings,
    private readonly read: ReadFile = readPolicyFile,
    private readonly parse = parsePolicy,
  ) {
    this.name = layerOf(entry, surroundings.folders);
    this.layer = loadLayer(
      entry,
      this.name,
      workspace.root,
      (path) => (path === entry && basename(path) === 'policy.yaml' ? readFirstFile(path, read) : read(path)),
      (file, text, layer) => {
        const parsed = parse(file, text, layer);
        this.files.set(file, parsed);
        return parsed;
      },
    );
    this.isValid = errorsOf(this.layer).length === 0;
  }

  get site(): Site {
    const files = [...this.layer.texts.keys()].filter((file) => isAbsolute(file));
    return (this.knownSite ??= this.surroundings.site(this.workspace, files));
  }

  /** Where each rule in force is written, unless a preset has it. */
  get places(): Map<Rule, Place> {
    if (this.knownPlaces) return this.knownPlaces;
    const byKey = new Map(this.layer.rules.map((rule) => [rule.key, rule]));
    this.knownPlaces = new Map();
    for (const [file, { yaml, spec }] of this.files) {
      const shown = this.shown(file);
      for (const [index, { name }] of (spec?.rules ?? []).entries()) {
        const rule = byKey.get(ruleKey(shown, name));
        if (rule) this.knownPlaces.set(rule, { yaml, at: ['rules', index] });
      }
    }
    return this.knownPlaces;
  }

  /** Returns a parsed file, even one that the layer did not reach because of an error. */
  fileAt(path: string): PolicyFile | undefined {
    const text = this.files.has(path) ? undefined : this.read(path);
    return typeof text === 'string' ? this.parse(path, text, this.name) : this.files.get(path);
  }

  /** Returns the candidate that has this text in its first file. */
  withText(text: string): Candidate {
    const read: ReadFile = (path) => (path === this.entry ? text : this.read(path));
    return new Candidate(this.entry, this.workspace, this.surroundings, read);
  }

  /** Spells a file's path as a decision's `source` does. */
  shown(file: string): string {
    return shownPath(this.workspace.root, file);
  }

  /** Compiles a valid candidate with only the built-in rules, so that it means the same on every machine. */
  alone(): Policy {
    return (this.compiled ??= compilePolicy({ user: this.layer }, this.site));
  }

  /** Compiles a valid candidate with this machine's other layers. A file of no layer takes the workspace's place. */
  inPlace(): Policy {
    return compilePolicy(this.withOtherLayers(), this.site);
  }

  withOtherLayers(): Layers {
    const { folders } = this.surroundings;
    const { root } = this.workspace;
    const entries: Record<LayerName, string> = {
      machine: folders.machinePolicy,
      user: userPolicyPath(folders),
      workspace: workspacePolicyPath(root),
    };
    const names = Object.keys(entries) as LayerName[];
    const own = names.find((name) => entries[name] === this.entry) ?? 'workspace';
    const layers: Layers = { [own]: this.layer };
    for (const name of names.filter((other) => other !== own)) {
      const layer = loadLayer(entries[name], name, root, readPolicyFile);
      if (errorsOf(layer).length === 0) layers[name] = layer;
    }
    return layers;
  }
}
