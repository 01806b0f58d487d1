import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { oneLine } from '../../../support/text';
import { ifReachable } from '../../files';
import type { ListeningSocket } from '../network/listening-sockets';
import type { CommandProcesses } from './command-processes';

/** These programs find a port's process through its open files, which one command cannot read of another. */
export const FINDS_PROCESSES_BY_PORT = /\b(lsof|fuser|netstat|kill-port|ss +-\w*p)/;

function processName(processes: CommandProcesses, pid: string): string {
  return oneLine(ifReachable(() => readFileSync(`${processes.proc}/${pid}/comm`, 'utf8').trim()) ?? '');
}

/** Tells the agent which processes of other commands listen on which ports, since its own tools cannot. */
export function describeListeners(others: CommandProcesses[], sockets: ListeningSocket[]): string[] {
  const listeners = others.flatMap((processes) =>
    processes.list().flatMap((pid) => {
      const folder = `${processes.proc}/${pid}/fd`;
      const open = new Set(
        (ifReachable(() => readdirSync(folder)) ?? []).map((name) =>
          ifReachable(() => readlinkSync(`${folder}/${name}`)),
        ),
      );
      const ports = new Set(
        sockets.filter(({ inode }) => open.has(`socket:[${inode}]`)).map(({ port }) => port),
      );
      return [...ports].map(
        (port) => `port ${port} is held by ${processName(processes, pid)} (\`kill ${pid}\` stops it)`,
      );
    }),
  );
  if (listeners.length === 0) return [];
  return [
    `In the sandbox, \`lsof\` and its like cannot see the ports of an earlier command's processes: ${listeners.join(', ')}.`,
  ];
}
