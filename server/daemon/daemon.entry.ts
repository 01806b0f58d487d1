// This import comes first, since loading the rest already fills the heap.
import './small-heap';
import { logPath } from '../protocol/transport/endpoint';
import { describeError } from '../support/errors';
import { findFolders } from '../support/folders';
import { logError, logInfo } from '../support/log';
import { closeDaemon, openDaemon } from './daemon';
import { capLogSize } from './log-size';
import { makeRenamesPatient } from '../support/patient-renames';

async function main(): Promise<void> {
  makeRenamesPatient();
  const folders = findFolders();
  capLogSize(logPath(folders.state));
  const daemon = await openDaemon(folders);
  if (!daemon) return;
  logInfo(`Airlock ${AIRLOCK_VERSION} started as process ${process.pid}, on Node ${process.versions.node}.`);
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => daemon.lifetime.stop(false));
  await daemon.lifetime.over;
  await closeDaemon(daemon);
  logInfo(`Process ${process.pid} stopped.`);
}

// The log may be on a disk that is full.
process.stderr.on('error', () => {});
process.on('unhandledRejection', (error) => logError(error));
process.on('uncaughtException', crash);

function crash(error: unknown): never {
  logError(error);
  // Whoever started the daemon shows the log's last line as the cause.
  logError(describeError(error));
  process.exit(1);
}

main().then(() => process.exit(0), crash);
