import { rmSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { type Layer, loadLayer } from '../policy/layer';
import type { LayerName } from '../policy/parse';
import { fileNameFor, sha256 } from '../support/ids';
import { readRecord, writeRecord } from '../support/records';
import { findRepository } from '../workspace/git';
import type { Workspace } from '../workspace/workspace';
import { MISSING } from './files';

const FORMAT = 1;
const MAX_TRUSTED_VERSIONS = 32;

/** The texts of a layer's files, by their paths from a base folder. Presets are not among them. */
export type Version = Record<string, string>;

/** What is remembered of one policy file. */
export interface History {
  /** The last version that had no error. */
  good?: Version;
  /** The last trusted version that was in force here. */
  trusted?: Version;
}

/** What a person has trusted in one repository, for all of its worktrees. */
export interface Trust {
  digests: string[];
  latest?: Version;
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
    const { good, trusted } = readRecord<History>(this.historyPath(file), FORMAT) ?? {};
    return { good, trusted };
  }

  remember(file: string, history: History): void {
    const { good, trusted } = history;
    if (this.readOnly || JSON.stringify({ good, trusted }) === JSON.stringify(this.history(file))) return;
    if (good ?? trusted) writeRecord(this.historyPath(file), FORMAT, history);
    else rmSync(this.historyPath(file), { force: true });
  }

  trust(workspace: Workspace): Trust {
    return readRecord<Trust>(this.trustPath(workspace), FORMAT) ?? { digests: [] };
  }

  /** Without a version, accepts that the workspace has no policy. */
  addTrust(workspace: Workspace, version: Version | undefined): void {
    const digests = new Set([...(version ? [digestOf(version)] : []), ...this.trust(workspace).digests]);
    const trust: Trust = { digests: [...digests].slice(0, MAX_TRUSTED_VERSIONS), latest: version };
    writeRecord(this.trustPath(workspace), FORMAT, trust);
  }
}
