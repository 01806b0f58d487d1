import { readFileSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { PassThrough, type Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import type { Limits } from '../../protocol/sandbox-plan';
import { unlessMissing } from '../../support/errors';
import { describeLaterStop, describeStop, LONGEST_TIMER, SURVIVORS_NOTE } from '../limits';
import type { Command, TerminalSize } from '../sandbox';
import { resizeRequest, signalRequest } from '../terminal';
import { ProcessGroups } from './process-groups';
import type { Launched } from './launch';
import type { ProcessGroupGuard } from './process-group-guard';

const POLL_MILLISECONDS = 250;
/** How long output may stay open after the command before it is taken to be a survivor's. */
const DRAIN_MILLISECONDS = 30;

interface Ending {
  status: number;
  notes: string[];
  /** Whether processes that it started live on. */
  survivors: boolean;
}

/** One command's processes, held to their limits until the last has ended. */
export class Job {
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  /** Resolves once the command and its output have ended. */
  readonly ended: Promise<Ending>;
  /** Resolves once the processes that the command left running have ended too. */
  readonly gone: Promise<void>;
  private readonly groups: ProcessGroups;
  private readonly limits: Limits;
  private phase: 'running' | 'draining' | 'ended' = 'running';
  private exceededLimit: keyof Limits | undefined;
  private outputRoom: number;

  constructor(
    private readonly launched: Launched,
    private readonly command: Command,
    guard: ProcessGroupGuard,
    private readonly tellLater: (note: string) => void,
  ) {
    this.groups = new ProcessGroups(launched.pid, guard);
    this.limits = command.plan.limits;
    this.outputRoom = this.limits.output;
    this.relay(launched.stdout, this.stdout);
    this.relay(launched.stderr, this.stderr);
    this.ended = this.finish(command.live);
    this.gone = this.watch();
  }

  get pids(): number[] {
    return this.groups.members().map(({ pid }) => pid);
  }

  signal(name: NodeJS.Signals): void {
    if (this.phase !== 'running') return;
    if (name === 'SIGKILL') this.kill();
    else if (this.launched.control) this.launched.control.write(signalRequest(name));
    else this.groups.signal(name);
  }

  resize(size: TerminalSize): void {
    this.launched.control?.write(resizeRequest(size));
  }

  kill(): void {
    this.adoptTerminal();
    if (this.phase === 'running' || process.platform !== 'win32') this.groups.kill();
  }

  private adoptTerminal(): void {
    const { groupFile } = this.launched;
    const group = groupFile && unlessMissing(() => readFileSync(groupFile, 'latin1'));
    if (!group) return;
    this.groups.adopt(Number(group));
    rmSync(groupFile);
  }

  private stop(limit: keyof Limits): void {
    if (this.exceededLimit) return;
    this.exceededLimit = limit;
    this.kill();
    if (this.phase === 'ended') this.tellLater(describeLaterStop(limit, this.limits));
  }

  /** A survivor's output is read and dropped, since a closed pipe would end it. */
  private relay(from: Readable, to: PassThrough): void {
    from.on('error', () => {});
    from.on('data', (bytes: Buffer) => {
      if (this.phase === 'ended') return;
      const admitted = bytes.subarray(0, this.outputRoom);
      this.outputRoom -= admitted.length;
      if (admitted.length < bytes.length) this.stop('output');
      if (!to.destroyed && !to.write(admitted) && this.phase === 'running') from.pause();
    });
    for (const event of ['drain', 'close']) to.on(event, () => from.resume());
  }

  private async finish(live: boolean): Promise<Ending> {
    const { child, stdin, stdout, stderr, control } = this.launched;
    const timer = live
      ? undefined
      : setTimeout(() => this.stop('time'), Math.min(this.limits.time, LONGEST_TIMER));
    const status = await new Promise<number>((resolve) =>
      child.once('exit', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1))),
    );
    clearTimeout(timer);
    this.phase = 'draining';
    this.adoptTerminal();
    stdin.destroy();
    control?.destroy();

    const closed = Promise.allSettled(
      [stdout, stderr].map((output) => finished(output.resume(), { writable: false })),
    );
    // `setImmediate` lets the pipes be read once more, however late the timer fired.
    const isOutputStillOpen = await Promise.race([
      closed.then(() => false),
      delay(DRAIN_MILLISECONDS).then(() => setImmediate(true)),
    ]);
    this.phase = 'ended';
    this.stdout.end();
    this.stderr.end();

    if (process.platform !== 'win32' && status === 128 + constants.signals.SIGXFSZ)
      this.exceededLimit ??= 'disk';
    if (this.exceededLimit)
      return {
        status,
        survivors: false,
        notes: [describeStop(this.exceededLimit, this.command)],
      };
    const survivors = isOutputStillOpen || (await this.hasSurvivors());
    return { status, survivors, notes: survivors ? [SURVIVORS_NOTE] : [] };
  }

  /**
   * Looks several times, because the relay of the command's input takes a moment to end after the command.
   */
  private async hasSurvivors(): Promise<boolean> {
    for (let wait = 1; this.groups.members().length > 0; wait *= 2) {
      if (wait > DRAIN_MILLISECONDS) return true;
      await delay(wait);
    }
    return false;
  }

  private async watch(): Promise<void> {
    for (;;) {
      await Promise.race([delay(POLL_MILLISECONDS), ...(this.phase === 'ended' ? [] : [this.ended])]);
      const members = this.groups.members();
      if (this.phase === 'ended' && members.length === 0) break;
      const total = (key: 'cpu' | 'memory'): number => members.reduce((sum, member) => sum + member[key], 0);
      if (members.length > this.limits.processes) this.stop('processes');
      else if (total('cpu') > this.limits.cpu) this.stop('cpu');
      else if (total('memory') > this.limits.memory) this.stop('memory');
    }
    this.launched.stdout.destroy();
    this.launched.stderr.destroy();
  }
}
