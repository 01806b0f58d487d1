// The one life of an admitted command, whether it ends in a moment or is an MCP server that runs all day:
//
// 1. `start` waits for earlier writes to land, sets up the output filter and the network, judges the command once
//    more, and runs it in its session's sandbox.
// 2. `admitChanges` takes what it wrote through the gate: once for a command, and after each call for a server.
// 3. `recordEnd` closes its entry in the trace.
import { isUnaskedRead } from '../../judge/github-cli';
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { RunRequest } from '../../protocol/run';
import type { Limits } from '../../protocol/sandbox-plan';
import type { Outcome, TraceEvent } from '../../protocol/trace';
import type { Command, CommandResult, RunningCommand, Sandbox } from '../../sandbox/sandbox';
import { shellWords } from '../../sandbox/shell-words';
import { withoutWritableFolders } from '../../sandbox/user-setup/writable-ways';
import type { WriteLog } from '../../workspace/checkpoint/known-writes';
import { displayPath } from '../../workspace/files/entries';
import { requireWorkspace } from '../../workspace/paths/moved-workspace';
import type { Broker } from '../brokers/broker';
import type { Call } from '../call';
import { unlessUnrecorded } from '../changes/change-report';
import type { FinishedCommand } from '../changes/change-writer';
import { Landing } from '../changes/landing';
import { DraftedWrites } from '../drafts/drafted-writes';
import { reviewBefore } from '../drafts/review';
import { type OutputFilter, createOutputFilter } from '../hidden/output-filter';
import { type AdmittedCommand, whyNoLongerAdmitted } from '../kinds/command';
import { type CommandNetwork, connectCommand } from '../network/connections';
import { registryFiles } from '../network/registries';
import { type Denied, tracedAccess } from '../ruling';
import type { Missed } from '../withheld/missed';
import withUmask from './with-umask.sh';
import { forOldBash } from '../../shell/old-bash';
import { withProgress } from '../../support/progress';

const NO_SIDE_WORK = {
  // Otherwise `git status` rewrites the index, and ties the command's other changes into one whole.
  GIT_OPTIONAL_LOCKS: '0',
  // In a fresh home npm looks for its next version on any command, which asks a person or fails `--strict`.
  npm_config_update_notifier: 'false',
};

export interface StartOptions extends Pick<RunRequest, 'env' | 'terminal' | 'umask'> {
  /** Variables that a confined agent has set for the command. */
  agentEnv?: Record<string, string>;
  /** The program and its arguments. Without them, its shell runs the command's text. */
  argv?: string[];
  /** The file in which the shell notes the folder that it ends in. */
  finalFolderFile?: string;
  /** The names of further variables that are passed into the sandbox. */
  passedVariables?: string[];
  /** Keeps the session's commands from seeing its processes and their arguments. */
  hasPrivateProcesses?: boolean;
  /** The agent's own limit on the command's time, in milliseconds. It does not count a review. */
  timeout?: number;
  /** The agent does not wait for it, so it runs as a `live` command does. */
  background?: boolean;
  /** Brokers of this command's own, and for how many milliseconds it has waited for them to be admitted. */
  brokers?: Broker[];
  waited?(): number;
  /** Is called as the review of a connection opens. */
  waiting?(review: string, askHere: boolean): void;
}

/**
 * A program that runs in the background by its own words is a whole agent or an MCP server. It works for as
 * long as the person does, so what only adds up over time is limited only where a policy says so.
 */
function limitsFor(limits: Limits, stated: Partial<Limits>, options: StartOptions): Limits {
  const { argv, background, timeout = Infinity } = options;
  const total = (name: 'cpu' | 'output'): number =>
    argv && background ? (stated[name] ?? Infinity) : limits[name];
  return { ...limits, time: Math.min(limits.time, timeout), cpu: total('cpu'), output: total('output') };
}

function describeCommand(
  { call, text, verdict }: AdmittedCommand,
  options: StartOptions,
  network: CommandNetwork,
): Command {
  const { umask, finalFolderFile, passedVariables = [] } = options;
  const plan = call.judge().plan([...verdict.reveal, ...verdict.named]);
  const shell = call.request.shell ?? 'bash';
  const script = process.platform === 'darwin' && shell === 'bash' ? forOldBash(text) : text;
  const argv = options.argv ?? shellWords(shell, script, finalFolderFile);
  const keepsUmask = umask === process.umask() || process.platform === 'win32';
  const limits = limitsFor(plan.limits, call.policy.statedLimits, options);
  // Nobody has approved this command, so no program that an agent installed may stand for the one that it names.
  const isUnasked = verdict.host && verdict.parts.some(isUnaskedRead);
  const writable = [call.root, call.session.tempFolder, ...plan.writable];
  return {
    owner: call.processOwner,
    hasPrivateProcesses: options.hasPrivateProcesses,
    argv: keepsUmask ? argv : ['sh', '-c', withUmask, 'sh', umask.toString(8), ...argv],
    cwd: call.request.cwd,
    env: isUnasked ? withoutWritableFolders(options.env, writable) : options.env,
    ...(!verdict.host && { agentEnv: options.agentEnv, draft: call.session.draft?.files }),
    tempFolder: call.session.confinedAgent?.tempFolder,
    setEnv: { ...NO_SIDE_WORK, ...network.variables },
    plan: { ...plan, limits, env: [...plan.env, ...passedVariables] },
    homeFiles: () => registryFiles(call.home, network.disguises),
    terminal: options.terminal,
    live: verdict.live || options.background === true,
    hasCallersTimeout: limits.time < plan.limits.time,
    renames: verdict.renames,
    ready: network.ready,
    waited: () => (network.waited?.() ?? 0) + (options.waited?.() ?? 0),
  };
}

