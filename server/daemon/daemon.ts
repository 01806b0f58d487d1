// A daemon's life: it mends what a dead one left, listens on its socket, and leaves in good order when its time is over.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { lock } from 'proper-lockfile';
import { dialDaemon } from '../client/start-daemon';
import { offerShelvedChanges } from '../gate/changes/shelved';
import { recoverDrafts } from '../gate/drafts/agents';
import { recordInterruptedCalls } from '../gate/interrupted-calls';
import { credentialPath, pidPath, runFolder, SOCKET_NAME } from '../protocol/transport/endpoint';
import { socketAddress } from '../protocol/transport/socket-address';
import { clearStaleSandboxes } from '../sandbox/open';
import { refreshLaunchers } from '../setup/launchers/launchers';
import type { Folders } from '../support/folders';
import { logError, logWarning } from '../support/log';
import { Lifetime } from './lifetime';
import { daemonServer } from './server';
import { Wiring } from './wiring';
import { requirePrivateState, servePipe } from '../protocol/transport/named-pipe';
import { makeSandboxesFolder } from '../sandbox/sandboxes-folder';
import { claimForThisMachine } from './one-machine';

/** How long calls get to send their last answers as the daemon exits. */
const LAST_ANSWERS_MS = 3000;

export interface Daemon {
  state: string;
  wiring: Wiring;
  lifetime: Lifetime;
  server: Server;
  releaseClaim: () => void;
}

/** A daemon holds this lock while it starts or exits, so that two never use the stores at once. */
function lockStores(state: string): Promise<() => Promise<void>> {
  const retries = { retries: 500, factor: 1, minTimeout: 25 };
  return lock(runFolder(state), {
    lockfilePath: join(runFolder(state), 'lock'),
    stale: 5000,
    retries,
    onCompromised: (error) => logError(error),
  });
}

/** Gives null where another daemon already answers on the socket. */
export async function openDaemon(folders: Folders): Promise<Daemon | null> {
  const { state } = folders;
  if (process.platform === 'win32') requirePrivateState(state);
  mkdirSync(runFolder(state), { recursive: true, mode: 0o700 });
  chmodSync(runFolder(state), 0o700);
  const unlock = await lockStores(state);
  if (await dialDaemon(state)) {
    await unlock();
    return null;
  }

  // Another machine has recovered from what this daemon had open, so an orderly end would undo that one's work.
  const releaseClaim = claimForThisMachine(state, () => process.exit(1));
  const wiring = new Wiring(folders);
  const { services } = wiring.gate;
  const rolledBack = await services.history.recover();
  // A daemon removes this file when it exits in good order, so one that remains means a crash.
  const deadSince = statSync(pidPath(state), { throwIfNoEntry: false })?.mtimeMs;
  if (deadSince !== undefined) await recordInterruptedCalls(services, deadSince, rolledBack);
  for (const folder of new Set([join(state, 'sandboxes'), makeSandboxesFolder(state)]))
    for (const problem of await clearStaleSandboxes(folder)) logWarning(problem);
  await services.sessions.recover();
  await offerShelvedChanges(services);
  await recoverDrafts(wiring.gate);
  refreshLaunchers(folders);

  const credential = randomBytes(32).toString('hex');
  writeFileSync(credentialPath(state), credential, { mode: 0o600 });
  writeFileSync(pidPath(state), String(process.pid));
  const lifetime = new Lifetime(wiring.gate);
  const routes = daemonServer(wiring, lifetime, credential);
  rmSync(join(runFolder(state), SOCKET_NAME), { force: true });
  const server =
    process.platform === 'win32'
      ? servePipe(state, (socket) => routes.emit('connection', socket))
      : routes.listen(socketAddress(state));
  await once(server, 'listening');
  await unlock();
  return { state, wiring, lifetime, server, releaseClaim };
}

/** Denies what waits, and ends every session. */
export async function closeDaemon({ state, wiring, lifetime, server, releaseClaim }: Daemon): Promise<void> {
  const { services } = wiring.gate;
  // A full disk has no room for the lock, and must not keep the daemon from leaving in good order.
  const unlock = await lockStores(state).catch(() => undefined);
  server.close();
  services.reviews.withdrawAll('the daemon is stopping');
  await services.sessions.close();
  for (const draft of services.drafts.all)
    await Promise.allSettled([draft.review?.ended, draft.agent?.leaving]);
  await services.history.waitForLandings();
  for (const deadline = Date.now() + LAST_ANSWERS_MS; lifetime.waiting > 0 && Date.now() < deadline;)
    await delay(10);
  wiring.progress.close();
  await services.traces.close();
  if (lifetime.waiting === 0) rmSync(pidPath(state), { force: true });
  releaseClaim();
  await unlock?.();
}
