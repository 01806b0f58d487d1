import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { DaemonClient } from '../client/daemon-client';
import { dialDaemon } from '../client/start-daemon';
import { pidPath } from '../protocol/transport/endpoint';
import type { DaemonStatus } from '../protocol/status';
import { findFolders } from '../support/folders';
import { withDaemon } from './connect';
import { print, printJson, say } from './output';
import { SilentPipe } from '../protocol/transport/named-pipe';

interface Options {
  json?: boolean;
}

/** A daemon that takes longer than this to greet is killed by `stop`. */
const KILL_AFTER_MS = 5000;

function show(status: DaemonStatus | null, { json }: Options): void {
  if (json) printJson(status ? { running: true, ...status } : { running: false, pid: null });
  else
    print(
      status
        ? `Running: version ${status.version}, pid ${status.pid}, ${status.waiting} waiting`
        : 'Not running',
    );
}

const recordedProcess = (state: string): number => Number(readFileSync(pidPath(state), 'utf8'));

function killDaemon(pid: number): void {
  say('The daemon does not answer, so it is killed.');
  process.kill(pid, 'SIGKILL');
}

/** Gives whether there was a daemon to stop. */
async function stop(): Promise<boolean> {
  const { state } = findFolders();
  const socket = await dialDaemon(state).catch((error: unknown) => {
    if (!(error instanceof SilentPipe)) throw error;
    killDaemon(recordedProcess(state));
    return 'killed' as const;
  });
  if (!socket || socket === 'killed') return socket === 'killed';
  // Something listens, so the recorded process is still the daemon. This connection closes when that process ends.
  const pid = recordedProcess(state);
  const gone = new Promise((resolve) =>
    socket
      .on('error', () => {})
      .once('close', resolve)
      .resume(),
  );
  const kill = setTimeout(() => killDaemon(pid), KILL_AFTER_MS);
  const client = await DaemonClient.connectIfRunning(state).catch(() => null);
  clearTimeout(kill);
  await client?.request('daemon/stop', {}).catch(() => null);
  await (client?.closed ?? gone);
  socket.destroy();
  return true;
}

export function addDaemonCommand(program: Command): void {
  const daemon = program
    .command('daemon')
    .summary("start or stop Airlock's background process")
    .description(
      "Start, stop or look at the daemon, Airlock's background process. It starts by itself when it is needed.",
    );
  const add = (name: string, description: string): Command =>
    daemon.command(name).description(description).option('--json', 'print JSON');

  add('start', 'start it, unless it runs').action((options: Options) =>
    withDaemon(async (client) => show(await client.request('daemon/status', {}), options)),
  );
  add('stop', 'stop it; calls that wait are denied').action(async (options: Options) => {
    if ((await stop()) && !options.json) print('Stopped');
    else show(null, options);
  });
  add('status', 'say whether it runs').action(async (options: Options) => {
    const client = await DaemonClient.connectIfRunning(findFolders().state);
    show(client && (await client.request('daemon/status', {})), options);
    client?.close();
  });
}
