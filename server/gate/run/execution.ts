import { closeSync, constants, openSync, readSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Readable } from 'node:stream';
import type { RunRequest, RunResult } from '../../protocol/run';
import type { Limits } from '../../protocol/sandbox-plan';
import { bashWords } from '../../sandbox/long-text';
import type { Command, RunningCommand } from '../../sandbox/sandbox';
import { describeError } from '../../support/errors';
import { withRoomyHeap } from '../../support/heap';
import { shellQuote } from '../../support/text';
import { OutputTail } from '../../trace/redaction/output-tail';
import type { FirstIndexes } from '../../workspace/repository/first-indexes';
import { requireWorkspace } from '../../workspace/whereabouts';
import { unlessUnrecorded } from '../changes/change-report';
import type { AdmittedCommand } from '../kinds/command';
import { type CommandNetwork, connectCommand } from '../network/connections';
import { inGitTurn } from './git-turn';
import { whyNotNow } from '../changes/changed-terms';
import { guardCommand } from '../hidden/guard';
import { Landing } from '../changes/landing';
import { followSurvivors } from '../changes/later-writes';

const NO_SIDE_WORK = {
  // Otherwise `git status` rewrites the index, and ties the command's other changes into one whole.
  GIT_OPTIONAL_LOCKS: '0',
  // In a fresh home npm looks for its next version on any command, which asks a person or fails `--strict`.
  npm_config_update_notifier: 'false',
};

export interface Launch extends Pick<RunRequest, 'env' | 'terminal' | 'umask'> {
  /** The program and its arguments; by default, Bash runs the text. */
  argv?: string[];
  /** The agent's own limit on the command's time, in milliseconds. It does not count a review. */
  timeout?: number;
  /** The agent does not wait for it, so it runs as a `live` command does. */
  background?: boolean;
  /** The review of its changes ends once the caller has stopped waiting. */
  withdraws?: boolean;
  /** Connects the command's streams to its caller. */
  started(command: Omit<RunningCommand, 'result'>): void;
  stopped(): void;
  /** Told as the review of a connection opens. */
  waiting?(review: string, askHere: boolean): void;
}

export const NO_RESULT: RunResult = {
  status: 0,
  refused: false,
  flawed: false,
  failed: false,
  notes: [],
  cwd: null,
};

/** Reads the folder that the shell noted. The command may have put anything in that file's place. */
function takeFinalFolder(path: string): string | null {
  try {
    const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const buffer = Buffer.alloc(4096);
      const folder = buffer.toString('utf8', 0, readSync(file, buffer)).replace(/\n$/, '');
      return isAbsolute(folder) ? folder : null;
    } finally {
      closeSync(file);
      rmSync(path);
    }
  } catch {
    return null;
  }
}

/**
 * A program that runs in the background by its own words is a whole agent or an MCP server. It works for as
 * long as the person does, so what only adds up over time is limited only where a policy says so.
 */
function limitsFor(
  limits: Limits,
  stated: Partial<Limits>,
  { argv, background, timeout = Infinity }: Omit<Launch, 'started' | 'stopped'>,
): Limits {
  const total = (name: 'cpu' | 'output'): number =>
    argv && background ? (stated[name] ?? Infinity) : limits[name];
  return { ...limits, time: Math.min(limits.time, timeout), cpu: total('cpu'), output: total('output') };
}

export function describeCommand(
  { call, text, verdict }: AdmittedCommand,
  launch: Omit<Launch, 'started' | 'stopped'>,
  folderNote: string,
  network: CommandNetwork,
): Command {
  const plan = call.judge().plan([...verdict.reveal, ...verdict.named]);
  const noteFolder = `trap ${shellQuote(`pwd -P >${shellQuote(folderNote)}`)} EXIT`;
  const argv = launch.argv ?? bashWords(text, noteFolder);
  const masked = ['sh', '-c', `umask ${launch.umask.toString(8)}; exec "$@"`, 'sh', ...argv];
  return {
    owner: call.owner,
    argv: launch.umask === process.umask() ? argv : masked,
    cwd: call.request.cwd,
    env: launch.env,
    setEnv: { ...NO_SIDE_WORK, ...network.variables },
    plan: { ...plan, limits: limitsFor(plan.limits, call.policy.statedLimits, launch) },
    terminal: launch.terminal,
    live: verdict.live || launch.background === true,
    renames: verdict.renames,
    ready: network.ready,
    waited: network.waited,
  };
}

