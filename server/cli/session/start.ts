import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { basename } from 'node:path';
import type { Command } from 'commander';
import { SESSION_VARIABLE } from '../../protocol/transport/endpoint';
import type { ParamsOf } from '../../protocol/messages';
import { describeError, Refusal } from '../../support/errors';
import { withDaemon } from '../connect';
import { parseDuration } from '../options';
import { print, printJson, say } from '../output';

export interface SessionOptions {
  agent?: string;
  task?: string;
  scope?: string;
  parent?: string;
  share?: string;
  for?: number;
  json?: boolean;
}

export function termsOf(options: SessionOptions, agent: string): ParamsOf<'session/start'> {
  const { task, parent, share } = options;
  return { folder: process.cwd(), agent, task, parent, share, scopeFile: options.scope, lasts: options.for };
}

/** Leaves signals to a child that shares this terminal. `passOn` sends it those that the terminal does not. */
export function whileOnTerminal(passOn: (signal: NodeJS.Signals) => void): void {
  for (const name of ['SIGINT', 'SIGQUIT']) process.on(name, () => {});
  for (const name of ['SIGTERM', 'SIGHUP'] as const) process.on(name, () => passOn(name));
}

export async function exitStatusOf(child: ChildProcess, program: string): Promise<number> {
  const [status, signal] = (await once(child, 'exit').catch((error: unknown) => {
    throw new Refusal(`${program} could not be started: ${describeError(error)}`);
  })) as [number | null, NodeJS.Signals];
  return status ?? 128 + constants.signals[signal];
}

async function start([program, ...words]: string[], options: SessionOptions): Promise<void> {
  const terms = termsOf(options, options.agent ?? basename(program ?? 'terminal'));
  const { ticket, ...session } = await withDaemon((client) => client.request('session/start', terms));
  const id = session.session;
  if (program === undefined) return options.json ? printJson({ id, ...session, ticket }) : print(id);

  say(`Airlock: ${id}. It holds an agent whose hooks are set up; \`airlock doctor\` lists those.`);
  try {
    const agent = spawn(program, words, {
      stdio: 'inherit',
      env: { ...process.env, [SESSION_VARIABLE]: ticket },
    });
    whileOnTerminal((signal) => agent.kill(signal));
    process.exitCode = await exitStatusOf(agent, program);
  } finally {
    await withDaemon((client) => client.request('session/leave', { ticket }));
  }
}

export function addSessionOptions(command: Command): Command {
  return command
    .option(
      '--agent <name>',
      'the agent that rules and the trace see (default: the started program, else terminal)',
    )
    .option('--task <name>', 'the task that rules and the trace see')
    .option('--scope <file>', 'a YAML or JSON file that maps actions to patterns; all else is denied')
    .option('--parent <id>', 'the open session whose scope, labels and lifetime hold this one too')
    .option('--share <id>', 'the open session whose sandbox, scope and labels this one shares')
    .option('--for <time>', 'how long it lasts, such as 1h', parseDuration)
    .option('--json', 'print JSON');
}

export function addSessionStartCommand(session: Command): void {
  const command = session
    .command('start')
    .usage('[options] [-- <agent...>]')
    .description('start a session for `airlock run --session` and print its id, or start an agent in it')
    .argument('[agent...]', 'an agent to start in the session, with its arguments');
  addSessionOptions(command).action(start);
}
