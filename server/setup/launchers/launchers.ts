// The scripts in `bin/` that agents' settings name. A damaged one must never pass for one that ran: each is one
// block in braces, so the shell runs none of a script that is cut short, and the daemon and `doctor` mend them.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DEPENDENCY_FOLDERS } from '../../protocol/dependency-folders';
import { CONFIRMED_STATUS, HUNG_AFTER_MS, runFolder } from '../../protocol/transport/endpoint';
import { Refusal } from '../../support/errors';
import type { Folders } from '../../support/folders';
import { pathInBash, shellQuote } from '../../support/text';
import commandScript from './command.sh';
import { putDurably, usableContent } from './durable-file';
import hookScript from './hook.sh';
import { damagedProgramFiles, installProgram, programFolder, restoreProgram } from './program-copy';
import { BATCH_CLOSING, BATCH_OPENING, batchLines } from './batch-files';

/** curl is never taken from PATH, where a workspace's `node_modules/.bin` may come first. */
const CURL_PATHS = ['/usr/bin/curl', '/bin/curl', '/run/current-system/sw/bin/curl'];
const OPENING = '#!/bin/sh\n{ # Written by Airlock, and replaced when it is upgraded.\n';
const CLOSING = '} # The end.\n';
const MODE = 0o700;
/** The files that the wrapper of a command loads. */
const WRAPPER_FILES = ['airlock.js', 'run.js'];

/** Agents' settings name this path, so it never changes. */
export function hookLauncher({ state }: Folders): string {
  return join(state, 'bin', 'airlock-hook');
}

export function commandPath({ state }: Folders): string {
  return join(state, 'bin', 'airlock');
}

/** An agent's environment may differ from the user's, and must still lead to the same folders. */
function folderVariables({ config, state }: Folders): string {
  if (config === state) return `export AIRLOCK_HOME=${shellQuote(state)}`;
  return `unset AIRLOCK_HOME\nexport XDG_CONFIG_HOME=${shellQuote(dirname(config))} XDG_STATE_HOME=${shellQuote(dirname(state))}`;
}

/** On Windows, each launcher has a batch file beside it. Git Bash starts the one, and PowerShell the other. */
function batchFilesFor(folders: Folders): Record<string, string[]> {
  if (process.platform !== 'win32') return {};
  const [command, hook] = [`${commandPath(folders)}.cmd`, `${hookLauncher(folders)}.cmd`];
  return {
    [command]: [batchLines(command, process.execPath, [])],
    [hook]: [batchLines(hook, process.execPath, ['hook'])],
  };
}

const frameOf = (path: string): [opening: string, closing: string] =>
  path.endsWith('.cmd') ? [BATCH_OPENING, BATCH_CLOSING] : [OPENING, CLOSING];

/** The lines of each launcher, by its path. */
function scriptsFor(folders: Folders): Record<string, string[]> {
  return {
    ...batchFilesFor(folders),
    [commandPath(folders)]: [
      folderVariables(folders),
      `runtime=${pathInBash(process.execPath)}`,
      `entry=${shellQuote(join(programFolder(folders), 'airlock.js'))}`,
      `airlock_dependency_folders=${shellQuote(DEPENDENCY_FOLDERS.join(' '))}`,
      commandScript,
    ],
    [hookLauncher(folders)]: [
      `airlock=${pathInBash(commandPath(folders))}`,
      `run=${shellQuote(runFolder(folders.state))}`,
      `curl=${shellQuote(CURL_PATHS.find((path) => existsSync(path)) ?? '')}`,
      `hung_after=${HUNG_AFTER_MS / 1000}`,
      `confirmed=${CONFIRMED_STATUS}`,
      hookScript,
    ],
  };
}

/**
 * Checks a launcher by its shape and not its text, since another copy of Airlock may have written it, for
 * another Node.
 */
function isWhole(path: string): boolean {
  const text = usableContent(path, 0o500)?.toString() ?? '';
  const [opening, closing] = frameOf(path);
  return text.startsWith(opening) && text.endsWith(closing) && !text.includes('\0');
}

function writeScripts(folders: Folders, which: 'all' | 'damaged'): void {
  for (const [path, lines] of Object.entries(scriptsFor(folders))) {
    const [opening, closing] = frameOf(path);
    if (which === 'all' || !isWhole(path))
      putDurably(path, Buffer.from(`${opening}${lines.join('\n')}${closing}`), MODE);
  }
}

/** Copies the program in `from` to Airlock's state and points the launchers at it. */
export function installLaunchers(folders: Folders, from = __dirname): void {
  const isCopyNewer = installProgram(folders, from);
  writeScripts(folders, isCopyNewer ? 'damaged' : 'all');
}

function wereInstalled(folders: Folders): boolean {
  return [dirname(hookLauncher(folders)), programFolder(folders)].some(existsSync);
}

/** After an upgrade, makes installed hooks use the new version. */
export function refreshLaunchers(folders: Folders): void {
  if (wereInstalled(folders)) installLaunchers(folders);
}

/** The launchers, and the files of the program that they run, that are missing or not as they were written. */
export function damagedLaunchers(folders: Folders): string[] {
  const scripts = Object.keys(scriptsFor(folders)).filter((path) => !isWhole(path));
  return [...scripts, ...damagedProgramFiles(folders)];
}

/** Writes again only what is damaged. */
export function mendLaunchers(folders: Folders): void {
  if (!wereInstalled(folders)) return;
  writeScripts(folders, 'damaged');
  // An upgrade may have removed this program's own files while it runs.
  if (!restoreProgram(folders) && existsSync(join(__dirname, 'airlock.js')))
    installProgram(folders, __dirname);
}

/**
 * Gives the installed `airlock` command, repaired if need be. A damaged one would exit 0, and the agent would
 * believe that its command ran.
 */
export function commandLauncher(folders: Folders): string {
  const path = commandPath(folders);
  const scripts = process.platform === 'win32' ? [path, `${path}.cmd`] : [path];
  const damaged = (): string | undefined =>
    scripts.find((script) => !isWhole(script)) ?? damagedProgramFiles(folders, WRAPPER_FILES)[0];
  if (!damaged()) return path;
  if (wereInstalled(folders)) mendLaunchers(folders);
  else installLaunchers(folders);
  const still = damaged();
  if (still) throw new Refusal(`${still} is damaged. Run \`airlock doctor\`, which mends it.`);
  return path;
}
