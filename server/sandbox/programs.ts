import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isInDependencyFolder } from '../protocol/dependency-folders';

/** The last is NixOS's, which has only `sh` and `env` in the others. */
const SYSTEM = ['/usr/bin', '/bin', '/usr/sbin', '/sbin', '/run/current-system/sw/bin'];

/**
 * Where to find the programs that run outside the sandbox. `npx` and virtual environments put
 * folders on PATH that a command may write to without review, so those are left out.
 */
function trustedFolders(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.filter((folder) => isAbsolute(folder) && !isInDependencyFolder(folder));
}

/** The whole environment of the programs that set a sandbox up. */
export function setupEnvironment(): Record<string, string> {
  return { PATH: [...SYSTEM, ...trustedFolders()].join(delimiter) };
}

/** PATH comes first, so that a newer bubblewrap can stand in for the system's. */
export function findBubblewrap(): string | undefined {
  return [...trustedFolders(), ...SYSTEM].map((folder) => join(folder, 'bwrap')).find(existsSync);
}

/** The path of one of the system's own programs, wherever this system keeps it. */
export function findSystemProgram(name: string): string | undefined {
  return [...SYSTEM, ...trustedFolders()].map((folder) => join(folder, name)).find(existsSync);
}

/** A command's terminal is made by `script`, from the command's own PATH. Some Linux systems lack it. */
export function lacksTerminalProgram(): boolean {
  const folders = (process.env.PATH ?? SYSTEM.join(delimiter)).split(delimiter);
  return process.platform === 'linux' && !folders.some((folder) => existsSync(join(folder, 'script')));
}
