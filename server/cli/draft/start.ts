import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { type Command, Option } from 'commander';
import { agents } from '../../agents';
import type { AgentLaunch, DraftInfo } from '../../protocol/drafts';
import { SESSION_VARIABLE } from '../../protocol/transport/endpoint';
import { descendantsOf, idsOf } from '../../sandbox/processes';
import { setupEnvironment } from '../../sandbox/programs';
import { hasChosenDrafts } from '../../setup/drafts-by-default';
import { describeError, Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { count } from '../../support/text';
import { findWorkspace } from '../../workspace/workspace';
import { withDaemon } from '../connect';
import { EXIT, printJson, say } from '../output';
import {
  addSessionOptions,
  exitStatusOf,
  type SessionOptions,
  termsOf,
  whileOnTerminal,
} from '../session/start';
import { agentCalled, findProgram } from './program';
import { relayToDaemon } from './relay';
import { showingProgress } from '../showing-progress';

interface Options extends SessionOptions {
  draft?: string;
  wherePossible?: boolean;
}

/** In its own process namespace, bubblewrap is process 1 and the agent is the next. */
const AGENT_ID = 2;
const NO_TASK_FLAGS = ['--version', '-v', '-V', '--help', '-h'];

/** Runs the agent in its confinement, and gives its exit status. */
async function runConfined(
  launch: AgentLaunch,
  argv: string[],
  env: Record<string, string>,
): Promise<number> {
  const { draft: id, ticket, words, inputs } = launch;
  let holder = 0;
  const attach = (): Promise<void> =>
    withDaemon(async (client) => {
      await client.request('draft/attach', { id, ticket, argv, env, holder });
    });
  const relay = await relayToDaemon(findFolders().state, launch, attach);
  const [program = '', ...args] = words;
  const child = spawn(program, args, {
    env: setupEnvironment(),
    stdio: ['inherit', 'inherit', 'inherit', 'pipe', 'pipe', 'pipe'],
  });
  const [control, ...channels] = (child.stdio as unknown[]).slice(3) as Duplex[];
  for (const [index, channel] of channels.entries())
    channel.on('error', () => {}).end(Buffer.from(inputs[index] ?? '', 'base64'));
  const exited = exitStatusOf(child, program);
  try {
    const lines = createInterface(control as Duplex).on('error', () => {});
    holder = Number(await Promise.race([once(lines, 'line'), exited.then(() => 0)]));
    if (!holder) throw new Refusal('the draft could not be mounted. Run `airlock doctor`.');
    await attach();
    control?.end('\n');
    const agentsId = (): number | undefined =>
      descendantsOf(holder).find((pid) => idsOf(pid).at(-1) === AGENT_ID);
    whileOnTerminal((signal) => process.kill(agentsId() ?? holder, signal));
    const status = await exited;
    // A daemon that has restarted since the last hook does not know where the agent's login must be copied to.
    await attach().catch(() => {});
    return status;
  } finally {
    child.kill('SIGKILL');
    relay.close();
  }
}

function describeLeft({ id, files, review, agent }: DraftInfo): string[] {
  const program = agentCalled(agent)?.program ?? agent;
  const held = files.length > 0 ? count(files.length, 'changed file') : 'build output or changes to git';
  return [
    `Airlock: nothing has landed of what ${id} holds: ${held}.`,
    `  To review it: ${review ? 'open VS Code, or run `airlock review`' : `airlock draft review ${id}`}`,
    `  To go on:     airlock start --draft ${id} ${program}`,
  ];
}

async function runUnconfined([program = '', ...args]: string[]): Promise<void> {
  const { ELECTRON_RUN_AS_NODE, ...env } = process.env;
  const child = spawn(program, args, { stdio: 'inherit', env });
  whileOnTerminal((signal) => child.kill(signal));
  process.exitCode = await exitStatusOf(child, program);
}

/** Whether a word that was typed for the agent alone should start a draft: it is a task, where the person has chosen drafts. */
async function wantsDraft(agent: string, [first = '']: string[]): Promise<boolean> {
  const upkeep = agentCalled(agent)?.inDraft?.upkeepCommands ?? [];
  // A new draft would have a session of its own, without the scope of the one that the agent is being started in.
  if ([...NO_TASK_FLAGS, ...upkeep].includes(first) || process.env[SESSION_VARIABLE]) return false;
  const [folder, folders] = [process.cwd(), findFolders()];
  if (!hasChosenDrafts(findWorkspace(folder, folders.home), folders)) return false;
  const status = await withDaemon((client) => client.request('workspace/status', { folder }));
  const isConnected = status.agents.some(({ name, state }) => name === agent && state !== 'not set up');
  const obstacle = [
    !status.policy.governed && 'no policy governs this folder',
    !isConnected && 'it is not connected',
    status.enforcement.level !== 'staged' && 'that needs level staged',
  ].find(Boolean);
  if (obstacle) say(`Airlock: ${agent} starts with no draft, because ${obstacle}. See \`airlock doctor\`.`);
  return !obstacle;
}

async function start([word = '', ...args]: string[], options: Options): Promise<void> {
  const argv = [findProgram(word, findFolders().state), ...args];
  const agent = agentCalled(options.agent ?? word)?.name ?? options.agent ?? basename(word);
  if (options.wherePossible && !(await wantsDraft(agent, args))) return runUnconfined(argv);

  const { ELECTRON_RUN_AS_NODE, ...env } = process.env as Record<string, string>;
  const request = { ...termsOf(options, agent), id: options.draft, argv, env, pid: process.pid };
  const launch = await withDaemon((client) =>
    showingProgress(client, process.cwd(), client.request('draft/start', request)),
  );
  const { draft: id, session, notes } = launch;
  for (const note of notes) say(`Airlock: ${note}`);
  if (options.json) printJson({ id, session });
  else say(`Airlock: working in ${id}. Nothing lands before you review it.`);
  try {
    process.exitCode = await runConfined(launch, argv, env);
  } catch (error) {
    say(`airlock: ${describeError(error)}`);
    process.exitCode = EXIT.failed;
  }
  const left = await withDaemon((client) =>
    showingProgress(client, process.cwd(), client.request('draft/leave', { id })),
  );
  for (const line of [
    ...left.notes.map((note) => `Airlock: ${note}`),
    ...(left.draft ? describeLeft(left.draft) : []),
  ])
    say(line);
}

/** The programs of the agents that can work in a draft. */
export const draftPrograms = agents.flatMap(({ program, inDraft }) => (inDraft && program) ?? []);

export function addStartCommand(program: Command): void {
  const command = program
    .command('start')
    .usage('[options] [--] <agent...>')
    .summary('let an agent work in a draft, which you review at the end')
    .description(
      "Run an agent in a draft, a private view of the project. It sees its own changes, and none reaches your files before you review it. Exits with the agent's status.",
    )
    .argument('<agent...>', `${draftPrograms.join(', ')}, with any arguments`)
    .passThroughOptions()
    .option('--draft <id>', 'go on with this draft')
    // The scripts that stand in for agents in an editor's terminal pass this.
    .addOption(new Option('--where-possible').hideHelp());
  addSessionOptions(command).action(start);
}
