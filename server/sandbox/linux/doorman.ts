import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { getSystemErrorName } from 'node:util';
import { setupEnvironment } from '../programs';

const PERL = '/usr/bin/perl';

/** Listens, says so, and becomes the program in its arguments once somebody connects or the daemon has gone. */
const WAIT = `
$^F = 99; $| = 1;
socket(S, 2, 1, 0) && setsockopt(S, 1, 2, 1) && bind(S, pack("S n C4 x8", 2, shift, 127, 0, 0, 1)) && listen(S, 1024) or exit $!;
print "\\n";
vec($wanted, $_, 1) = 1 for 3, fileno S;
select($wanted, undef, undef, undef);
exec @ARGV, fileno S;`;

/** Sends the bare handle, since a server here would take the waiting connection for itself. */
const HAND_OVER = `
const socket = new (require('node:net').Socket)({ fd: Number(process.argv[1]), readable: false, writable: false });
process.on('disconnect', () => process.exit()).send('socket', socket._handle);`;

export const hasDoorman = (): boolean => existsSync(PERL);

/**
 * A server on a session's loopback that costs next to nothing until it is used. Node takes some 40 ms to start,
 * which every command would have to wait for; Perl takes 2. `signal` ends the wait.
 */
export function listenLazily(joinArguments: string[], port: number, signal: AbortSignal): Promise<Server> {
  const doorman = spawn(
    'nsenter',
    [...joinArguments, PERL, '-e', WAIT, String(port), process.execPath, '-e', HAND_OVER],
    {
      cwd: '/',
      env: { ...setupEnvironment(), ELECTRON_RUN_AS_NODE: '1' },
      stdio: ['ignore', 'pipe', 'ignore', 'ipc'],
      detached: true,
      killSignal: 'SIGKILL',
      signal,
    },
  );
  const server = createServer({ allowHalfOpen: true }).once('close', () => doorman.kill('SIGKILL'));
  doorman.once('message', (_message, handle) => {
    if (!doorman.killed) server.listen(handle, 1024);
    else (handle as Server | undefined)?.close();
    doorman.kill('SIGKILL');
  });
  return new Promise((resolve, reject) => {
    doorman.stdout?.once('data', () => resolve(server));
    doorman.on('error', reject).once('exit', (status) => {
      const cause = status ? getSystemErrorName(-status) : 'it has closed';
      reject(new Error(`port ${port} cannot be opened in the sandbox: ${cause}`));
      if (!server.listening) server.close();
    });
  });
}