async function run(admitted: AdmittedCommand, launch: Launch, indexes?: FirstIndexes): Promise<RunResult> {
  const { call, text, verdict } = admitted;
  const folderNote = join(call.session.makeTempFolder(), `.cwd-${call.id}`);
  for (const catchUp of call.session.beforeCommand) await catchUp();
  await call.services.history.settled(call.root);
  requireWorkspace(call.root);
  const started = Date.now();
  const sandbox = call.session.sandboxes.at(verdict.host ? 'host' : call.level);
  const guard = await guardCommand(admitted, sandbox);
  const network = await connectCommand(call, sandbox, launch);
  const log = sandbox.level === 'staged' ? undefined : call.services.sessions.knownWrites.open();
  const abandon = async (error: unknown): Promise<never> => {
    log?.close();
    await network.stop('');
    throw error;
  };
  const running = await sandbox
    .run(guard.prepare(describeCommand(admitted, launch, folderNote, network)))
    .catch(abandon);
  // Its session may have ended, or its subagent expired, while it was being set up.
  if (call.session.ended.aborted || call.halt) sandbox.stop?.(call.owner);

  const output = new OutputTail();
  const [stdout, stderr] = [running.stdout, running.stderr].map((stream) =>
    guard
      .filter(stream, network.disguises, launch.terminal ? 'terminal' : 'text')
      .on('data', (chunk: Buffer) => output.add(chunk)),
  ) as [Readable, Readable];
  const drained = Promise.all(
    [stdout, stderr].map((stream) => new Promise((resolve) => stream.once('close', resolve))),
  );
  launch.started({
    ...running,
    stdout,
    stderr,
    signal: (name) => running.signal(name),
    resize: (size) => running.resize(size),
  });

  const result = await running.result.catch(abandon);
  let isLogHandedOn = false;
  try {
    await drained;
    launch.stopped();
    const connections = await network.stop(result.status === 0 ? '' : output.text);
    const { halt } = call;
    // A whole agent runs for long too, but what changes meanwhile is mostly its work.
    const isServer = launch.background ? !launch.argv : verdict.live;
    await guard.examine(call, result.changes);
    const landing = await Landing.of(call, {
      ...result,
      text,
      started,
      indexes,
      connections: connections.reached,
      withdraws: launch.withdraws,
      log,
      named: verdict.operands.filter(({ action }) => action !== 'read').map(({ path }) => path),
      lingered: isServer || call.session.ended.aborted,
    });
    const { later } = result;
    isLogHandedOn = later !== undefined;
    if (later)
      call.session.during(followSurvivors({ call, text, started, later, log, guard })).catch(console.error);
    await landing.settle();
    const notes = [...result.notes, ...guard.notes(output.text), ...connections.notes, ...landing.notes];
    const told = [admitted.note, ...notes, halt].filter((note) => typeof note === 'string');
    const outcome = landing.outcome === 'executed' && admitted.note ? 'modified' : landing.outcome;
    const { status } = result;
    const recording = call.record({
      type: 'outcome',
      call: call.id,
      outcome,
      status,
      note: told.join('\n') || undefined,
      output: await output.traced(() => call.services.traces.redactor(call.root)),
    });
    told.push(...(await unlessUnrecorded(recording)));
    const { refused } = landing;
    if (!refused) await result.landTimes?.().catch(console.error);
    return {
      status,
      refused,
      flawed: refused || connections.refused,
      failed: false,
      notes: told,
      cwd: takeFinalFolder(folderNote),
    };
  } finally {
    if (!isLogHandedOn) log?.close();
    // Failing to tidy up does not undo what has landed.
    await result.release().catch(console.error);
  }
}

/** Runs an admitted command in its session's sandbox, and takes its changes through the gate. */
export async function execute(admitted: AdmittedCommand, launch: Launch): Promise<RunResult> {
  const { call } = admitted;
  try {
    const why = whyNotNow(admitted);
    if (why !== null) {
      const { reason } = await call.deny(why);
      return { ...NO_RESULT, refused: true, flawed: true, notes: [reason] };
    }
    return await call.session.during(
      withRoomyHeap(() => inGitTurn(admitted, (indexes) => run(admitted, launch, indexes))),
    );
  } catch (error) {
    const note = describeError(error);
    await call.record(call.outcome('failed', note)).catch(() => {});
    return { ...NO_RESULT, failed: true, notes: [note] };
  }
}
