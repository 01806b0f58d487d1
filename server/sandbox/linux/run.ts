import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../../support/text';
import type { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { removeTree } from '../files';
import { listPrivateWork } from '../home';
import type { Command, CommandResult, LaterWrites, RunningCommand } from '../sandbox';
import { launch, type Launched, type Launching } from './launch';
import type { Ports } from './network/ports';
import { findRoots } from './view/roots';
import type { Session } from './session';
import { Staging } from './staging/staging';
import { supervise, type Ending } from './supervise';
import { prepareView, type ViewOptions } from './view/view';
import { writesInPlace, type Writes } from './writes';

const SURVIVORS =
  'Processes that the command started are still running, and will until the session ends. Their further output is dropped.';

/** What the commands of one sandbox share. */
export interface Shared {
  options: ViewOptions;
  session: Session;
  ports: Ports;
  /** Finds the writes where they are not staged. */
  checkpoint: Checkpoint;
  /** Resolves once the private home folder is filled. */
  furnished: Promise<void>;
  /** Takes tidying that only `close` has to wait for. */
  leave(work: Promise<void>): void;
  /** Notes that arose between commands. */
  untold: string[];
}

/** One command, from its set-up until its last process has ended. */
export class Run {
  readonly started: Promise<RunningCommand>;
  /** Resolves once its result is known, and no process or mount of it is left. */
  readonly over: Promise<void>;
  private readonly folder: string;
  private launching: Launching | undefined;
  private launched: Launched | undefined;
  private writes: Writes | undefined;
  private lastWrites: Promise<unknown> | undefined;
  private isKilled = false;
  /** Set where the result's content is in the command's folder, which then goes with its release. */
  private isHandedOver = false;

  /** `name` is its folder, relative to the sandbox's. */
  constructor(
    private readonly shared: Shared,
    private readonly name: string,
    private readonly command: Command,
  ) {
    this.folder = join(shared.options.folder, name);
    this.started = this.start();
    this.over = this.clearAway();
  }

  kill(): void {
    this.isKilled = true;
    this.launched?.kill();
  }

  private async start(): Promise<RunningCommand> {
    const { shared, name, command } = this;
    const { options } = shared;
    mkdirSync(this.folder, { recursive: true });
    await Promise.all([shared.furnished, shared.session.pid]);
    const places = findRoots(options, command.plan, options.layers !== null);
    const staged = places.roots.filter((root) => options.layers && root.access === 'write' && root.layerable);
    const launching = (this.launching = await launch(shared.session, options, name, command, staged));
    const view = await prepareView(options, command.plan, places, name);
    await command.ready;
    // Rounded up, or a file that was written just before would look newer.
    const startedAt = Date.now() + 1;
    if (!options.layers) shared.checkpoint.cover(view.writable, command.plan.forbidden);
    const tellLater = (note: string): void => void shared.untold.push(note);
    const writes: Writes = (this.writes = options.layers
      ? new Staging(command, view, options.layers, this.folder, startedAt, tellLater)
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
    ending: Ending,
    writes: Writes,
    viewNotes: string[],
    privateWork: string[],
  ): Promise<CommandResult> {
    const { options, ports, untold } = this.shared;
    const result = await writes.collect(ending);
    this.isHandedOver = !result.landed && !ending.survivors;
    if (ending.survivors) await ports.refresh();

    const notes = [...untold.splice(0), ...viewNotes, ...ending.notes];
    const astray = listPrivateWork(options).find((path) => !privateWork.includes(path));
    if (astray)
      notes.push(`${oneLine(astray)} is outside the workspace, so it exists only in this session's sandbox.`);
    if (ending.survivors) notes.push(SURVIVORS);
    // The checkpoint must know of a release before the next command; staged files can go meanwhile.
    const release = result.landed ? result.release : async () => this.shared.leave(result.release());
    const later = ending.survivors ? this.watchSurvivors(writes) : undefined;
    return { ...result, status: ending.status, notes: [...notes, ...result.notes], later, release };
  }

  private watchSurvivors(writes: Writes): LaterWrites {
    const last = Promise.resolve(this.launched?.gone).then(() => writes.collectLast());
    this.lastWrites = last.catch(() => {});
    return { soFar: writes.collectSoFar, last };
  }

  private async clearAway(): Promise<void> {
    await this.started.then((running) => running.result).catch(() => this.kill());
    await (this.launched?.gone ?? this.launching?.abandon());
    await this.lastWrites;
    await this.writes?.close();
    if (!this.isHandedOver) await removeTree(this.folder);
  }
}
