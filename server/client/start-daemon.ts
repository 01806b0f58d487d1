import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { BATCH_VARIABLE, HUNG_AFTER_MS, logPath, runFolder } from '../protocol/transport/endpoint';
import { connectToSocket } from '../protocol/transport/socket-address';
import { errorCode, Refusal } from '../support/errors';
import { dialPipe } from '../protocol/transport/named-pipe';
import { startUnattached } from './start-unattached';

const RETRY_MS = 15;

/** Connects to the daemon's socket. Gives null where no daemon listens. */
export function dialDaemon(state: string): Promise<Socket | null> {
  if (process.platform === 'win32') return dialPipe(state);
  return new Promise((resolve, reject) => {
    const socket = connectToSocket(state, () => resolve(socket));
    socket.once('error', (error) =>
      ['ENOENT', 'ECONNREFUSED'].includes(errorCode(error) ?? '') ? resolve(null) : reject(error),
    );
  });
}

/** The last line of the daemon's log, without its time and level. A line that only informs is no cause. */
function causeOfCrash(state: string): string {
  const last = readFileSync(logPath(state), 'utf8').trim().split('\n').at(-1) ?? '';
  return last.replace(/^\S+Z (info .*|warning |error )/, '').trim() || 'it crashed';
}

/** Connects to the daemon. Where none runs, this starts the one that was bundled beside the caller. */
export async function reachDaemon(state: string): Promise<Socket> {
  const running = await dialDaemon(state);
  if (running) return running;

  mkdirSync(runFolder(state), { recursive: true, mode: 0o700 });
  if (process.platform === 'win32' && process.env[BATCH_VARIABLE]) {
    await startUnattached(state);
    // Where that has failed, the usual start below finds the cause.
    const started = await dialDaemon(state);
    if (started) return started;
  }
  const log = openSync(logPath(state), 'a', 0o600);
  // This module is loaded only here, because every hook and command would otherwise wait for it.
  const { spawn } = process.getBuiltinModule('node:child_process');
  const daemon = spawn(process.execPath, [join(__dirname, 'daemon.js')], {
    cwd: state,
    detached: true,
    windowsHide: true,
    stdio: ['ignore', log, log],
    // Makes an editor's own executable behave as Node.
    env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
  });
  closeSync(log);
  daemon.unref();
  let failure: string | undefined;
  daemon.on('error', (error) => (failure = error.message));
  // Status 0 means that it lost a race to another daemon, which will answer instead.
  daemon.on('exit', (status) => {
    if (status !== 0) failure = causeOfCrash(state);
  });

  for (const deadline = Date.now() + HUNG_AFTER_MS; Date.now() < deadline && !failure;) {
    await delay(RETRY_MS);
    const socket = await dialDaemon(state);
    if (socket) return socket;
  }
  throw new Refusal(`the daemon did not start: ${failure ?? 'it timed out'} (see ${logPath(state)})`);
}
