import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { basename } from 'node:path';
import type { Command } from 'commander';
import { SESSION_VARIABLE } from '../../protocol/endpoint';
import { describeError, Refusal } from '../../support/errors';
import { withDaemon } from '../connect';
import { parseDuration } from '../options';
import { print, printJson, say } from '../output';

interface Options {
  agent?: string;
  task?: string;
  scope?: string;
  parent?: string;
  share?: string;
  for?: number;
  json?: boolean;
}

/** Runs an agent on this terminal, and gives its exit status. */
async function runAgent([program = '', ...words]: string[], sessionToken: string): Promise<number> {
  const agent = spawn(program, words, {
    stdio: 'inherit',
    env: { ...process.env, [SESSION_VARIABLE]: sessionToken },
  });
  // The terminal sends these two to the agent as well.
  for (const name of ['SIGINT', 'SIGQUIT']) process.on(name, () => {});
  for (const name of ['SIGTERM', 'SIGHUP'] as const) process.on(name, () => agent.kill(name));
  const [status, signal] = (await once(agent, 'exit').catch((error: unknown) => {
    throw new Refusal(`${program} could not be started: ${describeError(error)}`);
  })) as [number | null, NodeJS.Signals];
  return status ?? 128 + constants.signals[signal];
}

async function start(argv: string[], options: Options): Promise<void> {
  const { task, parent, share, json } = options;
  const folder = process.cwd();
  const agent = options.agent ?? basename(argv[0] ?? 'terminal');
  const request = { folder, agent, task, parent, share, scopeFile: options.scope, lasts: options.for };
  const { ticket, ...session } = await withDaemon((client) => client.request('session/start', request));
  const id = session.session;
  if (argv.length === 0) return json ? printJson({ id, ...session, ticket }) : print(id);

  say(`Airlock: ${id}. It holds an agent whose hooks are set up; \`airlock doctor\` lists those.`);
  try {
    process.exitCode = await runAgent(argv, ticket);
  } finally {
    await withDaemon((client) => client.request('session/leave', { ticket }));
  }
}

export function addSessionStartCommand(session: Command): void {
  session
    .command('start')
    .usage('[options] [-- <agent...>]')
    .description('start a session for `airlock run --session` and print its id, or start an agent in it')
    .argument('[agent...]', 'an agent to start in the session, with its arguments')
    .option(
      '--agent <name>',
      'the agent that rules and the trace see (default: the started program, else terminal)',
    )
    .option('--task <name>', 'the task that rules and the trace see')
    .option('--scope <file>', 'a YAML or JSON file that maps actions to patterns; all else is denied')
    .option('--parent <id>', 'the open session whose scope, labels and lifetime hold this one too')
    .option('--share <id>', 'the open session whose sandbox, scope and labels this one shares')
    .option('--for <time>', 'how long it lasts, such as 1h', parseDuration)
    .option('--json', 'print JSON')
    .action(start);
}
