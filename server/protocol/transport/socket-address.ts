// A socket's path may be only about a hundred bytes long. Where the state folder's path is too long for that, Linux
// offers a way round: a folder that this process has open has a short name under /proc.
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { Refusal } from '../../support/errors';
import { runFolder, SOCKET_NAME } from './endpoint';

/** This is the shortest limit among the platforms' `sun_path`. */
const MAX_SOCKET_PATH = 103;

/** The address is valid for as long as `openFolder`, a file descriptor, stays open. */
function openAddress(state: string): { address: string; openFolder?: number } {
  if (process.platform === 'win32')
    throw new Refusal('this needs a Unix socket, which Node lacks on Windows');
  const folder = runFolder(state);
  const path = join(folder, SOCKET_NAME);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return { address: path };
  if (process.platform !== 'linux') {
    throw new Refusal(`${path} is too long for a socket; set AIRLOCK_HOME to a shorter path`);
  }
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const openFolder = openSync(folder, 'r');
  return { address: `/proc/self/fd/${openFolder}/${SOCKET_NAME}`, openFolder };
}

/** Returns an address of the daemon's socket that lasts as long as this process. Each call may leave a folder open. */
export function socketAddress(state: string): string {
  return openAddress(state).address;
}

/** Starts to connect to the daemon's socket, and leaves nothing open once the connection has closed. */
export function connectToSocket(state: string, onConnect: () => void): Socket {
  const { address, openFolder } = openAddress(state);
  const socket = connect(address, onConnect);
  if (openFolder !== undefined) socket.once('close', () => closeSync(openFolder));
  return socket;
}
