import { listeningSockets } from '../../sandbox/linux/network/listening-sockets';
import type { Call } from '../call';
import { type Missed, missedAccess } from '../withheld/missed';
import { grantRemedy } from '../withheld/remedies';
import type { Sandbox } from '../../sandbox/sandbox';

const NO_ROUTE =
  /\b(EAI_AGAIN|ENETUNREACH)\b|Could not resolve host|Temporary failure in name resolution|Network is unreachable/;
const CLOSED_PORT =
  /ECONNREFUSED (?:127\.0\.0\.1|::1):(\d+)|(?:localhost|127\.0\.0\.1)\S*(?: \(\S+\))?,? port (\d+)[^\n]*(?:refused|Couldn't connect|Could not connect)/;
const NAMED_PORT =
  /(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/ ](\d{2,5})\b|(?:\bport[ =]| -[pP] ?)(\d{2,5})\b/gi;
const LOOKED_UP_PORTS = 5;

const portsNamedIn = (text: string): number[] =>
  [...text.matchAll(NAMED_PORT)].map(([, afterHost, alone]) => Number(afterHost ?? alone));

/**
 * Call it as a command starts. What it gives is called at the end, and lists the ports that the command found closed,
 * as `curl -s` does without a word. The kernel counts such tries but keeps no port, so the command's words must name it.
 */
export function watchClosedPorts(
  sandbox: Pick<Sandbox, 'connectionsTried'>,
  command: string,
): (output: string) => number[] {
  const before = sandbox.connectionsTried?.()?.failed ?? 0;
  return (output) => {
    const named = portsNamedIn(`${command}\n${output}`);
    const after = named.length > 0 ? sandbox.connectionsTried?.() : undefined;
    if (!after || after.failed <= before) return [];
    const inUse = after.portsInUse();
    return named.filter((port) => !inUse.has(port));
  };
}

/** Explains, from the end of a command's output, failures of connections that never came to the proxy. */
export function networkAdvice(call: Call, output: string, closedPorts: number[]): Missed[] {
  if (NO_ROUTE.test(output)) {
    return [
      {
        name: 'a connection that did not use the proxy',
        note: "The sandbox has no route and no name lookup but Airlock's proxy, which is in HTTPS_PROXY. Node's `fetch` uses it from Node 22.21 and 24 on; with an older Node, use curl.",
      },
    ];
  }
  const [, inNode, inOthers] = CLOSED_PORT.exec(output) ?? [];
  const reported = inNode ?? inOthers;
  const ports = [...new Set([...(reported === undefined ? [] : [Number(reported)]), ...closedPorts])];
  // Where the user's machine has no such service either, the sandbox made no difference.
  const isServed = (port: number): boolean =>
    process.platform !== 'linux' || listeningSockets('self').some((socket) => socket.port === port);
  return ports
    .slice(0, LOOKED_UP_PORTS)
    .filter(isServed)
    .map((port) => missedPort(call, port));
}

function missedPort(call: Call, port: number): Missed {
  const target = `localhost:${port}`;
  const verdict = call.judge().access({ action: 'net', target, address: '127.0.0.1', cwd: call.root });
  const connection = {
    host: 'localhost',
    port,
    address: null,
    method: null,
    status: null,
    sent: 0,
    received: 0,
  };
  // A rule for a whole range of addresses allows the port, and yet does not open it.
  const refusal =
    verdict.effect === 'allow'
      ? { name: `the port ${port}` }
      : { access: { ...missedAccess(verdict), target, connection } };
  return {
    ...refusal,
    note: `Nothing listens on port ${port} in the sandbox. A service on the user's machine is closed to commands. ${grantRemedy(call, { action: 'net', pattern: target })}`,
  };
}
