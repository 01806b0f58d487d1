// A command such as `gh pr view | jq` stays in the sandbox, with a stand-in for `gh` first on its PATH. Each run of
// that stand-in is a command of its own to the gate, judged by its real arguments and run on the host.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { Mutex } from 'async-mutex';
import type { StandInRequest } from '../../../egress/stand-ins/channel';
import type { RunResult } from '../../../protocol/run';
import { describeError, Refusal } from '../../../support/errors';
import { newId } from '../../../support/ids';
import { fromAirlock, oneLine, shellQuote } from '../../../support/text';
import type { Change } from '../../../workspace/files/change-set';
import type { Broker, StartingCommand } from '../../brokers/broker';
import type { Call } from '../../call';
import { reviewBefore } from '../../drafts/review';
import { admitCommand, type AdmittedCommand } from '../../kinds/command';
import type { Launch } from '../launch';
import type { EarlyLandings } from './early-landings';
import script from './host-program.sh';
import { type HostRequest, readRequest, readsInput, requireRealPlaces } from './request';

/** The statuses that `airlock run` gives. */
const EXIT = { refused: 77, failed: 125 };

type Execute = (admitted: AdmittedCommand, launch: Launch) => Promise<RunResult>;

/** The broker of one command. */
export class HostPrograms implements Broker {
  readonly name = 'host-programs';
  /** Set from the command's start until nothing of it runs any longer. */
  landings: EarlyLandings | undefined;
  private readonly notes = new Set<string>();
  private readonly runs = new Set<Promise<unknown>>();
  private readonly ended = new AbortController();
  /** One run at a time lands the command's writes, or shows it the host's. */
  private readonly turn = new Mutex();
  private anyDenied = false;
  private readonly waits = { total: 0, start: 0, open: 0 };

  constructor(
    private readonly admitted: AdmittedCommand,
    private readonly launch: Launch,
    private readonly execute: Execute,
  ) {}

  async prepare({ call, env, placeStandIn }: StartingCommand): Promise<Record<string, string>> {
    const { standIns } = this.admitted.verdict;
    if (standIns.length === 0) return {};
    const standIn = placeStandIn();
    const { tempFolder } = call.session;
    // The folder is filled where no command can turn it into a link, and then moved.
    const unfinished = join(dirname(tempFolder), `.airlock-${newId('programs')}`);
    mkdirSync(unfinished);
    const text = script.replace('@STAND_IN@', () => shellQuote(standIn));
    for (const name of standIns) writeFileSync(join(unfinished, name), text, { mode: 0o755 });
    renameSync(unfinished, join(tempFolder, basename(unfinished)));
    return { PATH: join(dirname(standIn), basename(unfinished)) + delimiter + (env.PATH ?? '/usr/bin:/bin') };
  }

  /** Milliseconds for which its runs have waited to be admitted. */
  waited(): number {
    return this.waits.total + (this.waits.open > 0 ? performance.now() - this.waits.start : 0);
  }

  async serve(request: StandInRequest): Promise<number> {
    const { call } = this.admitted;
    const asked = readRequest(request, this.admitted, this.launch.env);
    if (request.args[0] === 'ask') {
      const { host, effect } = call.judge().command(asked.text, asked.cwd);
      return host || effect === 'deny' ? 0 : 1;
    }
    const run = this.run(request, asked).catch((error: unknown) =>
      this.refuse(request, describeError(error)),
    );
    this.runs.add(run);
    return run.finally(() => this.runs.delete(run));
  }

  /** In a draft, a push too waits until all that came before it has landed, this command's own commit included. */
  async beforePush(): Promise<void> {
    const { call, text } = this.admitted;
    const { draft } = call.session;
    const { landings, launch } = this;
    if (!draft) return;
    const asker = call.with({
      signal: this.ended.signal,
      waiting: (review) => launch.waiting?.(review, false),
    });
    const land = async (): Promise<boolean> => {
      if (!landings || landings.refused || !(await landings.land(asker))) return false;
      const { isLanded, notes } = await reviewBefore(asker, draft, text);
      for (const note of notes) this.notes.add(note);
      return isLanded;
    };
    if (!(await this.waitFor(this.turn.runExclusive(land))))
      throw new Refusal('Nothing was pushed, because the draft has not landed as it was written.');
  }

  /** The command has ended. Ends what still runs on the host for it, and gives the notes for the agent. */
  async stop(): Promise<{ notes: string[]; anyDenied: boolean }> {
    this.ended.abort();
    await Promise.allSettled(this.runs);
    return { notes: [...this.notes], anyDenied: this.anyDenied };
  }

  private refuse(request: StandInRequest, why: string): number {
    this.anyDenied = true;
    // The command may have sent the stand-in's errors anywhere.
    this.notes.add(why);
    if (this.ended.signal.aborted) request.stderr.write(`${fromAirlock(why)}\n`);
    return EXIT.refused;
  }

  private async run(request: StandInRequest, asked: HostRequest): Promise<number> {
    const { launch, landings } = this;
    if (!landings || this.ended.signal.aborted)
      throw new Refusal(`${asked.name} gets the host only while the command that names it runs.`);
    requireRealPlaces(asked, this.admitted);
    const signal = AbortSignal.any([request.signal, this.ended.signal]);
    // The command has the terminal, and could imitate a question or type its answer, so nobody is asked there.
    const outer = this.admitted.call.with({ signal, waiting: (review) => launch.waiting?.(review, false) });
    const admitted = await this.waitFor(this.admit(outer, asked, landings));
    if (!admitted.allowed) return this.refuse(request, admitted.reason);

    let kill = (): void => {};
    let changes: Change[] = [];
    const result = await this.execute(admitted, {
      env: launch.env,
      umask: launch.umask,
      terminal: null,
      withdraws: true,
      started(running) {
        running.stdin.on('error', () => {});
        if (readsInput(asked)) request.input().pipe(running.stdin);
        else running.stdin.end();
        running.stdout.pipe(request.stdout, { end: false });
        running.stderr.pipe(request.stderr, { end: false });
        kill = () => {
          running.signal('SIGKILL');
          for (const stream of [running.stdout, running.stderr]) stream.unpipe().resume();
        };
        if (signal.aborted) kill();
        signal.addEventListener('abort', kill);
      },
      stopped: () => signal.removeEventListener('abort', kill),
      wrote: (written) => (changes = written),
    });
    await this.turn.runExclusive(() => landings.follow(changes));
    for (const note of result.notes) this.notes.add(note);
    this.anyDenied ||= result.hadRefusalOrFailedTeardown;
    return result.refused ? EXIT.refused : result.failed ? EXIT.failed : result.status;
  }

  private async admit(
    outer: Call,
    { name, text, cwd }: HostRequest,
    landings: EarlyLandings,
  ): ReturnType<typeof admitCommand> {
    if (!(await this.turn.runExclusive(async () => !landings.refused && landings.land(outer)))) {
      // The rest of the command would build on files that only it has.
      landings.process.running.signal('SIGKILL');
      throw new Refusal(
        `The command was stopped before ${name}, because what it had written did not all land.`,
      );
    }
    const args = { command: text, partOf: oneLine(this.admitted.text, 2000) };
    // The agent's own rules were applied to the whole command.
    return admitCommand(outer.another({ args, cwd, agentRules: [] }), text);
  }

  private async waitFor<Result>(awaited: Promise<Result>): Promise<Result> {
    const { waits } = this;
    if (waits.open++ === 0) waits.start = performance.now();
    try {
      return await awaited;
    } finally {
      if (--waits.open === 0) waits.total += performance.now() - waits.start;
    }
  }
}
