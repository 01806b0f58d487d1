// Without a sandbox, nothing ends a command when the daemon is killed. So a small shell runs beside the daemon
// while there are commands, is told their process groups, and kills those once its input closes.

import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import killGroupsScript from './kill-groups-on-exit.sh';

function startShell(): Writable {
  const child = spawn('/bin/sh', ['-c', killGroupsScript], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', () => {}).unref();
  return child.stdin.on('error', () => {});
}

export class ProcessGroupGuard {
  private readonly groupsByCommand = new Map<object, string>();
  private shellInput: Writable | undefined;

  /** Sets the process groups of one command, which must not outlive the daemon. */
  set(command: object, groups: Iterable<number>): void {
    const line = [...groups].join(' ');
    if (process.platform === 'win32' || line === (this.groupsByCommand.get(command) ?? '')) return;
    if (line) this.groupsByCommand.set(command, line);
    else this.groupsByCommand.delete(command);
    (this.shellInput ??= startShell()).write(`${[...this.groupsByCommand.values()].join(' ')}\n`);
    if (this.groupsByCommand.size > 0) return;
    this.shellInput.end();
    this.shellInput = undefined;
  }
}
