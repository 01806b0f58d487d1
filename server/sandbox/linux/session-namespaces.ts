// A session's commands share a user namespace, a network namespace and the mounts of the lent caches. A
// namespace lasts only while a process is in it, so one small shell holds them open, and each command joins
// them with `nsenter`. In the user namespace that shell is root, which lets Airlock mount overlays without
// any right on the host. A command never has that power: bubblewrap gives it a further user namespace, with
// no capabilities.

import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Mutex } from 'async-mutex';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import { JOIN_ARGUMENTS, SESSION_ARGUMENTS } from './namespace-arguments';
import script from './session-namespaces.sh';
import { spawnHelper } from './helper-process';

/** The descriptors of a pipe's two ends. */
export interface PipeEnds {
  daemon: number;
  command: number;
}

export type Pipes = Record<'stdin' | 'stdout' | 'stderr', PipeEnds>;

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
      stdin: { daemon: end(5, O_WRONLY | O_NONBLOCK), command: end(5, O_RDONLY) },
      stdout: { daemon: end(3, O_RDONLY | O_NONBLOCK), command: end(3, O_WRONLY) },
      stderr: { daemon: end(4, O_RDONLY | O_NONBLOCK), command: end(4, O_WRONLY) },
    };
  } catch (error) {
    for (const descriptor of opened) closeSync(descriptor);
    throw error;
  }
}

/** The process that holds the namespaces which a session's commands share. It ends with the daemon. */
export class SessionNamespaces {
  readonly pid: Promise<string>;
  /** The same, once it has resolved. */
  knownPid: string | undefined;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly ended: Promise<unknown>;
  private errorOutput = '';
  private readonly oneRequestAtATime = new Mutex();

  constructor(
    readonly bubblewrap: string,
    folder: string,
    level: 'staged' | 'confined',
  ) {
    this.child = spawnHelper(
      bubblewrap,
      [...SESSION_ARGUMENTS, '/bin/sh', '-c', script, 'airlock', folder, level],
      (text) => (this.errorOutput += text),
    );
    this.ended = new Promise((resolve) => this.child.on('close', resolve));
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
    this.pid = this.nextLine();
    // Whoever needs the namespaces hears of a failure. Until then it must not count as unhandled.
    this.pid.then(
      (pid) => (this.knownPid = pid),
      () => {},
    );
  }

  /** nsenter's arguments for running a program in this session. */
  async joinArguments(): Promise<string[]> {
    const pid = await this.pid;
    // The id of a process that has ended may belong to another by now.
    if (this.child.exitCode !== null || this.child.signalCode !== null) throw this.failure();
    return ['--target', pid, ...JOIN_ARGUMENTS];
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    await this.ended;
  }

  /** Opens real pipes for a command's three streams. Node's own are sockets, on which /dev/stdout cannot be opened. */
  pipes(): Promise<Pipes> {
    return this.oneRequestAtATime.runExclusive(async () => {
      await this.pid;
      this.child.stdin.write('\n');
      const pid = await this.nextLine();
      try {
        return openPipes(pid);
      } finally {
        this.child.stdin.write('\n');
      }
    });
  }

  private async nextLine(): Promise<string> {
    const line = await this.lines.next();
    if (!line.done) return line.value;
    await this.ended;
    throw this.failure();
  }

  private failure(): Refusal {
    const cause = oneLine(this.errorOutput.trim()) || 'its process was ended';
    return new Refusal(
      `This session has no sandbox (${cause}). Run \`airlock doctor\`, and start a new session.`,
    );
  }
}
