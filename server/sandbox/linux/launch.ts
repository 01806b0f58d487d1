// Starts one command. A first process joins the session's namespaces, takes a copy of its mounts, mounts the
// command's overlays (mount-overlays.sh) and becomes bubblewrap. bubblewrap's child builds the command's view, gives
// up every capability, says that it is ready (start-command.sh), and becomes the command when the daemon answers.
// bubblewrap itself stays outside the process namespace, and exits with the command's status.

import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, readFileSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { oneLine } from '../../support/text';
import { commandEnvironment, mergeVariables } from '../environment';
import { tryLstat } from '../files';
import { setupEnvironment } from '../programs';
import type { Command, SandboxOptions, TerminalSize } from '../sandbox';
import { inTerminal, resizeRequest, signalRequest } from '../terminal';
import type { InheritedDescriptors } from './inherited-descriptors';
import mountOverlaysScript from './mount-overlays.sh';
import startCommandScript from './start-command.sh';
import { commandArguments, procArguments } from './namespace-arguments';
import { CommandOutput } from './command-output';
import type { Root } from './view/roots';
import { systemCallFilter } from './seccomp';
import type { SessionNamespaces } from './session-namespaces';
import type { View } from './view/view';
import { CommandProcesses } from './processes/command-processes';
import type { ProcessNamespace } from './processes/process-namespace';

const [CONTROL, TERMINAL, ARGUMENTS, FILTER, INFO] = [3, 4, 5, 6, 7];
/** The kernel's limit counts threads too, so it only backs up the count of processes. */
const THREADS_PER_PROCESS = 16;
/** Helpers often end just after their command, and should not count as outliving it. */
const HELPERS_GRACE_MILLISECONDS = 200;

/** A command whose sandbox is built, and which waits for `start`. */
export interface LaunchedCommand {
  stdin: Writable;
  stdout: CommandOutput;
  stderr: CommandOutput;
  /** Leads to the overlays as they are mounted for this command. */
  outside: string;
  processes: CommandProcesses;
  start(): void;
  signal(name: NodeJS.Signals): void;
  resize(size: TerminalSize): void;
  /** Ends every process. */
  kill(): void;
  /** The command has ended. `survivors` is false only where no process of it is left. */
  finished: Promise<{ status: number; survivors: boolean }>;
  /** Every process has ended. */
  gone: Promise<void>;
}

/** A command's first process. It joins the session while the daemon works out the view. */
export interface StartingCommand {
  build(view: View): Promise<LaunchedCommand>;
  /** Ends it, where it will not be built. */
  abandon(): Promise<unknown>;
}

function sandboxArguments(
  options: SandboxOptions,
  command: Command,
  view: View,
  procMount: string,
  hasFilter: boolean,
): string {
  const env = {
    // Root's tar restores owners, and the sandbox has no other user.
    ...(process.getuid?.() === 0 && { TAR_OPTIONS: '--no-same-owner' }),
    PATH: '/usr/local/bin:/usr/bin:/bin',
    ...mergeVariables(view.env, commandEnvironment(command), view.forcedEnv),
    HOME: options.home,
    TMPDIR: '/tmp',
  };
  const words = [
    ...commandArguments(),
    ...(hasFilter ? ['--seccomp', `${FILTER}`] : ['--disable-userns']),
    [
      '--info-fd',
      `${INFO}`,
      ...procArguments(procMount),
      ...view.mounts,
      '--chdir',
      command.cwd,
      '--unsetenv',
      'OLDPWD',
    ],
    ...Object.entries(env).flatMap(([name, value]) => ['--setenv', name, value]),
  ].flat();
  return argumentsText(words);
}

/** Spells words as bubblewrap's `--args` reads them. */
export function argumentsText(words: string[]): string {
  // A NUL ends a word, so what followed it would be taken for an option.
  if (words.some((word) => word.includes('\0')))
    throw new Refusal('A path or variable holds a NUL character.');
  return words.map((word) => `${word}\0`).join('');
}

function initArguments(command: Command, staged: Root[]): string[] {
  const copies = command.renames.filter(
    (folder) =>
      staged.some(({ path }) => path !== folder && isWithin(path, folder)) &&
      tryLstat(command.draft?.locate(folder) ?? folder)?.isDirectory(),
  );
  const threads = Math.min(command.plan.limits.processes * THREADS_PER_PROCESS, 2 ** 22);
  const argv = command.terminal ? inTerminal(command.argv, command.terminal, TERMINAL) : command.argv;
  return [
    '/bin/sh',
    '-c',
    startCommandScript,
    'airlock',
    `${threads}`,
    `${copies.length}`,
    ...copies,
    ...argv,
  ];
}

