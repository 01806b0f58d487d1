import type { Command } from 'commander';
import type { SessionIdentity } from '../protocol/trace';
import { oneLine } from '../support/text';
import { withDaemon } from './connect';
import { EXIT, print, printJson, say } from './output';

interface Options {
  json?: boolean;
}

function printSession(identity: SessionIdentity, text: string, { json }: Options): void {
  if (json) printJson({ id: identity.session, ...identity });
  else print(text);
}

export function addSessionCommand(program: Command): void {
  const session = program.command('session').description('sessions, whose commands share a sandbox');
  const folder = (): string => process.cwd();

  session
    .command('start')
    .description('start a session for `airlock run --session`, and print its id')
    .option('--agent <name>', 'the agent that rules and the trace see', 'terminal')
    .option('--task <name>', 'the task that rules and the trace see')
    .option('--json', 'print JSON')
    .action((options: Options & { agent: string; task?: string }) =>
      withDaemon(async (client) => {
        const identity = await client.request('session/start', {
          folder: folder(),
          agent: options.agent,
          task: options.task,
        });
        printSession(identity, identity.session, options);
      }),
    );
  session
    .command('list')
    .description("list this workspace's open sessions")
    .option('--json', 'print JSON')
    .action((options: Options) =>
      withDaemon(async (client) => {
        for (const identity of await client.request('session/list', { folder: folder() })) {
          printSession(
            identity,
            oneLine([identity.session, identity.agent, identity.task ?? ''].join('  ')),
            options,
          );
        }
      }),
    );
  session
    .command('end <id>')
    .description('end a session: its processes stop, and its temporary files and grants go')
    .option('--json', 'print JSON')
    .action((id: string, { json }: Options) =>
      withDaemon(async (client) => {
        const problems = await client.request('session/end', { session: id });
        if (json) printJson({ id, problems });
        for (const problem of problems) {
          say(`The teardown failed: ${problem}`);
          process.exitCode = EXIT.finding;
        }
      }),
    );
}
