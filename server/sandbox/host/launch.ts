import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { type Readable, Writable } from 'node:stream';
import { promisify } from 'node:util';
import { describeError, Refusal } from '../../support/errors';
import type { Command } from '../sandbox';
import { inTerminal } from '../terminal';
import startScript from './start-command.sh';
import { windowsWords } from './windows-start';
import { findSystemProgram, setupEnvironment } from '../programs';

export interface Launched {
  child: ChildProcess;
  pid: number;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Takes requests to resize the command's terminal or to send a signal, where it has a terminal. */
  control: Writable | undefined;
  /** A terminal has a process group of its own, whose number the command writes to this file. */
  groupFile: string | undefined;
}

const CONTROL = 3;
const OUTPUTS = ['out', 'err'];

/**
 * Makes real pipes for the outputs. Node's own are sockets, which Linux cannot open again as /dev/stdout or
 * /dev/stderr.
 */
async function openPipes(prefix: string): Promise<{ reader: Socket; writer: number }[]> {
  if (process.platform !== 'linux') return [];
  const paths = OUTPUTS.map((name) => `${prefix}.${name}`);
  await promisify(execFile)('mkfifo', ['-m', '600', ...paths], {
    env: setupEnvironment(),
  });
  return paths.map((path) => {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(path, constants.O_WRONLY);
    rmSync(path);
    return { reader: new Socket({ fd, writable: false }), writer };
  });
}

function wrap({ argv, terminal, plan }: Command, groupFile: string | undefined): string[] {
  const blocks = Math.min(Math.ceil(plan.limits.disk / 1024), 2 ** 40);
  const bash = findSystemProgram('bash') ?? 'bash';
  const words = [bash, '--norc', '-c', startScript, 'airlock', `${blocks}`, groupFile ?? '', ...argv];
  return terminal && groupFile ? inTerminal(words, terminal, CONTROL) : words;
}

/** Starts a command in a process group of its own, with exactly `env`. Its own files' names start with `prefix`. */
export async function launch(
  command: Command,
  env: Record<string, string>,
  prefix: string,
): Promise<Launched> {
  const isWindows = process.platform === 'win32';
  const groupFile = command.terminal && !isWindows ? `${prefix}.group` : undefined;
  const onWindows = isWindows ? windowsWords(command.argv, env, command.cwd) : undefined;
  const [program = '', ...words] = onWindows?.words ?? wrap(command, groupFile);
  const pipes = await openPipes(prefix);
  try {
    const child = spawn(program, words, {
      cwd: command.cwd,
      env,
      detached: !isWindows,
      windowsHide: true,
      windowsVerbatimArguments: onWindows?.verbatim,
      stdio: ['pipe', pipes[0]?.writer ?? 'pipe', pipes[1]?.writer ?? 'pipe', groupFile ? 'pipe' : 'ignore'],
    });
    const { pid, stdin } = child;
    if (pid === undefined) await once(child, 'spawn');
    const [stdout, stderr] = [pipes[0]?.reader ?? child.stdout, pipes[1]?.reader ?? child.stderr];
    if (pid === undefined || !stdin || !stdout || !stderr) throw new Error('it has no streams');
    const extra = child.stdio[CONTROL];
    const control = extra instanceof Writable ? extra : undefined;
    // A command need not read its input.
    for (const stream of [stdin, control]) stream?.on('error', () => {});
    return { child, pid, stdin, stdout, stderr, control, groupFile };
  } catch (error) {
    for (const { reader } of pipes) reader.destroy();
    throw new Refusal(`The command could not start in ${command.cwd}: ${describeError(error)}.`);
  } finally {
    for (const { writer } of pipes) closeSync(writer);
  }
}
