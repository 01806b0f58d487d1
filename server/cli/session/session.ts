import type { Command } from 'commander';
import { describeScopes } from '../../protocol/scope';
import type { FreezeSummary, SessionInfo } from '../../protocol/session-messages';
import { byteSize, dateAndTime } from '../../trace-view/formats';
import { Refusal } from '../../support/errors';
import { count, oneLine, shellQuote } from '../../support/text';
import { withDaemon } from '../connect';
import { describeGrant } from './grant';
import { EXIT, print, printJson, say } from '../output';
import { addSessionStartCommand } from './start';

interface Options {
  json?: boolean;
}

const nameOf = ({ session, agent, task }: SessionInfo | FreezeSummary): string =>
  oneLine([session, agent, task ?? ''].join('  '));

function describeSession(info: SessionInfo): string {
  const { frozen, parent, expires, labels, scopes } = info;
  const facts = [
    frozen && `frozen: ${frozen}`,
    parent && `parent: ${parent}`,
    expires && `expires: ${dateAndTime(expires)}`,
    labels.length > 0 && `labels: ${labels.join(', ')}`,
    scopes.length > 0 && `scope: ${describeScopes(scopes)}`,
  ];
  return [nameOf(info), ...facts.flatMap((fact) => (fact ? `[${oneLine(fact, 500)}]` : []))].join('  ');
}

function describeFreeze(summary: FreezeSummary): string {
  const { hosts, hostCommands, tools, session, workspace } = summary;
  const outside = [
    ...hosts.map(
      ({ host, sent }) => `host     ${host}: ${sent === null ? 'size not known' : `${byteSize(sent)} sent`}`,
    ),
    ...hostCommands.map((command) => `command  ${command}`),
    ...tools.map(({ tool, calls }) => `tool     ${tool}: ${count(calls, 'call')}`),
  ];
  const place = workspace === process.cwd() ? '' : `cd ${shellQuote(workspace)} && `;
  return [
    `Frozen: ${nameOf(summary).trim()}`,
    outside.length > 0
      ? 'This had already reached the outside:'
      : 'Its trace shows nothing that reached the outside.',
    ...outside.map((line) => `  ${oneLine(line, 300)}`),
    `To export its trace: ${place}airlock trace export --session ${session} -o ${session}.html`,
  ].join('\n');
}

function reportProblems(problems: string[]): void {
  for (const problem of problems) {
    say(`The teardown failed: ${problem}`);
    process.exitCode = EXIT.finding;
  }
}

async function freeze(id: string | undefined, { all, json }: Options & { all?: boolean }): Promise<void> {
  if ((id === undefined) === !all) throw new Refusal("give either a session's id or --all");
  const summaries = await withDaemon((client) =>
    client.request('session/freeze', id === undefined ? { all: true } : { session: id }),
  );
  if (summaries.length === 0) say('No session is open.');
  if (all) say('Any pause or lunch switch has ended.');
  for (const summary of summaries) {
    if (json) printJson({ id: summary.session, ...summary });
    else print(describeFreeze(summary));
    reportProblems(summary.problems);
  }
  const standing = new Set(summaries.flatMap((summary) => summary.standing.map(describeGrant)));
  if (json || standing.size === 0) return;
  print('These grants still hold for new sessions. To end one: airlock grant revoke ID');
  for (const line of standing) print(`  ${line}`);
}

export function addSessionCommand(program: Command): void {
  const session = program
    .command('session')
    .summary("start, list, end or freeze agents' sessions")
    .description("Start, list, end or freeze sessions. A session is one agent's work on one task.");
  addSessionStartCommand(session);
  session
    .command('list')
    .description("list this workspace's open sessions")
    .option('--json', 'print JSON')
    .action(({ json }: Options) =>
      withDaemon(async (client) => {
        for (const info of await client.request('session/list', { folder: process.cwd() })) {
          if (json) printJson({ id: info.session, ...info });
          else print(describeSession(info));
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
        reportProblems(problems);
      }),
    );
  session
    .command('freeze [id]')
    .description('stop a session and its children for good, and say what had reached the outside')
    .option('--all', 'every open session, in every workspace; it also ends pauses and the lunch switch')
    .option('--json', 'print JSON')
    .action(freeze);
}
