// Where PowerShell has no console window, it reads a program's output itself, and the program also inherits the pipes
// to PowerShell's own caller. A daemon that inherited them in turn would keep an agent waiting for its hook's output to
// end. Node cannot start a program without such handles, but PowerShell's Start-Process does.
import { once } from 'node:events';
import { join } from 'node:path';
import { BATCH_VARIABLE } from '../protocol/transport/endpoint';
import { findPowerShell } from '../support/windows-programs';

const SCRIPT =
  "$words = [char]34 + $env:AIRLOCK_ENTRY + [char]34 + ' daemon start'; " +
  '$started = Start-Process -PassThru -WindowStyle Hidden -FilePath $env:AIRLOCK_RUNTIME -ArgumentList $words; ' +
  '$started.WaitForExit()';

/** Has `airlock daemon start` run in a process that has inherited no handle, and waits for it to end. */
export async function startUnattached(state: string): Promise<void> {
  const powerShell = findPowerShell();
  if (!powerShell) return;
  const { [BATCH_VARIABLE]: _marker, ...env } = process.env;
  const { spawn } = process.getBuiltinModule('node:child_process');
  const child = spawn(powerShell, ['-NoProfile', '-NonInteractive', '-Command', SCRIPT], {
    cwd: state,
    windowsHide: true,
    stdio: 'ignore',
    env: { ...env, AIRLOCK_RUNTIME: process.execPath, AIRLOCK_ENTRY: join(__dirname, 'airlock.js') },
  });
  await once(child, 'exit');
}
