import { basename, dirname } from 'node:path';
import type { LayerName } from '../policy/layer';
import { shownPath } from '../policy/site';
import type { Note } from '../policy/yaml/yaml-file';
import type { Finding } from '../protocol/decision';
import type { Folders } from '../support/folders';
import { MISSING, readFirstFile, readPolicyFile, userPolicyPath } from './files';
import { workspacePolicyPath } from './starter';

/** Returns the first file of each layer that has one. */
export function layerFiles(root: string, folders: Folders): string[] {
  return [folders.machinePolicy, userPolicyPath(folders), workspacePolicyPath(root)].filter(
    (file) => readFirstFile(file, readPolicyFile) !== MISSING,
  );
}

/** A file in an `.airlock` folder is a workspace's. Any other may hold every setting. */
export function layerOf(file: string, folders: Folders): LayerName {
  if (file === folders.machinePolicy) return 'machine';
  return basename(dirname(file)) === '.airlock' && dirname(file) !== folders.config ? 'workspace' : 'user';
}

/** Describes a finding on one line, in the form that editors and terminals turn into a link. */
export function describeFinding(
  { file, range, severity, message, code }: Finding | Note,
  from: string,
): string {
  const { line, character } = range.start;
  return `${shownPath(from, file)}:${line + 1}:${character + 1}: ${severity}: ${message} [${code}]`;
}
