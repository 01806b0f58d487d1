// The daemon of `airlock verify`. It is told its folders, so that it reads the copy of the machine layer.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { Lifetime } from '../daemon/lifetime';
import { daemonServer } from '../daemon/server';
import { Wiring } from '../daemon/wiring';
import { credentialPath, runFolder } from '../protocol/transport/endpoint';
import { socketAddress } from '../protocol/transport/socket-address';
import { removeTree } from '../sandbox/files';
import { describeError } from '../support/errors';
import { type Folders, sandboxesFolder } from '../support/folders';
import { logError } from '../support/log';

const { base, folders } = JSON.parse(process.argv[2] ?? '') as { base: string; folders: Folders };

async function main(): Promise<void> {
  // Its input ends with the command that started it, however that ends.
  const over = once(process.stdin.resume(), 'close');
  const wiring = new Wiring(folders);
  const credential = randomBytes(32).toString('hex');
  mkdirSync(runFolder(folders.state), { recursive: true, mode: 0o700 });
  writeFileSync(credentialPath(folders.state), credential, { mode: 0o600 });
  const server = daemonServer(wiring, new Lifetime(wiring.gate), credential);
  await once(server.listen(socketAddress(folders.state)), 'listening');
  process.stdout.write('ready\n');

  await over;
  const { sessions, traces } = wiring.gate.services;
  server.close();
  await sessions.close();
  await traces.close();
  await removeTree(sandboxesFolder(folders.state));
  await removeTree(base);
}

for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.on('unhandledRejection', (error) => logError(error));

main().then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(describeError(error));
    process.exit(1);
  },
);
