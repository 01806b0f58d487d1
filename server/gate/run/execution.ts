// Runs a command that ends by itself, for a caller that waits for its result. `running-process.ts` has its life.
import { closeSync, constants, openSync, readSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Readable } from 'node:stream';
import type { RunResult } from '../../protocol/run';
import { isStopNote } from '../../sandbox/limits';
import { describeError, Refusal } from '../../support/errors';
import { withRoomyHeap } from '../../support/heap';
import { logError } from '../../support/log';
import { OutputTail } from '../../trace/redaction/output-tail';
import type { IndexesAtStart } from '../../workspace/repository/landing/indexes-at-start';
import { updateWorktrees } from '../changes/worktrees';
import { type AdmittedCommand, whyNoLongerAdmitted } from '../kinds/command';
import type { Denied } from '../ruling';
import { notesOnWithheld } from '../withheld/notes';
import { inGitTurn } from './git-turn';
import { EarlyLandings } from './host-programs/early-landings';
import { HostPrograms } from './host-programs/host-programs';
import { followSurvivors } from './later-writes';
import type { Launch } from './launch';
import { RunningProcess } from './running-process';
import { withProgress } from '../../support/progress';

const NO_RESULT: RunResult = {
  status: 0,
  refused: false,
  hadRefusalOrFailedTeardown: false,
  failed: false,
  notes: [],
  cwd: null,
};

export function deniedResult({ reason }: Denied): RunResult {
  return { ...NO_RESULT, refused: true, hadRefusalOrFailedTeardown: true, notes: [reason] };
}

export function failedResult(error: unknown, callId?: string): RunResult {
  if (!(error instanceof Refusal)) logError(error, callId);
  return { ...NO_RESULT, failed: true, notes: [describeError(error)] };
}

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

/** Hands the command's filtered output to its caller, and to `tail`. Resolves once all of it has passed. */
function connectStreams(
  { running, outputFilter, network }: RunningProcess,
  launch: Launch,
  tail: OutputTail,
): Promise<unknown> {
  const filtered = (stream: Readable): Readable =>
    outputFilter
      .filter(stream, network.disguises, launch.terminal ? 'terminal' : 'text')
      .on('data', (chunk: Buffer) => tail.add(chunk));
  const [stdout, stderr] = [filtered(running.stdout), filtered(running.stderr)];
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
  return drained;
}

async function run(admitted: AdmittedCommand, launch: Launch, indexes?: IndexesAtStart): Promise<RunResult> {
  const { call, text, verdict } = admitted;
  const logFailure = (error: unknown): void => logError(error, call.id);
  const finalFolderFile = join(call.session.tempFolder, `.cwd-${call.id}`);
  const { worktrees } = call.policy.site;
  const hostPrograms = new HostPrograms(admitted, launch, execute);
  const process = await RunningProcess.start(admitted, {
    ...launch,
    finalFolderFile,
    brokers: [hostPrograms],
    // The proxy remembers a command's options and brokers for long, and an arrow would hold on to all of this scope.
    waited: hostPrograms.waited.bind(hostPrograms),
  });
  if (!process.allowed) return deniedResult(process);
  const { network, outputFilter, writeLog } = process;
  const early = (hostPrograms.landings = new EarlyLandings(process, indexes));
  const output = new OutputTail();
  const drained = connectStreams(process, launch, output);
  const result = await process.running.result.catch(async (error: unknown) => {
    writeLog?.close();
    await hostPrograms.stop();
    early.close();
    await network.stop('');
    throw error;
  });
  const { status, later } = result;
  let isWriteLogHandedOn = false;
  try {
    await drained;
    launch.stopped();
    const onHost = await hostPrograms.stop();
    const connections = await network.stop(status === 0 ? '' : output.text);
    const { halt } = call;
    const wasEnded = call.session.ended.aborted;
    // A whole agent runs for long too, but what changes meanwhile is mostly its work.
    const isServer = launch.background ? !launch.argv : verdict.live;
    const landing = await process.examineChanges(call, {
      ...result,
      text,
      ...early.start,
      connections: connections.reached,
      withdraws: launch.withdraws,
      log: writeLog,
      named: verdict.operands.filter(({ action }) => action !== 'read').map(({ path }) => path),
      lingered: isServer || call.session.ended.aborted,
    });
    isWriteLogHandedOn = later !== undefined;
    if (later) call.session.during(followSurvivors(process, later)).catch(logFailure);
    await landing.admitAll();
    launch.wrote?.(result.changes);

    const cwd = takeFinalFolder(finalFolderFile);
    const folders = [call.request.cwd, cwd ?? call.root];
    const missed = [
      ...notesOnWithheld(call, result.withheld, {
        text,
        hasFailed: status !== 0,
        output: output.text,
        folders,
      }),
      ...(connections.missed ?? []),
    ];
    const found = [
      ...result.notes,
      ...missed.map(({ note }) => note),
      ...outputFilter.notes(output.text),
      ...connections.notes,
      ...early.notes,
      ...onHost.notes,
      ...landing.notes,
      ...updateWorktrees(call, worktrees, landing.refused || early.refused),
    ];
    const told = [admitted.note, ...found, halt].filter((note) => typeof note === 'string');
    const outcome = early.outcomeWith(
      landing.outcome === 'executed' && admitted.note ? 'modified' : landing.outcome,
    );
    const notes = await process.recordEnd(outcome, status, told, {
      output: await output.traced(() => call.redactor),
      missed,
      stopped:
        status === 0
          ? undefined
          : (halt ?? result.notes.find(isStopNote) ?? (wasEnded ? 'Its session ended.' : undefined)),
      neverLanding: result.refused,
    });
    const refused = landing.refused || early.refused;
    if (!refused) await result.landTimes?.().then((retimed) => call.session.keepOwning(retimed), logFailure);
    return {
      status,
      refused,
      hadRefusalOrFailedTeardown: refused || connections.refused || onHost.anyDenied,
      failed: false,
      notes,
      cwd,
    };
  } finally {
    early.close();
    if (!isWriteLogHandedOn) writeLog?.close();
    // They lead to all of its changes, and only a process that outlives it could still need them.
    if (!later) hostPrograms.landings = undefined;
    // Failing to tidy up does not undo what has landed.
    await withProgress(call.root, 'Tidying up', () => result.release()).catch(logFailure);
  }
}

/** Runs an admitted command in its session's sandbox, and takes its changes through the gate. */
export async function execute(admitted: AdmittedCommand, launch: Launch): Promise<RunResult> {
  const { call } = admitted;
  try {
    // It is judged again as it starts, too. This spares a command that is denied by now the wait for its turn.
    const why = whyNoLongerAdmitted(admitted);
    if (why !== null) return deniedResult(await call.deny(why));
    return await call.session.during(
      withRoomyHeap(() => inGitTurn(admitted, (indexes) => run(admitted, launch, indexes))),
    );
  } catch (error) {
    await call.record(call.outcome('failed', describeError(error))).catch(() => {});
    return failedResult(error, call.id);
  }
}
