import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isInDependencyFolder } from '../protocol/dependency-folders';

const SYSTEM = ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];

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
