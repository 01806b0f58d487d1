// Installs two more releases of code-server, from its makers' npm package: one that bundles VS Code's agent and the
// Copilot harness, and the oldest that Airlock supports. Their install scripts would download and compile native
// add-ons, so those are left out, and the add-ons are taken from conda-forge's release, which `npm test` uses.
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { codeServerFolder } from './editors.mjs';
import { root, run, which } from './shell.mjs';
import { installCondaPackages } from './test-tools.mjs';

const RELEASES = {
  newest: { version: '4.139.1', node: 'nodejs=24.16.0' },
  oldest: { version: '4.103.2', node: 'nodejs=22.22.3' },
};
const ADD_ONS = ['@parcel/watcher', '@vscode/native-watchdog', '@vscode/spdlog', 'node-pty'];

/** Where one of `RELEASES` is installed. `editor` is its command, and `marker` exists once it is complete. */
export function codeServerRelease(name) {
  const folder = join(root, '.cache', `code-server-${RELEASES[name].version}`);
  return {
    folder,
    vscode: join(folder, 'package', 'lib', 'vscode'),
    editor: [join(folder, 'node', 'bin', 'node'), join(folder, 'package', 'out', 'node', 'entry.js')],
    marker: join(folder, 'installed'),
  };
}

function addNativeParts(modules) {
  const built = join(codeServerFolder, 'share', 'code-server', 'lib', 'vscode', 'node_modules');
  for (const name of ADD_ONS) {
    // Older releases have some of them outside a scope.
    const folder = [name, name.replace('@vscode/', '')].map((one) => join(modules, one)).find(existsSync);
    cpSync(join(built, name, 'build'), join(folder, 'build'), { recursive: true });
  }
  // Older releases download ripgrep as they are installed.
  const ripgrep = join(modules, '@vscode', 'ripgrep', 'bin', 'rg');
  if (!existsSync(join(modules, '@vscode', 'ripgrep'))) return;
  mkdirSync(dirname(ripgrep), { recursive: true });
  symlinkSync(which('rg'), ripgrep);
}

/** Older releases have a version of this password library that comes without its add-on. */
function replaceArgon2(folder) {
  const own = join(folder, 'package', 'node_modules', 'argon2');
  if (existsSync(join(own, 'prebuilds'))) return;
  rmSync(own, { recursive: true });
  symlinkSync(relative(dirname(own), join(codeServerFolder, 'share/code-server/node_modules/argon2')), own);
}

function installRelease(name) {
  const { version, node } = RELEASES[name];
  const { folder, vscode, marker } = codeServerRelease(name);
  if (existsSync(marker) || !existsSync(codeServerFolder)) return;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  installCondaPackages(join(folder, 'node'), [node]);
  run('npm', ['pack', `code-server@${version}`, '--loglevel=error'], { cwd: folder });
  run('tar', ['-xzf', `code-server-${version}.tgz`], { cwd: folder });
  const flags = ['--global=false', '--omit=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  for (const cwd of [join(folder, 'package'), vscode, join(vscode, 'extensions')])
    run('npm', ['install', ...flags, '--loglevel=error'], { cwd });
  addNativeParts(join(vscode, 'node_modules'));
  replaceArgon2(folder);
  writeFileSync(marker, '');
}

export function installCodeServerReleases() {
  for (const name of Object.keys(RELEASES)) installRelease(name);
}
