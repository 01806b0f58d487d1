import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Mutex } from 'async-mutex';
import { describeError, Refusal } from '../../support/errors';
import type { SeatbeltRules } from './rules';

export interface WrapRequest {
  script: string;
  rules: SeatbeltRules;
  proxyPort: number | undefined;
}

export type WrapReply = { wrapped: string } | { problem: string };

/** The PATH of what runs outside the sandbox. No command can write to these folders. */
export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';
const ANSWER_MILLISECONDS = 30_000;
const STOP_MILLISECONDS = 3000;

/** The process that holds one session's sandbox-runtime. One that ends is replaced at the next command. */
export class SeatbeltWorker {
  private child: { process: ChildProcess; exited: Promise<unknown> } | undefined;
  private readonly oneRequestAtATime = new Mutex();

  /**
   * The library bars writes to git hooks and editor settings beneath its working folder, and opens parts of
   * its home folder. The policy decides those, so it gets the empty `folder` as both.
   */
  constructor(
    private readonly program: [node: string, script: string],
    private readonly folder: string,
  ) {}

  /** Shell text that runs the request's script in the sandbox. */
  wrap(request: WrapRequest): Promise<string> {
    return this.oneRequestAtATime.runExclusive(() => this.ask(request));
  }

  async close(): Promise<void> {
    await this.oneRequestAtATime.waitForUnlock();
    const { child } = this;
    if (!child) return;
    if (child.process.connected) child.process.disconnect();
    const timer = setTimeout(() => child.process.kill('SIGKILL'), STOP_MILLISECONDS);
    await child.exited;
    clearTimeout(timer);
  }

  private start(): { process: ChildProcess; exited: Promise<unknown> } {
    const child = spawn(this.program[0], [this.program[1]], {
      cwd: this.folder,
      env: { PATH: SYSTEM_PATH, HOME: this.folder, ELECTRON_RUN_AS_NODE: '1' },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const exited = once(child, 'exit')
      .catch(() => {})
      .then(() => (this.child = undefined));
    return { process: child, exited };
  }

  private async ask(request: WrapRequest): Promise<string> {
    const child = (this.child ??= this.start());
    const timer = setTimeout(() => child.process.kill('SIGKILL'), ANSWER_MILLISECONDS);
    const reply = await new Promise<WrapReply>((resolve) => {
      child.process.once('message', resolve);
      void child.exited.then(() => resolve({ problem: 'its worker ended without an answer' }));
      child.process.send(request, (error) => error && resolve({ problem: describeError(error) }));
    }).finally(() => clearTimeout(timer));
    if ('problem' in reply) throw new Refusal(`The sandbox could not start: ${reply.problem}`);
    return reply.wrapped;
  }
}
