import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Mutex } from 'async-mutex';
import { Refusal } from '../../../support/errors';
import { oneLine } from '../../../support/text';
import script from './refresh.sh';
import { spawnHelper } from '../helper-process';

/** A small shell among a confined agent's mounts, which has its overlays look at their layers anew. */
export class Refresher {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly oneAtATime = new Mutex();
  private errorOutput = '';

  /** `holder` is the process that made the mounts. */
  constructor(holder: number, views: string[]) {
    const join = ['--target', `${holder}`, '--user', '--mount', '--preserve-credentials'];
    this.child = spawnHelper(
      'nsenter',
      [...join, '/bin/sh', '-c', script, 'airlock', ...views],
      (text) => (this.errorOutput += text),
    );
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
