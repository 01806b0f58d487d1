// Desktop VS Code for the editor tests. Where it cannot be downloaded, they run in code-server.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, root } from './shell.mjs';

const VERSION = '1.101.2';
const cachePath = join(root, '.cache', 'vscode');
const record = join(cachePath, 'executable');

/** The executable, if it has been downloaded. */
export function downloadedDesktop() {
  const executable = existsSync(record) && readFileSync(record, 'utf8');
  return executable && existsSync(executable) ? executable : undefined;
}

export function downloadDesktop() {
  if (downloadedDesktop()) return;
  // A process of its own puts a limit on a download that hangs.
  const script = `require('@vscode/test-electron')
    .downloadAndUnzipVSCode(${JSON.stringify({ version: VERSION, cachePath, timeout: 5000 })})
    .then((path) => fs.writeFileSync(${JSON.stringify(record)}, path))`;
  if (!attempt(process.execPath, ['-e', script], { stdio: 'ignore', timeout: 180_000 }))
    console.log('Desktop VS Code could not be downloaded, so the editor tests run in code-server.');
}
