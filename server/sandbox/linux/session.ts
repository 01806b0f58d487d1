import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import { setupEnvironment } from '../programs';
import { JOIN_ARGUMENTS, SESSION_ARGUMENTS } from './namespaces';
import script from './session.sh';

/** The descriptors of a pipe's two ends. */
export interface Pipe {
  ours: number;
  theirs: number;
}

export type Pipes = Record<'stdin' | 'stdout' | 'stderr', Pipe>;

function openPipes(pid: string): Pipes {
  const opened: number[] = [];
  const end = (descriptor: number, flags: number): number => {
    const result = openSync(`/proc/${pid}/fd/${descriptor}`, flags);
    opened.push(result);
    return result;
  };
  const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants;
  try {
    return {
      stdin: { ours: end(5, O_WRONLY | O_NONBLOCK), theirs: end(5, O_RDONLY) },
      stdout: { ours: end(3, O_RDONLY | O_NONBLOCK), theirs: end(3, O_WRONLY) },
      stderr: { ours: end(4, O_RDONLY | O_NONBLOCK), theirs: end(4, O_WRONLY) },
    };
  } catch (error) {
    for (const descriptor of opened) closeSync(descriptor);
    throw error;
  }
}

/** The process that holds the namespaces which a session's commands share. It ends with the daemon. */
export class Session {
  readonly pid: Promise<string>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly ended: Promise<unknown>;
  private complaint = '';
  private queue: Promise<unknown>;

  constructor(
    readonly bubblewrap: string,
    folder: string,
  ) {
    this.child = spawn(bubblewrap, [...SESSION_ARGUMENTS, '/bin/sh', '-c', script, 'airlock', folder], {
      cwd: '/',
      env: setupEnvironment(),
      detached: true,
    });
    this.child.on('error', (error) => (this.complaint += error.message));
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (text: Buffer) => (this.complaint += text.toString()));
    this.ended = new Promise((resolve) => this.child.on('close', resolve));
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
    this.pid = this.nextLine();
    this.queue = this.pid.catch(() => {});
  }

  /** nsenter's arguments for running a program in this session. */
  async joinArguments(): Promise<string[]> {
    const pid = await this.pid;
    // The number of a process that has ended may be another's by now.
    if (this.child.exitCode !== null || this.child.signalCode !== null) throw this.failure();
    return ['--target', pid, ...JOIN_ARGUMENTS];
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    await this.ended;
  }

  pipes(): Promise<Pipes> {
    const pipes = this.queue.then(async () => {
      this.child.stdin.write('\n');
      const pid = await this.nextLine();
      try {
        return openPipes(pid);
      } finally {
        this.child.stdin.write('\n');
      }
    });
    this.queue = pipes.catch(() => {});
    return pipes;
  }

  private async nextLine(): Promise<string> {
    const line = await this.lines.next();
    if (!line.done) return line.value;
    await this.ended;
    throw this.failure();
  }

  private failure(): Refusal {
    const cause = oneLine(this.complaint.trim()) || 'its process was ended';
    return new Refusal(
      `This session has no sandbox (${cause}). Run \`airlock doctor\`, and start a new session.`,
    );
  }
}
