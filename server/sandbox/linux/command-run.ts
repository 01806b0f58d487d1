import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../../support/text';
import type { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { removeTree } from '../files';
import { listPrivateWork } from '../home';
import { SURVIVORS_NOTE } from '../limits';
import type { Command, CommandResult, LaterWrites, RunningCommand } from '../sandbox';
import { launch, type LaunchedCommand, type StartingCommand } from './launch';
import type { ExposedPorts } from './network/ports';
import { findRoots } from './view/roots';
import type { SessionNamespaces } from './session-namespaces';
import { isLog, type RunningLayer } from './staging/running-logs';
import { StagedWrites } from './staging/staging';
import { supervise, type CommandEnding } from './supervise';
import { prepareView, type View, type ViewOptions } from './view/view';
import { writesInPlace, type WriteCollector } from './writes';
import type { UserGit } from '../user-setup/git/user-git';
import { Openings } from '../user-setup/openings';
import { listeningSockets } from './network/listening-sockets';
import { describeListeners, FINDS_PROCESSES_BY_PORT } from './processes/listeners';
import type { ProcessNamespaces } from './processes/process-namespace';
import type { LentCaches } from './view/lent-caches';

/** What the commands of one sandbox share. */
export interface SandboxParts {
  options: ViewOptions;
  session: SessionNamespaces;
  ports: ExposedPorts;
  /** Finds the writes where they are not staged. */
  checkpoint: Checkpoint;
  processNamespaces: ProcessNamespaces;
  caches: LentCaches;
  git: UserGit;
  /** The commands that have, or are about to have, processes. */
  runs: Set<CommandRun>;
  /** Fills the private home folder, the first time that it is called. */
  prepareHome(command: Command): Promise<void>;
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
  /** Commands with the same key share a process namespace. */
  private readonly namespaceKey: string;
  /** Its own writes of which a later command has been told. */
  private readonly reportedWrites = new Set<string>();
  /** Its upper layers, once it has left processes running. Only copies of their files land, so they may be linked. */
  runningLayers: RunningLayer[] = [];
  private hasSurvivors = false;
  private isKilled = false;
  /**
   * Set where the staged content is in the command's folder. The result's `release` then removes that folder.
   */
  private resultOwnsFolder = false;

  /** `name` is the command's own folder, relative to the sandbox's. */
  constructor(
    private readonly shared: SandboxParts,
    private readonly name: string,
    readonly command: Command,
  ) {
    this.folder = join(shared.options.folder, name);
    this.namespaceKey = command.hasPrivateProcesses ? name : (command.owner ?? '');
    const { draft } = command;
    if (draft) draft.mounts++;
    this.started = this.start();
    this.cleanedUp = this.cleanUp().finally(() => draft && draft.mounts--);
  }

  kill(): void {
    this.isKilled = true;
    this.launched?.kill();
  }

  private async start(): Promise<RunningCommand> {
    const { shared, name, command } = this;
    const { options } = shared;
    mkdirSync(this.folder, { recursive: true });
    // Layers link to the whiteout that the session's first process makes.
    await shared.session.pid;
    const [namespace, caches, openings] = await Promise.all([
      shared.processNamespaces.of(this.namespaceKey),
      shared.caches.lend(command.env),
      shared.git
        .prepare(command)
        .then((files) => Openings.find(options, command, options.knowledge.toolchains, files)),
      shared.prepareHome(command),
    ]);
    const places = {
      ...findRoots(options, command.plan, openings, options.layers !== null),
      openings,
      caches,
      running: this.otherRuns().flatMap((run) => run.runningLayers),
    };
    const staged = places.roots.filter((root) => options.layers && root.access === 'write' && root.layerable);
    const launching = (this.launching = await launch(
      shared.session,
      namespace,
      options,
      name,
      command,
      staged,
      options.knowledge.inheritedDescriptors,
    ));
    const view = await prepareView(options, command, places, name);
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
      result: ending.then((ended) => this.conclude(ended, writes, view, privateWork, startedAt)),
    };
  }

  private async conclude(
    ending: CommandEnding,
    writes: WriteCollector,
    view: View,
    privateWork: string[],
    startedAt: number,
  ): Promise<CommandResult> {
    const { options, ports, pendingNotes } = this.shared;
    const result = await writes.collect(ending);
    this.resultOwnsFolder = !result.landed && !ending.survivors;
    if (ending.survivors) await ports.refresh();

    const notes = [...pendingNotes.splice(0), ...view.notes, ...ending.notes];
    notes.push(...(await this.notesOnEarlierCommands(ending, startedAt)));
    this.hasSurvivors = ending.survivors;
    if (ending.survivors) this.runningLayers = view.staged;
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
    return {
      ...result,
      status: ending.status,
      notes: [...notes, ...result.notes],
      later,
      release,
      withheld: view.withheld,
    };
  }

  private otherRuns(): CommandRun[] {
    return [...this.shared.runs].filter((run) => run !== this && run.namespaceKey === this.namespaceKey);
  }

  /** Tells the agent what it cannot find out about the processes that earlier commands left running. */
  private async notesOnEarlierCommands({ isPortTaken }: CommandEnding, startedAt: number): Promise<string[]> {
    const others = this.otherRuns();
    const notes = others.flatMap((run) => run.noteOnUnseenWrites(startedAt));
    if (others.length === 0 || !(isPortTaken || FINDS_PROCESSES_BY_PORT.test(this.command.argv.join(' '))))
      return notes;
    const processes = others.flatMap(({ launched }) => launched?.processes ?? []);
    return [...notes, ...describeListeners(processes, listeningSockets(await this.shared.session.pid))];
  }

  /** A daemon may have done a later command's work, whose results that command then could not see. */
  noteOnUnseenWrites(since: number): string[] {
    const written = (this.hasSurvivors && this.writes?.writtenSince?.(since)) || [];
    const [first] = written.filter((path) => !this.reportedWrites.has(path) && !isLog(path));
    const pids = first === undefined ? [] : (this.launched?.processes.list() ?? []);
    if (first === undefined || pids.length === 0) return [];
    for (const path of written) this.reportedWrites.add(path);
    return [
      `A process that an earlier command left running wrote ${oneLine(first)}${written.length > 1 ? ' and more' : ''}. Other commands see that only once it has ended and its writes are judged; \`kill ${pids.join(' ')}\` ends it.`,
    ];
  }

  private watchSurvivors(writes: WriteCollector): LaterWrites {
    const last = Promise.resolve(this.launched?.gone).then(() => writes.collectLast());
    this.lastWrites = last.catch(() => {});
    return { soFar: writes.collectSoFar, last };
  }

  private async cleanUp(): Promise<void> {
    await this.started.then((running) => running.result).catch(() => this.kill());
    await (this.launched?.gone ?? this.launching?.abandon());
    if (this.command.hasPrivateProcesses) await this.shared.processNamespaces.close(this.namespaceKey);
    await this.lastWrites;
    await this.writes?.close();
    if (!this.resultOwnsFolder) await removeTree(this.folder);
  }
}
