import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../support/errors';
import { runFolder, SOCKET_NAME } from './endpoint';

/** The shortest limit among the platforms' `sun_path`. */
const MAX_SOCKET_PATH = 103;
const heldFolders = new Map<string, number>();

/** Where this process binds or dials the daemon's socket. */
export function socketAddress(state: string): string {
  if (process.platform === 'win32') return `\\\\.\\pipe\\airlock-${encodeURIComponent(state)}`;
  const folder = runFolder(state);
  const path = join(folder, SOCKET_NAME);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return path;
  if (process.platform !== 'linux') {
    throw new Refusal(`${path} is too long for a socket; set AIRLOCK_HOME to a shorter path`);
  }
  // An open folder has a short name under /proc.
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const held = heldFolders.get(folder) ?? openSync(folder, 'r');
  heldFolders.set(folder, held);
  return `/proc/self/fd/${held}/${SOCKET_NAME}`;
}
