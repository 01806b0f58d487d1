import type { InputOf } from '../../protocol/mcp-tools';
import type { RunRequest } from '../../protocol/run';
import { count } from '../../support/text';
import type { Call } from '../call';
import { admitCommand } from '../kinds/command';
import { execute } from '../run/execution';
import { MAX_RESULT_LENGTH, type OwnToolResult } from './reads';

/** The start and the end of a command's output. */
class Output {
  private start = '';
  private end = '';
  private length = 0;

  add(text: string): void {
    const room = MAX_RESULT_LENGTH / 2 - this.start.length;
    this.start += text.slice(0, room);
    this.end = (this.end + text.slice(room)).slice(-MAX_RESULT_LENGTH / 2);
    this.length += text.length;
  }

  toString(): string {
    const left = this.length - this.start.length - this.end.length;
    return this.start + (left > 0 ? `\n[… ${count(left, 'character')} left out …]\n` : '') + this.end;
  }
}

/** Runs a command for a caller that wants its output as one text. */
export async function runCommand(
  call: Call,
  { command, timeout }: InputOf<'command'>,
  caller: Pick<RunRequest, 'env' | 'umask'>,
): Promise<OwnToolResult> {
  const admitted = await admitCommand(call, command);
  if (!admitted.allowed) return admitted;
  const { signal } = call.request;
  const output = new Output();
  let kill = (): void => {};
  const { status, refused, failed, notes } = await execute(admitted, {
    ...caller,
    terminal: null,
    timeout: timeout && timeout * 1000,
    withdraws: true,
    waiting: (review) => call.request.waiting?.(review),
    started(running) {
      running.stdin.on('error', () => {}).end();
      for (const stream of [running.stdout, running.stderr]) {
        const decoder = new TextDecoder();
        stream.on('data', (chunk: Buffer) => output.add(decoder.decode(chunk, { stream: true })));
      }
      kill = () => running.signal('SIGKILL');
      if (signal?.aborted) kill();
      signal?.addEventListener('abort', kill);
    },
    stopped: () => signal?.removeEventListener('abort', kill),
  });
  return {
    allowed: true,
    text: output.toString(),
    notes: [status !== 0 && `the command ended with status ${status}.`, ...notes],
    failed: status !== 0 || refused || failed,
  };
}
