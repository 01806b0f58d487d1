// First, since loading the rest already fills the heap.
import './small-heap';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { lock } from 'proper-lockfile';
import { dialDaemon } from '../client/start-daemon';
import { restoreKept } from '../gate/changes/shelved';
import { concludeCutShort } from '../gate/cut-short';
import { credentialPath, logPath, pidPath, runFolder, SOCKET_NAME } from '../protocol/endpoint';
import { socketAddress } from '../protocol/socket-address';
import { clearStaleSandboxes } from '../sandbox/open';
import { refreshLaunchers } from '../setup/launchers/launchers';
import { describeError } from '../support/errors';
import { findFolders } from '../support/folders';
import { logError, logWarning } from '../support/log';
import { Lifetime } from './lifetime';
import { capLogSize } from './log-size';
import { daemonServer } from './server';
import { Wiring } from './wiring';

/** How long calls get to send their last answers as the daemon exits. */
const FAREWELL_MS = 3000;

const folders = findFolders();
const { state } = folders;

/** Held while a daemon starts or exits, so that two never use the stores at once. */
function takeTurn(): Promise<() => Promise<void>> {
  const retries = { retries: 500, factor: 1, minTimeout: 25 };
  return lock(runFolder(state), {
    lockfilePath: join(runFolder(state), 'lock'),
    stale: 5000,
    retries,
    onCompromised: (error) => logError(error),
  });
}

async function main(): Promise<void> {
  mkdirSync(runFolder(state), { recursive: true, mode: 0o700 });
  chmodSync(runFolder(state), 0o700);
  const started = await takeTurn();
  if (await dialDaemon(state)) return started();

  capLogSize(logPath(state));
  const wiring = new Wiring(folders);
  const { services } = wiring.gate;
  const rolledBack = await services.history.recover();
  // A daemon that leaves in good order takes this file with it.
  const deadSince = statSync(pidPath(state), { throwIfNoEntry: false })?.mtimeMs;
  if (deadSince !== undefined) await concludeCutShort(services, deadSince, rolledBack);
  for (const problem of await clearStaleSandboxes(join(state, 'sandboxes'))) logWarning(problem);
  await services.sessions.recover();
  await restoreKept(services);
  refreshLaunchers(folders);

  const credential = randomBytes(32).toString('hex');
  writeFileSync(credentialPath(state), credential, { mode: 0o600 });
  writeFileSync(pidPath(state), String(process.pid));
  const lifetime = new Lifetime(wiring.gate);
  const server = daemonServer(wiring, lifetime, credential);
  rmSync(join(runFolder(state), SOCKET_NAME), { force: true });
  await once(server.listen(socketAddress(state)), 'listening');
  await started();

  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => lifetime.stop(false));
  await lifetime.over;

  // A full disk has no room for the lock, and must not keep the daemon from leaving in good order.
  const stopped = await takeTurn().catch(() => undefined);
  server.close();
  services.reviews.withdrawAll('the daemon is stopping');
  await services.sessions.close();
  await services.history.settled();
  for (const deadline = Date.now() + FAREWELL_MS; lifetime.waiting > 0 && Date.now() < deadline;)
    await delay(10);
  await services.traces.close();
  if (lifetime.waiting === 0) rmSync(pidPath(state), { force: true });
  await stopped?.();
}

// The log may be on a disk that is full.
process.stderr.on('error', () => {});
process.on('unhandledRejection', (error) => logError(error));

main().then(
  () => process.exit(0),
  (error: unknown) => {
    logError(error);
    // Whoever started the daemon shows the log's last line as the cause.
    logError(describeError(error));
    process.exit(1);
  },
);
