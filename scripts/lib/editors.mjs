// Finds an editor, and gives it a profile that holds nothing but Airlock.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, which } from './shell.mjs';

export const vsix = join(root, 'dist', 'airlock.vsix');
export const codeServerFolder = join(root, '.cache', 'code-server');

/** The command of a desktop VS Code that can open a window here. */
export function findDesktop() {
  const onMac = '/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code';
  const code = which('code') ?? (existsSync(onMac) ? onMac : undefined);
  const screen = process.platform !== 'linux' || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  // In a remote terminal and under WSL, `code` talks to an editor elsewhere, and cannot change its profile.
  return code && screen && !/remote-cli|^\/mnt\/[a-z]\//.test(realpathSync(code)) ? [code] : undefined;
}

export function findCodeServer() {
  // The wrapper in this package takes Node from the PATH, and splits arguments at spaces.
  const entry = join(codeServerFolder, 'share', 'code-server', 'out', 'node', 'entry.js');
  if (existsSync(entry)) return [join(codeServerFolder, 'bin', 'node'), entry];
  const installed = which('code-server');
  return installed && [installed];
}

/** Runs an editor's command line, to its end. */
export function runEditor([program, ...first], args, env = process.env) {
  // On Windows, `code` is a batch file.
  const shell = program.endsWith('.cmd');
  const [file, ...words] = [program, ...first, ...args].map((word) => (shell ? `"${word}"` : word));
  const { status, stdout, stderr, error } = spawnSync(file, words, { env, shell, encoding: 'utf8' });
  if (status !== 0) throw new Error(`${program} failed: ${error?.message ?? stderr + stdout}`);
}

/** Makes a profile in `folder` with the extension installed, and gives the flags that select it. */
export function createProfile(editor, folder, env, settings = {}) {
  const user = join(folder, 'data', 'User');
  mkdirSync(user, { recursive: true });
  const quiet = {
    'workbench.startupEditor': 'none',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'chat.disableAIFeatures': true,
    'telemetry.telemetryLevel': 'off',
    'extensions.autoCheckUpdates': false,
    'extensions.ignoreRecommendations': true,
    'update.mode': 'none',
  };
  writeFileSync(join(user, 'settings.json'), JSON.stringify({ ...quiet, ...settings }, null, 2));
  const flags = ['--user-data-dir', join(folder, 'data'), '--extensions-dir', join(folder, 'extensions')];
  runEditor(editor, [...flags, '--install-extension', vsix], env);
  return flags;
}

/** Starts code-server on a free loopback port. It asks for `env.PASSWORD` unless `flags` say otherwise. */
export async function startCodeServer([program, ...first], flags, env) {
  const local = ['--bind-addr', '127.0.0.1:0', '--disable-telemetry', '--disable-update-check'];
  const child = spawn(program, [...first, ...local, ...flags], { env, detached: true, stdio: 'pipe' });
  const ended = new Promise((resolve) => child.once('exit', resolve));
  let output = '';
  const url = await new Promise((resolve, reject) => {
    const read = (chunk) => {
      const found = /listening on (http:\/\/127\.0\.0\.1:\d+\/)/.exec(
        (output = (output + chunk).slice(-4000)),
      );
      if (found) resolve(found[1]);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('error', reject).once('exit', () => reject(new Error(`code-server did not start: ${output}`)));
  });
  async function stop() {
    // Its extension hosts are in its process group.
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    await ended;
  }
  return { url, ended, stop };
}
