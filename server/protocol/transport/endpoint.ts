import { join } from 'node:path';

/** Returns the private folder with the daemon's socket, lock, log and the reviewer's credential. */
export function runFolder(state: string): string {
  return join(state, 'run');
}

export const SOCKET_NAME = 'daemon.sock';

export function credentialPath(state: string): string {
  return join(runFolder(state), 'reviewer');
}

export function pidPath(state: string): string {
  return join(runFolder(state), 'pid');
}

export function logPath(state: string): string {
  return join(runFolder(state), 'daemon.log');
}

/** The largest hook message, in bytes. */
export const MAX_HOOK_BYTES = 32 * 1024 * 1024;

/** While a hook waits, the daemon sends spaces this often. Silence for `HUNG_AFTER_MS` means that it hangs. */
export const HEARTBEAT_MS = 1000;
export const HUNG_AFTER_MS = 15_000;

/** This variable holds the token of the session that an agent was started in. */
export const SESSION_VARIABLE = 'AIRLOCK_SESSION';

/** The batch files that PowerShell starts on Windows set this variable. */
export const BATCH_VARIABLE = 'AIRLOCK_BATCH';

/** How a hook that is given `--confirm` exits once it has passed on a whole answer. An empty program exits 0. */
export const CONFIRMED_STATUS = 99;

/** Marks the hook message with which `init` and `doctor` try a hook line. It is always denied. */
export const DECOY_FIELD = 'airlock_decoy';

/** Returns the folder of the pipes that are named by their run ticket. */
export function ticketPipesFolder(state: string): string {
  return join(runFolder(state), 'pipes');
}

/** Returns the file in which `airlock run --folder-file` names the folder that a ticket's command ended in. */
export function folderFilePath(state: string, ticket: string): string {
  return join(ticketPipesFolder(state), `${ticket}.folder`);
}

/**
 * Returns the pipes of a run ticket for an agent's sandbox that lets a command write only to the workspace and /tmp.
 * Any user can list that folder, so their name holds too little of the ticket to redeem it.
 */
export function ticketPipesInTmp(ticket: string): string {
  return `/tmp/airlock-pipe-${ticket.slice(0, ticket.length / 2)}`;
}