/** A program on the host sees only the real files, so a draft lands first. Gives why the command cannot start, if so. */
async function prepareDraftFor({ call, text, verdict }: AdmittedCommand): Promise<string | undefined> {
  const { draft, news } = call.session;
  if (draft && call.level !== 'staged')
    return `a draft needs level staged, and this machine now has ${call.level}.`;
  if (!draft || !verdict.host) return undefined;
  const { isLanded, notes } = await reviewBefore(call, draft, text);
  if (!isLanded) return `it runs outside the draft, which must land first. But ${notes.join(' ')}`;
  for (const note of notes) news.add(call.holder, note);
  return undefined;
}

/** What else is known of a command as it ends. */
interface Ending extends Pick<Extract<TraceEvent, { type: 'outcome' }>, 'output' | 'stopped'> {
  missed?: Missed[];
  /** Changes that no policy could let land. */
  neverLanding?: CommandResult['refused'];
}

export class RunningProcess {
  readonly allowed = true;

  private constructor(
    readonly admitted: AdmittedCommand,
    readonly started: number,
    readonly sandbox: Sandbox,
    readonly outputFilter: OutputFilter,
    readonly network: CommandNetwork,
    readonly command: Command,
    readonly running: RunningCommand,
    /** What others write while it runs, where its own writes are not staged. Its last user closes it. */
    readonly writeLog: WriteLog | undefined,
  ) {}

  static async start(admitted: AdmittedCommand, options: StartOptions): Promise<RunningProcess | Denied> {
    const { call, verdict } = admitted;
    const { session, files } = call;
    const obstacle = await prepareDraftFor(admitted);
    if (obstacle) return call.deny(obstacle);
    session.makeTempFolder();
    for (const catchUp of session.beforeCommand) await catchUp();
    await files.history.waitForLandings(call.root);
    requireWorkspace(call.root);
    const started = Date.now();
    const sandbox = session.sandboxes.at(verdict.host ? 'host' : call.level);
    const outputFilter = await createOutputFilter(admitted, sandbox);
    const network = await connectCommand(call, sandbox, { ...options, text: admitted.text }, verdict);
    const writeLog = sandbox.level === 'staged' ? undefined : files.openWriteLog();
    let running: RunningCommand | undefined;
    try {
      // The waits above can be long, as for the first reading of a repository's history.
      const why = whyNoLongerAdmitted(admitted);
      if (why !== null) return await call.deny(why);
      const command = outputFilter.prepare(describeCommand(admitted, options, network));
      running = await sandbox.run(command);
      // Its session may have ended, or its subagent expired, while the sandbox was being set up.
      if (session.ended.aborted || call.halt) {
        sandbox.stop?.(call.processOwner);
        running.signal('SIGKILL');
      }
      return new RunningProcess(
        admitted,
        started,
        sandbox,
        outputFilter,
        network,
        command,
        running,
        writeLog,
      );
    } finally {
      if (!running) {
        writeLog?.close();
        await network.stop('');
      }
    }
  }

  /** Finds out what some of its writes amount to, for the call that they belong to. Nothing has landed yet. */
  examineChanges(call: Call, written: FinishedCommand): Promise<Landing | DraftedWrites> {
    return withProgress(call.root, 'Examining the changes', async () => {
      const informed = call.knowing({ otherNames: await this.outputFilter.findCopies(written.changes) });
      const { draft } = call.session;
      return draft && !written.landed
        ? new DraftedWrites(informed, draft, written)
        : Landing.of(informed, written);
    });
  }

  async admitChanges(call: Call, written: FinishedCommand): Promise<Landing | DraftedWrites> {
    const landing = await this.examineChanges(call, written);
    await landing.admitAll();
    return landing;
  }

  /** Gives the notes back, with one more where the trace could not be written. */
  async recordEnd(
    outcome: Outcome,
    status: number,
    notes: string[],
    { output, stopped, missed = [], neverLanding = [] }: Ending = {},
  ): Promise<string[]> {
    const { call } = this.admitted;
    const note = notes.join('\n') || undefined;
    const accesses = [
      ...missed.flatMap(({ access }) => access ?? []),
      ...neverLanding.map(({ path, why }) =>
        tracedAccess(
          plainVerdict('write', displayPath(call.root, path), decisionWithoutRule('deny', why)),
          'denied',
        ),
      ),
    ];
    const names = missed.flatMap(({ name }) => name ?? []);
    const withheld = names.length > 0 ? names : undefined;
    const recording = call.record(
      ...(accesses.length > 0 ? [{ type: 'accesses' as const, call: call.id, accesses }] : []),
      { type: 'outcome', call: call.id, outcome, status, note, output, stopped, withheld },
    );
    return [...notes, ...(await unlessUnrecorded(call, recording))];
  }
}
