import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeFinding, layerFiles, lintFile } from '../config/lint';
import { Refusal } from '../support/errors';
import { findFolders } from '../support/folders';
import { count } from '../support/text';
import { findWorkspace } from '../workspace/workspace';
import { EXIT, print, printJson, say } from './output';

export function lint(file: string | undefined, { json }: { json?: boolean }): void {
  const folders = findFolders();
  const cwd = process.cwd();
  if (file && !existsSync(file)) throw new Refusal(`there is no file ${file}`);
  const files = file ? [resolve(file)] : layerFiles(findWorkspace(cwd, folders.home).root, folders);
  if (files.length === 0) throw new Refusal('this workspace has no policy; `airlock init` writes one');

  const findings = files.flatMap((path) => lintFile(path, folders));
  for (const finding of findings) {
    if (json) printJson(finding);
    else print(describeFinding(finding, cwd));
  }
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  if (!json) say(`${count(errors, 'error')}, ${count(findings.length - errors, 'warning')}.`);
  if (errors > 0) process.exitCode = EXIT.finding;
}