export async function launch(
  session: SessionNamespaces,
  namespace: ProcessNamespace,
  options: SandboxOptions,
  run: string,
  command: Command,
  staged: Root[],
  inherited: InheritedDescriptors,
): Promise<StartingCommand> {
  const filter = systemCallFilter();
  const argv = [
    [...(await session.joinArguments()), ...namespace.joinArguments, `--wd=/proc/${await session.pid}/cwd`],
    [
      'unshare',
      '--mount',
      '--propagation',
      'unchanged',
      '/bin/sh',
      '-c',
      mountOverlaysScript,
      'airlock',
      run,
    ],
    [session.bubblewrap, '--args', `${ARGUMENTS}`, ...initArguments(command, staged)],
  ].flat();

  const pipes = await session.pipes();
  const stdin = new Socket({ fd: pipes.stdin.daemon, readable: false, writable: true }).on('error', () => {});
  const [stdout, stderr] = [new CommandOutput(pipes.stdout.daemon), new CommandOutput(pipes.stderr.daemon)];
  const theirs = [pipes.stdin.command, pipes.stdout.command, pipes.stderr.command];
  let child: ChildProcess;
  try {
    child = inherited.without(
      [...theirs, 'pipe', command.terminal ? 'pipe' : 'ignore', 'pipe', filter ? 'pipe' : 'ignore'],
      (stdio) => spawn('nsenter', argv, { cwd: '/', env: setupEnvironment(), detached: true, stdio }),
    );
  } catch (error) {
    stdin.destroy();
    for (const output of [stdout, stderr]) output.stream.destroy();
    throw error;
  } finally {
    for (const descriptor of theirs) closeSync(descriptor);
  }

  const channels = [...child.stdio] as (Duplex | null)[];
  for (const channel of channels) channel?.on('error', () => {});
  const control = channels[CONTROL] as Duplex;
  channels[FILTER]?.end(filter);

  let hasExited = false;
  const exited = new Promise<number>((resolve) => {
    child.on('error', () => resolve(127));
    child.on('exit', (status, signal) => resolve(status ?? 128 + (signal ? constants.signals[signal] : 0)));
  }).finally(() => {
    hasExited = true;
    for (const channel of channels) channel?.destroy();
  });
  const lines = createInterface(control).on('error', () => {});
  const nextLine = (): Promise<string> => new Promise((resolve) => lines.once('line', resolve));

  function abandon(): Promise<unknown> {
    child.kill('SIGKILL');
    stdin.destroy();
    for (const output of [stdout, stderr]) output.end();
    return exited;
  }

  async function build(view: View): Promise<LaunchedCommand> {
    writeFileSync(join(options.folder, run, 'fstab'), view.fstab);
    channels[ARGUMENTS]?.end(
      sandboxArguments(options, command, view, namespace.procMount, filter !== undefined),
    );
    control.write('\n');
    if ((await Promise.race([nextLine(), exited])) !== 'ready') {
      void abandon();
      const cause = oneLine((await text(stderr.stream)).trim(), 400);
      throw new Refusal(`The sandbox could not be set up, so the command did not run: ${cause}`);
    }

    const info = JSON.parse(readFileSync(join(options.folder, run, 'info'), 'utf8')) as {
      'child-pid': number;
    };
    const processes = new CommandProcesses(namespace, info['child-pid']);
    const finished = exited.then(async (status) => ({
      status,
      survivors: await processes.outlast(HELPERS_GRACE_MILLISECONDS),
    }));
    const gone = finished.then(async ({ survivors }) => {
      if (survivors) await processes.outlast(Infinity);
      processes.close();
      stdin.destroy();
    });
    return {
      stdin,
      stdout,
      stderr,
      outside: `/proc/${child.pid}/root`,
      processes,
      start() {
        stdout.start();
        stderr.start();
        control.write('\n');
      },
      signal(name) {
        if (name === 'SIGKILL') processes.kill();
        else if (command.terminal) channels[TERMINAL]?.write(signalRequest(name));
        else if (!hasExited) processes.signalGroup(name);
      },
      resize: (size) => void channels[TERMINAL]?.write(resizeRequest(size)),
      kill: () => processes.kill(),
      finished,
      gone,
    };
  }
  return { build, abandon };
}
