import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { oneLine } from '../../support/text';
import type { Command, CommandResult, RunningCommand } from '../sandbox';
import { removeTree } from './files';
import { listPrivateWork } from './home';
import { launch, type Launched } from './launch';
import type { Ports } from './ports';
import type { Session } from './session';
import { landTimes } from './staged-changes';
import { Staging } from './staging';
import { supervise, type Ending } from './supervise';
import { prepareView, type View, type ViewOptions } from './view';

const SURVIVORS_NOTE =
  'Processes that the command started are still running, and will until the session ends. Their further output is dropped';

/** What the commands of one sandbox share. */
export interface Shared {
  options: ViewOptions;
  session: Session;
  ports: Ports;
  /** Resolves once the private home folder is filled. */
  furnished: Promise<void>;
  /** Notes that arose between commands. */
  untold: string[];
}

/** One command, from its set-up until its last process has ended and its result was released. */
export class Run {
  /** Resolves once no process or mount of it is left, and its result is known. */
  readonly over: Promise<void>;
  readonly started: Promise<RunningCommand>;
  private readonly folder: string;
  private launched: Launched | undefined;
  private staging: Staging | undefined;
  private privateWork: string[] = [];
  private isKilled = false;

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
    const view = await prepareView(options, command.plan, name);
    // Rounded up, or a file that was written just before would look newer.
    const startedAt = Date.now() + 1;
    const launched = (this.launched = await launch(shared.session, options, name, command, view));
    this.staging = new Staging(view, launched.outside, command.plan, startedAt);
    if (command.live) this.staging.showLaterEdits();
    if (this.isKilled) launched.kill();

    this.privateWork = listPrivateWork(options);
    const tellLater = (note: string): void => void shared.untold.push(note);
    const ending = supervise(launched, { options, command, view, startedAt, tellLater });
    const { staging } = this;
    return {
      stdin: launched.stdin,
      stdout: launched.stdout.stream,
      stderr: launched.stderr.stream,
      signal: (signal) => launched.signal(signal),
      resize: (size) => launched.resize(size),
      result: ending.then((ended) => this.conclude(ended, view, staging)),
    };
  }

  private async conclude(ending: Ending, view: View, staging: Staging): Promise<CommandResult> {
    const { options, ports, untold } = this.shared;
    const { status, survivors, limit } = ending;
    const content = survivors ? `${this.folder}.copy` : this.folder;
    if (survivors) mkdirSync(content);
    const outcome =
      limit === 'disk'
        ? staging.tooLarge()
        : await (survivors && options.layers
            ? staging.readCopy(content, options.layers)
            : staging.read(content));
    if (survivors) await ports.refresh();
    else await staging.close();

    const notes = [...untold.splice(0), ...view.notes, ...ending.notes, ...outcome.notes];
    const [astray] = listPrivateWork(options).filter((path) => !this.privateWork.includes(path));
    if (astray)
      notes.push(`${oneLine(astray)} is outside the workspace, so it exists only in this session's sandbox.`);
    if (survivors)
      notes.push(
        `${SURVIVORS_NOTE}, and what they write to the workspace from now on does not land: send logs to /tmp.`,
      );
    const { changes, stale, refused, touched } = outcome;
    return {
      status,
      changes,
      landed: false,
      stale,
      refused,
      notes,
      landTimes: () => landTimes(touched, this.command.plan),
      release: () => removeTree(content),
    };
  }

  private async clearAway(): Promise<void> {
    const result = await this.started.then((running) => running.result).catch(() => this.kill());
    await this.launched?.gone;
    const hadSurvivors = this.staging?.isOpen;
    await this.staging?.close();
    if (!result || hadSurvivors) await removeTree(this.folder);
  }
}
