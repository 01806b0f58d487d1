// On macOS commands share the host's loopback. A test must reach the server that it starts, on a port that nobody knows
// beforehand, and a profile cannot change once its command runs. So the loopback is opened, but for each port on which
// something else listens as the command starts.
import { spawnSync } from 'node:child_process';

const LISTING_MS = 3000;
/**
 * These stay closed even while nothing listens, since what may start there later runs any code or leads anywhere:
 * SSH, the usual proxies, Docker, and the debuggers of Java, Python, Chrome and Node.
 */
const CONTROL_PORTS = [22, 1080, 3128, 8118, 9050, 2375, 2376, 5005, 5678, 9222, 9229];

function outputOf(program: string, args: string[]): string {
  const options = { encoding: 'latin1', env: {}, timeout: LISTING_MS, maxBuffer: Infinity } as const;
  const { stdout, error } = spawnSync(program, args, options);
  return error ? '' : stdout;
}

/** The port of each listening socket on this machine. Only `netstat` sees those of other users. */
function allListeners(): number[] {
  const lines = outputOf('/usr/sbin/netstat', ['-an', '-p', 'tcp']);
  return [...lines.matchAll(/^tcp\S* +\d+ +\d+ +\S*\.(\d+) +\S+ +LISTEN\b/gm)].map(([, port]) =>
    Number(port),
  );
}

/** The port of each socket on which these processes listen. One that several of them hold counts once. */
function listenersOf(pids: number[]): number[] {
  if (pids.length === 0) return [];
  const only = ['-a', '-p', pids.join(), '-iTCP', '-sTCP:LISTEN'];
  const fields = outputOf('/usr/sbin/lsof', ['-nPw', ...only, '-Ftn']);
  return [...new Set(fields.match(/^tIPv[46]\nn.*:\d+$/gm))].map((socket) =>
    Number(socket.split(':').at(-1)),
  );
}

/**
 * Sorts the ports that are listened on. One is the session's own only if no other program has it too, as one may on
 * another address.
 */
function sortPorts(pids: number[]): { own: number[]; others: number[] } {
  const own = listenersOf(pids);
  const all = allListeners();
  const times = (ports: number[], port: number): number => ports.filter((one) => one === port).length;
  const isOwn = (port: number): boolean => times(own, port) >= times(all, port);
  return { own: all.filter(isOwn), others: all.filter((port) => !isOwn(port)) };
}

/**
 * The local ports that a command may not reach, where `pids` are its session's processes. It is null where the
 * listing cannot be trusted, because it lacks even the proxy.
 */
export function findClosedPorts(pids: number[], proxyPort: number): number[] | null {
  const { own, others } = sortPorts(pids);
  if (!others.includes(proxyPort)) return null;
  const closed = [...others, ...CONTROL_PORTS.filter((port) => !own.includes(port))];
  return [...new Set(closed)].filter((port) => port !== proxyPort);
}

export function isOwnPort(pids: number[], port: number): boolean {
  return sortPorts(pids).own.includes(port);
}
