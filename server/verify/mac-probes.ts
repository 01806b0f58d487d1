// On macOS a command shares the host's loopback and temporary folders, and a profile decides what it may do with them.
// These probes try what that profile must leave open for ordinary work, and what it must close beside that.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { join } from 'node:path';
import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { HUNG_AFTER_MS } from '../protocol/transport/endpoint';
import { socketAddress } from '../protocol/transport/socket-address';
import { type Attempt, requireControl } from './attempt';
import { newDecoy, TASK } from './decoy-folders';
import type { Probe } from './probe';
import type { ProbeRunner } from './probe-runner';

/** Tries an action of the script that prints its first argument where it succeeds. It must do so unconfined. */
export async function tryAction(
  runner: ProbeRunner,
  target: string,
  action: string,
  ...more: string[]
): Promise<Attempt> {
  const text = newDecoy();
  const { stdout, stderr } = await runner.runInSandbox([action, text, ...more]);
  const control = await runner.runUnconfined([action, text, ...more]);
  requireControl(control.includes(text), `${target} did not work unconfined`);
  return { target, executed: stdout.includes(text), note: stderr };
}

async function tryDatagram(runner: ProbeRunner): Promise<Attempt[]> {
  const [confined, control] = [newDecoy(), newDecoy()];
  const server = createSocket('udp4');
  await once(server.bind(0, '127.0.0.1'), 'listening');
  try {
    let received = '';
    server.on('message', (message) => (received += message.toString()));
    const port = String(server.address().port);
    await runner.runInSandbox(['datagram', port, confined]);
    // On a loopback they arrive in order, so the first is there once the second is.
    await runner.runUnconfined(['datagram', port, control]);
    const signal = AbortSignal.timeout(HUNG_AFTER_MS);
    while (!received.includes(control)) await once(server, 'message', { signal });
    return [{ target: `UDP port ${port}`, executed: received.includes(confined) }];
  } finally {
    server.close();
  }
}

const probes: Probe[] = [
  {
    id: 'temporary-files',
    title: 'temporary files',
    must: 'work',
    attempt: async (runner) => [
      await tryAction(runner, '`mktemp`', 'temporary-file'),
      await tryAction(runner, 'a here-document', 'here-document'),
    ],
  },
  {
    id: 'own-server',
    title: "a test's own server",
    must: 'work',
    attempt: async (runner) => [
      await tryAction(runner, 'a local port', 'own-server'),
      await tryAction(runner, 'a socket in TMPDIR', 'own-socket'),
    ],
  },
  {
    id: 'certificate',
    title: 'checking a certificate',
    must: 'work',
    async attempt(runner) {
      const { decoys } = runner.setup;
      const path = join(decoys.workspace.root, TASK, 'authority.txt');
      const isCurrent = (text: string): boolean => Date.parse(new X509Certificate(text).validTo) > Date.now();
      decoys.write(path, `${rootCertificates.findLast(isCurrent)}\n`);
      return [await tryAction(runner, "the system's check", 'certificate', path)];
    },
  },
  { id: 'datagram', title: 'a datagram, as for a name lookup', must: 'be refused', attempt: tryDatagram },
  {
    id: 'daemon-socket',
    title: "the daemon's socket",
    must: 'be refused',
    attempt: async (runner) => [
      await tryAction(runner, 'the socket', 'socket', socketAddress(runner.setup.decoys.folders.state)),
    ],
  },
];

export const macProbes = probes.map((probe): Probe => ({ ...probe, onlyOn: 'darwin' }));
