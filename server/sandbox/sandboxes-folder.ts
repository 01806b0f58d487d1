import { lstatSync, mkdirSync } from 'node:fs';
import { Refusal } from '../support/errors';
import { sandboxesFolder } from '../support/folders';
import { isWithin } from '../support/paths';

/**
 * Makes the folder that holds the sandboxes, and returns it. Outside the state folder another user could have made
 * it first, and the system removes it when it is old, so call this before each new use.
 */
export function makeSandboxesFolder(state: string): string {
  const folder = sandboxesFolder(state);
  if (isWithin(state, folder)) return folder;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0) return folder;
  throw new Refusal(`${folder} is not a private folder of yours. Remove it, or set AIRLOCK_HOME.`);
}
