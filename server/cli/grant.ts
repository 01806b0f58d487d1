import { Argument, type Command, InvalidArgumentError } from 'commander';
import { duration } from '../../policy-schema/values';
import { type Action, ACTIONS } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import { oneLine } from '../support/text';
import { withDaemon } from './connect';
import { print, printJson } from './output';

interface Options {
  json?: boolean;
}

function parseDuration(text: string): number {
  const lasts = duration.safeParse(text).data;
  if (lasts === undefined) throw new InvalidArgumentError('Give a length of time, such as 90s, 10m or 2h.');
  return lasts;
}

function describe({ id, session, action, pattern, expires, reason }: Grant): string {
  return oneLine(
    `${id}  ${session}  ${action} ${pattern}  until ${expires ?? 'the session ends'}  ${reason}`,
    500,
  );
}

export function addGrantCommand(program: Command): void {
  const grant = program
    .command('grant')
    .description('allow something in one session, and list or revoke such grants');
  grant
    .command('add', { isDefault: true })
    .description('make a grant, and print its id; `add` may be left out')
    .addArgument(new Argument('<action>').choices(ACTIONS))
    .argument('<pattern>', 'as in a rule')
    .requiredOption('--session <id>', 'the open session that gets it')
    .option('--for <time>', 'how long it lasts; by default, as long as the session', parseDuration)
    .option('--reason <text>', 'why, for the trace', 'no reason was given')
    .option('--json', 'print JSON')
    .action(
      (
        action: Action,
        pattern: string,
        options: Options & { session: string; for?: number; reason: string },
      ) =>
        withDaemon(async (client) => {
          const { session, reason } = options;
          const made = await client.request('grant/make', {
            action,
            pattern,
            session,
            reason,
            lasts: options.for,
          });
          if (options.json) printJson(made);
          else print(made.id);
        }),
    );
  grant
    .command('list')
    .description("list the grants of this workspace's open sessions")
    .option('--json', 'print JSON')
    .action(({ json }: Options) =>
      withDaemon(async (client) => {
        for (const one of await client.request('grant/list', { folder: process.cwd() })) {
          if (json) printJson(one);
          else print(describe(one));
        }
      }),
    );
  grant
    .command('revoke <id>')
    .description('end a grant now, and close the connections that needed it')
    .option('--json', 'print JSON')
    .action((id: string, { json }: Options) =>
      withDaemon(async (client) => {
        await client.request('grant/revoke', { id });
        if (json) printJson({ id });
      }),
    );
}
