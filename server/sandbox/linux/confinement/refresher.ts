import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Mutex } from 'async-mutex';
import { Refusal } from '../../../support/errors';
import { oneLine } from '../../../support/text';
import { setupEnvironment } from '../../programs';
import script from './refresh.sh';

/** A small shell among a confined agent's mounts, which has its overlays look at their layers anew. */
export class Refresher {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly oneAtATime = new Mutex();
  private errorOutput = '';

  /** `holder` is the process that made the mounts. */
  constructor(holder: number, views: string[]) {
    const join = ['--target', `${holder}`, '--user', '--mount', '--preserve-credentials'];
    this.child = spawn('nsenter', [...join, '/bin/sh', '-c', script, 'airlock', ...views], {
      cwd: '/',
      env: setupEnvironment(),
      detached: true,
    });
    this.child.on('error', (error) => (this.errorOutput += error.message));
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (text: Buffer) => (this.errorOutput += text.toString()));
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
  }

  refresh(): Promise<void> {
    return this.oneAtATime.runExclusive(async () => {
      this.child.stdin.write('\n');
      if ((await this.lines.next()).done)
        throw new Refusal(
          `the agent's view of its draft cannot be renewed: ${oneLine(this.errorOutput.trim())}`,
        );
    });
  }

  /** Resolves once the shell has ended, and no longer holds the mounts. */
  close(): Promise<void> {
    return this.oneAtATime.runExclusive(async () => {
      this.child.stdin.end();
      await this.lines.next();
    });
  }
}
