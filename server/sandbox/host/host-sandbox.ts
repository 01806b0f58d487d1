import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Level } from '../../protocol/decision';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { describeError, Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { isWithin } from '../../support/paths';
import { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { CheckpointWatch } from '../../workspace/checkpoint/watch';
import { commandEnvironment } from '../environment';
import type {
  Collected,
  Command,
  CommandResult,
  RunningCommand,
  Sandbox,
  SandboxOptions,
  Withheld,
} from '../sandbox';
import { describeWithheld, notesOnReplacedPrograms } from '../withheld';
import { Job } from './job';
import { launch } from './launch';
import { ProcessGroupGuard } from './process-group-guard';

const CLOSE_MILLISECONDS = 5000;

/** The words and variables with which a command is started. */
export interface PreparedCommand {
  argv: string[];
  env: Record<string, string>;
  /** Paths that the command cannot write, so that a change to one is somebody else's. */
  locked?: string[];
  withheld?: Withheld;
}

/** Runs commands on the real files with no isolation, and finds their writes against a checkpoint. */
export class HostSandbox implements Sandbox {
  readonly level: Level = 'checked';
  protected readonly temporary: string;
  protected readonly folder: string;
  private readonly checkpoint: Checkpoint;
  private readonly guard = new ProcessGroupGuard();
  private readonly jobs = new Map<Job, string | undefined>();
  private readonly pendingWork = new Set<Promise<unknown>>();
  protected readonly pendingNotes: string[] = [];
  private commands = 0;
  private isClosed = false;

  /** With `inheritEnv`, commands get all of the caller's variables, as `host` commands do. */
  constructor(
    protected readonly options: SandboxOptions,
    private readonly settings: { inheritEnv?: boolean } = {},
  ) {
    const { workspace, gitFolder, folder } = options;
    this.temporary = join(folder, 'tmp');
    this.folder = join(folder, newId('commands'));
    this.checkpoint = new Checkpoint(
      join(this.folder, 'checkpoint'),
      gitFolder ? [workspace, gitFolder] : [workspace],
      options.treeCopy,
    );
  }

  run(command: Command): Promise<RunningCommand> {
    return this.track(this.start(command));
  }

  async watch(plan: SandboxPlan): Promise<(goesOn: boolean) => Promise<Collected>> {
    this.cover(plan);
    const watch = await this.track(CheckpointWatch.start(this.checkpoint));
    return (goesOn) => this.collect(watch, goesOn);
  }

  stop(owner: string): void {
    for (const [job, jobOwner] of this.jobs) if (jobOwner === owner) job.kill();
  }

  async close(): Promise<string[]> {
    this.isClosed = true;
    const problems: string[] = [];
    for (const job of this.jobs.keys()) job.kill();
    const deadline = Date.now() + CLOSE_MILLISECONDS;
    while (this.pendingWork.size > 0 || (this.jobs.size > 0 && Date.now() < deadline)) await delay(10);
    if (this.jobs.size > 0) problems.push('Processes that a command started could not be ended.');
    await this.checkpoint.close();
    await rm(this.options.folder, { recursive: true, force: true }).catch((error: unknown) =>
      problems.push(describeError(error)),
    );
    return problems;
  }

  /** The processes of its commands that are running now. */
  protected get pids(): number[] {
    return [...this.jobs.keys()].flatMap((job) => job.pids);
  }

  private track<T>(pendingWork: Promise<T>): Promise<T> {
    this.pendingWork.add(pendingWork);
    void pendingWork.catch(() => {}).then(() => this.pendingWork.delete(pendingWork));
    return pendingWork;
  }

  protected prepare(command: Command): Promise<PreparedCommand> {
    const { temporary } = this;
    if (this.settings.inheritEnv)
      return Promise.resolve({ argv: command.argv, env: { ...command.env, ...command.setEnv } });
    const env = commandEnvironment(command);
    const withheld = { ...describeWithheld(command, [], () => 'shown'), sockets: () => [] };
    return Promise.resolve({
      argv: command.argv,
      env: { ...env, TMPDIR: temporary, TMP: temporary, TEMP: temporary },
      withheld,
    });
  }

  private cover({ writable, forbidden }: SandboxPlan): void {
    if (this.isClosed) throw new Refusal('This session has ended.');
    for (const folder of [this.temporary, this.folder]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.checkpoint.cover(writable, [this.options.folder, ...forbidden]);
  }

  private async collect(watch: CheckpointWatch, goesOn: boolean, locked: string[] = []): Promise<Collected> {
    const found = await this.track(watch.collect(goesOn));
    return {
      ...found,
      changes: found.changes.filter(({ path }) => !locked.some((outer) => isWithin(outer, path))),
      landed: true,
      stale: [],
      refused: [],
      release: () => (this.isClosed ? Promise.resolve() : this.track(found.release())),
    };
  }

  private async start(command: Command): Promise<RunningCommand> {
    this.cover(command.plan);
    const { argv, env, locked, withheld } = await this.prepare(command);
    const watch = await CheckpointWatch.start(this.checkpoint);
    const launched = await launch(
      { ...command, argv },
      env,
      join(this.folder, String(this.commands++)),
    ).catch(async (error: unknown) => {
      await (await watch.collect(false)).release();
      throw error;
    });
    const job = new Job(launched, command, this.guard, (note) => this.pendingNotes.push(note));
    this.jobs.set(job, command.owner);
    void job.gone.then(
      () => this.jobs.delete(job),
      (error: unknown) =>
        this.pendingNotes.push(`A command's limits could not be watched: ${describeError(error)}.`),
    );
    if (this.isClosed) job.kill();

    const collect = (goesOn: boolean): Promise<Collected> => this.collect(watch, goesOn, locked);
    const result = job.ended.then(async ({ status, notes, survivors }): Promise<CommandResult> => {
      const found = await collect(survivors);
      const last = survivors ? job.gone.then(() => collect(false)) : undefined;
      // The caller may never await this, and a failure must not count as unhandled.
      last?.catch(() => {});
      const later = last && { soFar: () => collect(true), last };
      return {
        ...found,
        status,
        later,
        withheld,
        notes: [
          ...this.pendingNotes.splice(0),
          ...notesOnReplacedPrograms(withheld?.toolchains ?? []),
          ...notes,
          ...found.notes,
        ],
      };
    });
    return {
      stdin: launched.stdin,
      stdout: job.stdout,
      stderr: job.stderr,
      signal: (name) => job.signal(name),
      resize: (size) => job.resize(size),
      result,
    };
  }
}
