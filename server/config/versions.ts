import { rmSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import * as z from 'zod';
import type { Layer, LayerName } from '../policy/layer';
import { loadLayer } from '../policy/reading/layer';
import { fileNameFor, sha256 } from '../support/ids';
import { DamagedRecord, StoredRecord } from '../support/stored-record';
import { findRepository } from '../workspace/repository/git';
import type { Workspace } from '../workspace/workspace';
import { MISSING } from './files';
import { workspacePolicyPath } from './starter';

const MAX_TRUSTED_VERSIONS = 32;

/** The texts of a layer's files, by their paths from a base folder. Presets are not among them. */
export type Version = Record<string, string>;

/** What is remembered of one policy file. */
export interface History {
  /** The last version that had no error. */
  good?: Version;
  /** The last trusted version that was in force here. */
  trusted?: Version;
  /** This is set once a version was trusted in this very worktree, which then no longer follows the others. */
  own?: boolean;
  /** The digest of what an editor saved by itself, or `ANY_VERSION` while such a save is under way. */
  autoSaved?: string;
  /** For a workspace's policy: the linked worktrees that a person has let join that workspace. */
  worktrees?: string[];
}

export const ANY_VERSION = '*';

/** What a person has trusted in one repository, for all of its worktrees. */
export interface Trust {
  /** The newest comes first. Having been trusted once does not put a version in force again. */
  digests: string[];
  latest?: Version;
  /** This is set where the record could not be read, and so counts as empty. */
  damaged?: boolean;
}

const versionSchema = z.record(z.string(), z.string()).optional();
const historySchema = z.object({
  good: versionSchema,
  trusted: versionSchema,
  own: z.boolean().optional(),
  autoSaved: z.string().optional(),
  worktrees: z.array(z.string()).optional(),
});
const trustSchema = z.object({ digests: z.array(z.string()), latest: versionSchema });

/** A forgotten history trusts nothing, so its damage need not stop any command. */
const HISTORY = new StoredRecord<History>({ version: 1, schema: historySchema, onDamage: 'forget' });
/** `Versions.trust` catches the refusal, since it must tell a damaged record from one that never was. */
const TRUST = new StoredRecord<Trust>({ version: 1, schema: trustSchema, onDamage: 'refuse' });

/** Returns the trusted version that a workspace's policy is compared with. */
export function lastTrusted(history: History, trust: Trust): Version | undefined {
  return history.own ? (history.trusted ?? trust.latest) : (trust.latest ?? history.trusted);
}

export function versionOf({ texts }: Pick<Layer, 'texts'>, base: string): Version {
  const files = [...texts].filter(([path]) => isAbsolute(path));
  return Object.fromEntries(files.map(([path, text]) => [relative(base, path).replaceAll(sep, '/'), text]));
}

export function digestOf(version: Version): string {
  return sha256(JSON.stringify(Object.entries(version)));
}

export function restoreLayer(
  version: Version,
  entry: string,
  name: LayerName,
  base: string,
  root: string,
): Layer {
  const texts = new Map(Object.entries(version).map(([path, text]) => [resolve(base, path), text]));
  return loadLayer(entry, name, root, (path) => texts.get(path) ?? MISSING);
}

/** The records of good and trusted versions, in Airlock's state folder. */
export class Versions {
  constructor(
    private readonly state: string,
    private readonly readOnly: boolean,
  ) {}

  historyPath(file: string): string {
    return join(this.state, 'policies', `${fileNameFor(file)}.json`);
  }

  /** Two workspaces in one worktree do not share trust; the same folder of two worktrees does. */
  trustPath({ root, repository }: Workspace): string {
    const place = relative(findRepository(root)?.top ?? root, root);
    return join(this.state, 'trust', `${fileNameFor(`${repository}\0${place}`)}.json`);
  }

  history(file: string): History {
    return HISTORY.read(this.historyPath(file)) ?? {};
  }

  /** Changes the named parts of a file's history. */
  remember(file: string, changes: History): void {
    if (this.readOnly) return;
    const before = this.history(file);
    const history = { ...before, ...changes };
    const textOf = ({ good, trusted, own, autoSaved, worktrees }: History): string =>
      JSON.stringify([good, trusted, own, autoSaved, worktrees]);
    if (textOf(history) === textOf(before)) return;
    if (history.good ?? history.trusted ?? history.autoSaved ?? history.worktrees)
      HISTORY.write(this.historyPath(file), history);
    else rmSync(this.historyPath(file), { force: true });
  }

  trust(workspace: Workspace): Trust {
    try {
      return TRUST.read(this.trustPath(workspace)) ?? { digests: [], damaged: false };
    } catch (error) {
      if (error instanceof DamagedRecord) return { digests: [], damaged: true };
      throw error;
    }
  }

  /**
   * Makes a version the one last trusted here. Without one, accepts that the workspace has no policy.
   * `latest` is what the repository's other worktrees are then measured against.
   */
  addTrust(workspace: Workspace, version: Version | undefined, latest = version): void {
    if (this.readOnly) return;
    const history = { good: version, trusted: version, own: version && true, autoSaved: undefined };
    this.remember(workspacePolicyPath(workspace.root), history);
    const digests = new Set([...(version ? [digestOf(version)] : []), ...this.trust(workspace).digests]);
    const trust: Trust = { digests: [...digests].slice(0, MAX_TRUSTED_VERSIONS), latest };
    TRUST.write(this.trustPath(workspace), trust);
  }
}
