// `npm start` opens a sample project. `npm start -- FOLDER [flags of airlock init]` sets up a real one.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { findDesktop, runEditor, vsix } from './lib/editors.mjs';
import { offerSandbox } from './lib/sandbox-tools.mjs';
import { installPackages, run, which } from './lib/shell.mjs';
import { airlock, runSample } from './sample/sample.mjs';

function setUpFolder(folder, flags) {
  const unattended = process.stdin.isTTY ? [] : ['--yes'];
  run(process.execPath, [airlock, 'init', ...unattended, ...flags], { cwd: folder });
  const desktop = findDesktop();
  const other = which('code') ?? which('code-server');
  const editor = desktop ?? (other && [other]);
  if (editor) runEditor(editor, ['--install-extension', vsix, '--force']);
  if (desktop) runEditor(desktop, [folder]);
  console.log(
    editor
      ? `\nThe extension is installed. Open ${folder} in the editor, and start your agent there.`
      : `\nNo VS Code was found. Install ${vsix} in yours.`,
  );
  console.log(
    `To review in a terminal instead, run this in that folder: node ${JSON.stringify(airlock)} review`,
  );
}

const [given, ...flags] = process.argv.slice(2);
// npm runs scripts in the package's root, and names the folder in which it was typed.
const folder = given && resolve(process.env.INIT_CWD ?? '.', given);
if (folder && !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
  console.error(`${folder} is not a folder. Usage: npm start [-- FOLDER]`);
  process.exit(2);
}

await offerSandbox();
installPackages();
run(process.execPath, ['scripts/build.mjs', '--package']);
try {
  if (folder) setUpFolder(folder, flags);
  else await runSample();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
