import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { setupEnvironment } from '../programs';

/** Starts a process that the daemon talks to by lines. `onError` gets its error output, or why it did not start. */
export function spawnHelper(
  program: string,
  args: string[],
  onError: (text: string) => void,
): ChildProcessWithoutNullStreams {
  const child = spawn(program, args, { cwd: '/', env: setupEnvironment(), detached: true });
  child.on('error', (error) => onError(error.message));
  // That it has ended shows in its output, so a failed write needs no report of its own.
  child.stdin.on('error', () => {});
  child.stderr.on('data', (text: Buffer) => onError(text.toString()));
  return child;
}
