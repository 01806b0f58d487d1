import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../../support/text';
import type { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { removeTree } from '../files';
import { listPrivateWork } from '../home';
import type { Command, CommandResult, LaterWrites, RunningCommand } from '../sandbox';
import { launch, type LaunchedCommand, type StartingCommand } from './launch';
import type { ExposedPorts } from './network/ports';
import { findRoots } from './view/roots';
import type { SessionNamespaces } from './session-namespaces';
import { StagedWrites } from './staging/staging';
import { supervise, type CommandEnding } from './supervise';
import { prepareView, type ViewOptions } from './view/view';
import { writesInPlace, type WriteCollector } from './writes';

const SURVIVORS_NOTE =
  'Processes that the command started are still running, and will until the session ends. Their further output is dropped.';

/** What the commands of one sandbox share. */
export interface SandboxParts {
  options: ViewOptions;
  session: SessionNamespaces;
  ports: ExposedPorts;
  /** Finds the writes where they are not staged. */
  checkpoint: Checkpoint;
  /** Resolves once the private home folder is filled. */
  homeIsReady: Promise<void>;
  /** Takes cleaning up that only the sandbox's `close` has to wait for. */
  finishInBackground(work: Promise<void>): void;
  /** Notes that arose between commands. */
  pendingNotes: string[];
}

/** One command, from its set-up until its last process has ended. */
export class CommandRun {
  readonly started: Promise<RunningCommand>;
  /** Resolves once its result is known, and no process or mount of it is left. */
  readonly cleanedUp: Promise<void>;
  private readonly folder: string;
  private launching: StartingCommand | undefined;
  private launched: LaunchedCommand | undefined;
  private writes: WriteCollector | undefined;
  private lastWrites: Promise<unknown> | undefined;
  private isKilled = false;
  /**
   * Set where the staged content is in the command's folder. The result's `release` then removes that folder.
   */
  private resultOwnsFolder = false;

  /** `name` is the command's own folder, relative to the sandbox's. */
  constructor(
    private readonly shared: SandboxParts,
    private readonly name: string,
    private readonly command: Command,
  ) {
    this.folder = join(shared.options.folder, name);
    this.started = this.start();
    this.cleanedUp = this.cleanUp();
  }

  kill(): void {
    this.isKilled = true;
    this.launched?.kill();
  }

  private async start(): Promise<RunningCommand> {
    const { shared, name, command } = this;
    const { options } = shared;
    mkdirSync(this.folder, { recursive: true });
    await Promise.all([shared.homeIsReady, shared.session.pid]);
    const places = findRoots(options, command.plan, options.layers !== null);
    const staged = places.roots.filter((root) => options.layers && root.access === 'write' && root.layerable);
    const launching = (this.launching = await launch(
      shared.session,
      options,
      name,
      command,
      staged,
      options.knowledge.inheritedDescriptors,
    ));
    const view = await prepareView(options, command.plan, places, name);
    await command.ready;
    // The time is rounded up, or a file that was written just before would look newer than the command.
    const startedAt = Date.now() + 1;
    if (!options.layers) shared.checkpoint.cover(view.writable, command.plan.forbidden);
    const tellLater = (note: string): void => void shared.pendingNotes.push(note);
    const writes: WriteCollector = (this.writes = options.layers
      ? new StagedWrites(command, view, options.layers, this.folder, startedAt, tellLater)
      : await writesInPlace(shared.checkpoint, command.plan));

    const launched = (this.launched = await launching.build(view));
    writes.attach?.(launched);
    if (this.isKilled) launched.kill();
    const privateWork = listPrivateWork(options);
    const ending = supervise(launched, { options, command, view, startedAt, tellLater });
    return {
      interim: writes.interim,
      stdin: launched.stdin,
      stdout: launched.stdout.stream,
      stderr: launched.stderr.stream,
      signal: (signal) => launched.signal(signal),
      resize: (size) => launched.resize(size),
      result: ending.then((ended) => this.conclude(ended, writes, view.notes, privateWork)),
    };
  }

  private async conclude(
    ending: CommandEnding,
    writes: WriteCollector,
    viewNotes: string[],
    privateWork: string[],
  ): Promise<CommandResult> {
    const { options, ports, pendingNotes } = this.shared;
    const result = await writes.collect(ending);
    this.resultOwnsFolder = !result.landed && !ending.survivors;
    if (ending.survivors) await ports.refresh();

    const notes = [...pendingNotes.splice(0), ...viewNotes, ...ending.notes];
    const privatePath = listPrivateWork(options).find((path) => !privateWork.includes(path));
    if (privatePath)
      notes.push(
        `${oneLine(privatePath)} is outside the workspace, so it exists only in this session's sandbox.`,
      );
    if (ending.survivors) notes.push(SURVIVORS_NOTE);
    // A checkpoint must be released before the next command starts. Staged files can be removed in the
    // background.
    const release = result.landed
      ? result.release
      : async () => this.shared.finishInBackground(result.release());
    const later = ending.survivors ? this.watchSurvivors(writes) : undefined;
    return { ...result, status: ending.status, notes: [...notes, ...result.notes], later, release };
  }

  private watchSurvivors(writes: WriteCollector): LaterWrites {
    const last = Promise.resolve(this.launched?.gone).then(() => writes.collectLast());
    this.lastWrites = last.catch(() => {});
    return { soFar: writes.collectSoFar, last };
  }

  private async cleanUp(): Promise<void> {
    await this.started.then((running) => running.result).catch(() => this.kill());
    await (this.launched?.gone ?? this.launching?.abandon());
    await this.lastWrites;
    await this.writes?.close();
    if (!this.resultOwnsFolder) await removeTree(this.folder);
  }
}
