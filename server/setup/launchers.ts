import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { HUNG_AFTER_MS, MAX_HOOK_BYTES, runFolder } from '../protocol/endpoint';
import { unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { readJson } from '../support/json';
import { shellQuote } from '../support/text';
import hookScript from './hook.sh';

/** Never from PATH, where a workspace's `node_modules/.bin` may come first. */
const CURL_PATHS = ['/usr/bin/curl', '/bin/curl', '/run/current-system/sw/bin/curl'];

/** Agents' settings name this path, so it never changes. */
export function hookLauncher({ state }: Folders): string {
  return join(state, 'bin', 'airlock-hook');
}

export function commandPath({ state }: Folders): string {
  return join(state, 'bin', 'airlock');
}

/** The installed `airlock` command, which is put in place where it is missing. */
export function commandLauncher(folders: Folders): string {
  const path = commandPath(folders);
  if (!existsSync(path)) installLaunchers(folders);
  return path;
}

function put(path: string, content: Buffer, mode: number): void {
  if (unlessMissing(() => readFileSync(path))?.equals(content)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, content, { mode, fsync: false });
}

/** An agent's environment may differ from the user's, and must still lead to the same folders. */
function pinnedEnvironment({ config, state }: Folders): string {
  if (config === state) return `export AIRLOCK_HOME=${shellQuote(state)}`;
  return `unset AIRLOCK_HOME\nexport XDG_CONFIG_HOME=${shellQuote(dirname(config))} XDG_STATE_HOME=${shellQuote(dirname(state))}`;
}

/** Copies this program to Airlock's state and points the launchers at it, since an upgrade removes the original. */
export function installLaunchers(folders: Folders, from = __dirname): void {
  const program = join(folders.state, 'program');
  const manifest = join(program, 'package.json');
  // These files are not synced, so a power cut can leave one empty.
  const installed = (readJson(manifest) as { version?: string } | undefined)?.version;
  if (from !== program && (installed ?? '0').localeCompare(AIRLOCK_VERSION, 'en', { numeric: true }) <= 0) {
    for (const name of readdirSync(from).filter((file) => file.endsWith('.js') && file !== 'extension.js')) {
      put(join(program, name), readFileSync(join(from, name)), 0o600);
    }
    put(manifest, Buffer.from(JSON.stringify({ type: 'commonjs', version: AIRLOCK_VERSION })), 0o600);
  }

  const command = commandPath(folders);
  const script = (path: string, lines: string[]): void =>
    put(
      path,
      Buffer.from(
        ['#!/bin/sh', '# Written by Airlock, and replaced when it is upgraded.', ...lines].join('\n'),
      ),
      0o700,
    );
  script(command, [
    pinnedEnvironment(folders),
    `runtime=${shellQuote(process.execPath)}`,
    '[ -x "$runtime" ] || runtime=node',
    `ELECTRON_RUN_AS_NODE=1 exec "$runtime" ${shellQuote(join(program, 'airlock.js'))} "$@"\n`,
  ]);
  script(hookLauncher(folders), [
    `airlock=${shellQuote(command)}`,
    `run=${shellQuote(runFolder(folders.state))}`,
    `curl=${shellQuote(CURL_PATHS.find((path) => existsSync(path)) ?? '')}`,
    // Its client spells a socket's address as Linux does.
    `perl=${process.platform === 'linux' ? '/usr/bin/perl' : "''"}`,
    `largest=${MAX_HOOK_BYTES}`,
    `hung_after=${HUNG_AFTER_MS / 1000}`,
    hookScript,
  ]);
}

/** After an upgrade, makes installed hooks use the new version. */
export function refreshLaunchers(folders: Folders): void {
  if (existsSync(hookLauncher(folders))) installLaunchers(folders);
}
