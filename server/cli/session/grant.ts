import { Argument, type Command, Option } from 'commander';
import { type Action, ACTIONS } from '../../protocol/decision';
import type { Grant } from '../../protocol/grants';
import { oneLine } from '../../support/text';
import { withDaemon } from '../connect';
import { parseBreak, parseDuration } from '../options';
import { print, printJson } from '../output';

interface Options {
  json?: boolean;
}

interface AddOptions extends Options {
  session?: string;
  always?: boolean;
  for?: number;
  reason: string;
}

export function describeGrant({
  id,
  session,
  action,
  pattern,
  expires,
  reason,
  approver,
  lunch,
}: Grant): string {
  const scope = lunch ? 'every reversible edit' : `${action} ${pattern}`;
  const end = expires ?? (session ? 'the session ends' : 'revoked');
  return oneLine(
    `${id}  ${session ?? 'all sessions'}  ${scope}  until ${end}  ${reason}  by ${approver}`,
    500,
  );
}

function printMade(made: Grant, { json }: Options): void {
  if (json) printJson(made);
  else print(made.id);
}

export function addGrantCommand(program: Command): void {
  const grant = program
    .command('grant')
    .summary('allow something without editing the policy')
    .description(
      'Allow something in one session or always, without editing the policy, and list or revoke such grants.',
    );
  grant
    .command('add', { isDefault: true })
    .description('make a grant, and print its id; `add` may be left out')
    .addArgument(new Argument('<action>').choices(ACTIONS))
    .argument('<pattern>', 'as in a rule, such as docs, "npm test" or example.com')
    .option(
      '--session <id>',
      'the open session that gets it, from `airlock session list`; needed unless --always',
    )
    .option(
      '--for <time>',
      'how long it lasts, such as 10m; by default, as long as the session',
      parseDuration,
    )
    .addOption(
      new Option(
        '--always',
        "for every session in this repository's worktrees, until it is revoked",
      ).conflicts(['session', 'for']),
    )
    .option('--reason <text>', 'why, for the trace', 'no reason was given')
    .option('--json', 'print JSON')
    .action((action: Action, pattern: string, options: AddOptions, command: Command) => {
      const { session, reason } = options;
      if (session === undefined && !options.always)
        command.error("error: required option '--session <id>' not specified");
      return withDaemon(async (client) => {
        const made =
          session === undefined
            ? client.request('grant/always', { action, pattern, reason, folder: process.cwd() })
            : client.request('grant/make', { action, pattern, reason, session, lasts: options.for });
        printMade(await made, options);
      });
    });
  grant
    .command('lunch')
    .description('let every reversible edit in this repository land for a while, and print the id to revoke')
    .requiredOption('--for <time>', 'how long, such as 15m, up to 24h', parseBreak)
    .option('--reason <text>', 'why, for the trace')
    .option('--json', 'print JSON')
    .action((options: Options & { for: number; reason?: string }) =>
      withDaemon(async (client) => {
        const wanted = { folder: process.cwd(), lasts: options.for, reason: options.reason };
        printMade(await client.request('grant/lunch', wanted), options);
      }),
    );
  grant
    .command('list')
    .description("list the grants of this workspace's open sessions, and those for all sessions")
    .option('--json', 'print JSON')
    .action(({ json }: Options) =>
      withDaemon(async (client) => {
        for (const one of await client.request('grant/list', { folder: process.cwd() })) {
          if (json) printJson(one);
          else print(describeGrant(one));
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
