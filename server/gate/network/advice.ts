import { listeningSockets } from '../../sandbox/linux/network/listening-sockets';
import type { Call } from '../call';
import { type Missed, missedAccess } from '../withheld/missed';
import { grantRemedy } from '../withheld/remedies';

const NO_ROUTE =
  /\b(EAI_AGAIN|ENETUNREACH)\b|Could not resolve host|Temporary failure in name resolution|Network is unreachable/;
const CLOSED_PORT =
  /ECONNREFUSED (?:127\.0\.0\.1|::1):(\d+)|(?:localhost|127\.0\.0\.1)\S*(?: \(\S+\))?,? port (\d+)[^\n]*(?:refused|Couldn't connect|Could not connect)/;

/** Explains, from the end of a command's output, failures of connections that never came to the proxy. */
export function networkAdvice(call: Call, output: string): Missed[] {
  if (NO_ROUTE.test(output)) {
    return [
      {
        name: 'a connection that did not use the proxy',
        note: "The sandbox has no route and no name lookup but Airlock's proxy, which is in HTTPS_PROXY. Node's `fetch` uses it from Node 22.21 and 24 on; with an older Node, use curl.",
      },
    ];
  }
  const [, inNode, inOthers] = CLOSED_PORT.exec(output) ?? [];
  const port = inNode ?? inOthers;
  if (port === undefined) return [];
  // Where the user's machine has no such service either, the sandbox made no difference.
  if (
    process.platform === 'linux' &&
    !listeningSockets('self').some((socket) => socket.port === Number(port))
  )
    return [];
  const target = `localhost:${port}`;
  const verdict = call.judge().access({ action: 'net', target, address: '127.0.0.1', cwd: call.root });
  const connection = {
    host: 'localhost',
    port: Number(port),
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
  return [
    {
      ...refusal,
      note: `Nothing listens on port ${port} in the sandbox. A service on the user's machine is closed to commands. ${grantRemedy(call, { action: 'net', pattern: target })}`,
    },
  ];
}
