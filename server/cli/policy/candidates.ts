import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { plainText } from '../../config/files';
import { describeFinding, layerFiles } from '../../config/lint';
import { Candidate, workspaceFor } from '../../language/candidate';
import { Surroundings } from '../../language/surroundings';
import { errorsOf } from '../../policy/reading/layer';
import { Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { findWorkspace } from '../../workspace/workspace';
import { print, say } from '../output';

/** Opens the named file, or else the file of each layer, with the workspace's last. */
export function candidatesOf(file: string | undefined): Candidate[] {
  const folders = findFolders();
  const cwd = process.cwd();
  if (file && !existsSync(file)) throw new Refusal(`there is no file ${file}`);
  const files = file ? [resolve(file)] : layerFiles(findWorkspace(cwd, folders.home).root, folders);
  if (files.length === 0) throw new Refusal('this workspace has no policy; `airlock init` writes one');
  const surroundings = new Surroundings(folders);
  return files.map((path) => new Candidate(path, workspaceFor(path, cwd, folders), surroundings));
}

export function usable(candidate: Candidate): Candidate {
  if (candidate.isValid) return candidate;
  for (const error of errorsOf(candidate.layer)) say(describeFinding(error, process.cwd()));
  throw new Refusal(`${candidate.shown(candidate.entry)} cannot be used`);
}

/** Opens the named file, or else the file of the layer nearest to the workspace. */
export function usableCandidate(file: string | undefined): Candidate {
  return usable(candidatesOf(file).reduce((_, nearer) => nearer));
}

export function printPolicyDiff(name: string, before: string, after: string): void {
  const [old, next] = [plainText(before), plainText(after)];
  const options = { headerOptions: FILE_HEADERS_ONLY };
  print(
    createTwoFilesPatch(`a/${name}`, `b/${name}`, old, next, undefined, undefined, options).replace(
      /\n$/,
      '',
    ),
  );
}
