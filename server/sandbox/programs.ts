import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

const SYSTEM = ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];
const DEPENDENCY_FOLDER = /\/(node_modules|\.?venv)(\/|$)/;

/**
 * Where to find the programs that run outside the sandbox. `npx` and virtual environments put
 * folders on PATH that a command may write to without review, so those are left out.
 */
function trustedFolders(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.filter((folder) => isAbsolute(folder) && !DEPENDENCY_FOLDER.test(folder));
}

/** The whole environment of the programs that set a sandbox up. */
export function setupEnvironment(): Record<string, string> {
  return { PATH: [...SYSTEM, ...trustedFolders()].join(delimiter) };
}

/** PATH comes first, so that a newer bubblewrap can stand in for the system's. */
export function findBubblewrap(): string | undefined {
  return [...trustedFolders(), ...SYSTEM].map((folder) => join(folder, 'bwrap')).find(existsSync);
}
