import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { agents } from '../../agents';
import { userPolicyPath } from '../../config/files';
import { PolicyStore } from '../../config/policy-store';
import { LevelDetector } from '../../sandbox/level';
import { carryOver } from '../../setup/carry-over';
import { requireStaged } from '../../setup/draft-readiness';
import { hasChosenDrafts } from '../../setup/drafts-by-default';
import { removeHooks } from '../../setup/hooked-files';
import { unwrapServers } from '../../setup/mcp-wrapping';
import { findRegistries, type Registries } from '../../setup/registries';
import { planDownloads } from '../../setup/registry-rules';
import { applySetup, CONNECT, STARTER, chosenAgents, planSetup, type SetupChoices } from '../../setup/setup';
import { type Additions, planUserPolicy } from '../../setup/user-policy';
import { findFolders, type Folders } from '../../support/folders';
import { Redactor } from '../../trace/redaction/redact';
import { findWorkspace } from '../../workspace/workspace';
import { collect } from '../options';
import { EXIT, print, printJson, say } from '../output';
import { askLine, confirm } from '../prompt';
import { report } from './doctor';
import { offerWrapping, showEdits } from './mcp-wrapping';
import type { PlannedEdit } from '../../protocol/status';

type Mode = Pick<SetupChoices, 'write' | 'drafts'> & { label: string };

const DRAFTS: Mode = {
  write: 'ask',
  drafts: true,
  label: 'In a draft: the agent finishes its task, and nothing lands before my one review',
};
const OF_NEW_POLICY: Mode[] = [
  { write: 'ask', label: 'I review each edit before it lands' },
  { write: 'allow', label: 'Ordinary edits land, and I review them when the turn ends' },
];
const OF_KEPT_POLICY: Mode[] = [{ write: 'ask', label: 'One by one, as the policy says' }];

/** The first is the default. With only one, there is nothing to ask. */
async function askMode(modes: Mode[]): Promise<Mode | undefined> {
  if (modes.length < 2) return undefined;
  const lines = modes.map(({ label }, index) => `  ${index + 1}  ${label}`);
  let question = ["How should an agent's edits land?", ...lines, 'Choose [1] '].join('\n');
  for (; ; question = `Type a number from 1 to ${modes.length}. Choose [1] `) {
    const mode = modes[Number((await askLine(question)) || 1) - 1];
    if (mode) return mode;
  }
}

/** Only a person's own answer may change what happens in their other workspaces, unless they keep a policy for those. */
function mayAddToOwnPolicy(folders: Folders, yes: boolean): boolean {
  return yes ? existsSync(userPolicyPath(folders)) : process.stdin.isTTY;
}

/** The registries to allow downloads from, if the person wants that. */
async function offerRegistries(root: string, folders: Folders, yes = false): Promise<Registries | undefined> {
  if (!mayAddToOwnPolicy(folders, yes)) return undefined;
  const registries = await findRegistries(root, folders.home);
  if (!planDownloads(folders, registries)) return undefined;
  if (yes) return registries;
  const urls = [...registries.npm, ...registries.others, ...registries.git];
  say(`Your tools download from: ${[...new Set(urls.map((url) => new URL(url).host))].join(', ')}`);
  return (await confirm('Let agents download from there without asking?')) ? registries : undefined;
}

/** What the person wants carried over from their agents' own settings. All that is not carried over is named. */
async function offerAllowances(
  root: string,
  folders: Folders,
  choices: SetupChoices,
  yes = false,
): Promise<Additions[]> {
  const accepted: Additions[] = [];
  // A rule for a command may spell out a token.
  const redactor = new Redactor({ patterns: [], secrets: [] });
  for (const agent of chosenAgents(choices, folders).filter((one) => 'allowances' in one)) {
    const offer = carryOver(agent, folders, root);
    for (const sentence of offer.left) say(await redactor.text(sentence));
    if (!planUserPolicy(folders, [offer])) continue;
    const what = `the allow rules, extra folders and variables of ${agent.title}`;
    if (!mayAddToOwnPolicy(folders, yes))
      say(`Airlock does not follow ${what}. To carry them over, run \`airlock init\` on a terminal.`);
    else if (yes || (await confirm(`Carry ${what} over into your own policy?`))) accepted.push(offer);
  }
  return accepted;
}

async function init(options: {
  agent?: string[];
  yes?: boolean;
  json?: boolean;
  wrapMcp?: boolean;
  drafts?: boolean;
}): Promise<void> {
  const { agent, yes, json, drafts } = options;
  const folders = findFolders();
  const workspace = findWorkspace(process.cwd(), folders.home);
  const policies = new PolicyStore(folders);
  const levels = new LevelDetector(folders.state);
  const choices: SetupChoices = { agents: agent, write: 'ask', drafts };
  const writesPolicy = planSetup(workspace, folders, choices).edits.some(
    ({ purpose }) => purpose === STARTER,
  );
  if (drafts) requireStaged(levels);
  if (!yes && !drafts && process.stdin.isTTY) {
    const offersDrafts =
      drafts === undefined && !hasChosenDrafts(workspace, folders) && levels.detect().level === 'staged';
    const mode = await askMode([
      ...(offersDrafts ? [DRAFTS] : []),
      ...(writesPolicy ? OF_NEW_POLICY : OF_KEPT_POLICY),
    ]);
    choices.write = mode?.write ?? choices.write;
    choices.drafts ??= mode?.drafts;
  }
  // A policy with errors cannot be added to. The report at the end names them.
  if (policies.get(workspace).status.errors.length === 0) {
    choices.registries = await offerRegistries(workspace.root, folders, yes);
    choices.carried = await offerAllowances(workspace.root, folders, choices, yes);
  }

  const { edits, digest } = planSetup(workspace, folders, choices);
  // A new hook file runs to hundreds of lines, none of them the person's, and after `--yes` nobody is asked.
  const isBrief = ({ purpose, before }: PlannedEdit): boolean =>
    yes === true && before === null && purpose.startsWith(CONNECT);
  await showEdits(edits.filter((edit) => !isBrief(edit)));
  for (const { purpose, path } of edits.filter(isBrief)) say(`${purpose}: ${path}`);
  if (edits.length > 0 && !yes && !(await confirm('Make these edits?'))) return say('Nothing was changed.');
  applySetup(workspace, folders, policies, choices, digest);
  if (writesPolicy && workspace.gitFolder !== null)
    say(
      'Commit .airlock/ now, or add it to .git/info/exclude. Otherwise `git stash -u` and `git clean` ask about it.',
    );
  if (choices.drafts)
    say(
      "In VS Code's terminal, an agent now starts in a draft. In any other, put `airlock start` before its name.",
    );
  await offerWrapping(workspace.root, folders, options);
  const { failedTrial } = await report(workspace, folders, policies, json);
  if (failedTrial) process.exitCode = EXIT.finding;
}

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .summary('set up this project, and connect your agents')
    .description(
      'Write a starter policy where there is none, and connect your agents. It shows each edit first.',
    )
    .option(
      '--agent <name>',
      `connect this agent, not the detected ones; may be repeated (${agents.map(({ name }) => name).join(', ')})`,
      collect,
    )
    .option('--yes', 'ask nothing; a new policy then has every edit of an agent reviewed')
    .option('--drafts', 'have agents that are started from the editor work in drafts here')
    .option('--no-drafts', 'switch that off again')
    .option('--wrap-mcp', "also put the agents' stdio MCP servers in the sandbox, under the policy")
    .option('--json', "print doctor's JSON at the end")
    .action(init);
}

export function addUninstallCommand(program: Command): void {
  program
    .command('uninstall')
    .summary('disconnect every agent from Airlock')
    .description(
      "Take Airlock's hooks out of every agent's settings, and unwrap MCP servers. Policies and traces stay.",
    )
    .option('--yes', 'accepted for scripts; nothing is asked')
    .option('--json', 'print JSON')
    .action(({ json }: { json?: boolean }) => {
      const { paths: unwrapped, problems } = unwrapServers(findFolders());
      problems.forEach((problem) => say(problem));
      if (problems.length > 0) process.exitCode = EXIT.usage;
      const paths = removeHooks(findFolders());
      if (json) return printJson(unwrapped.length > 0 ? { paths, unwrapped } : { paths });
      print(paths.map((path) => `Removed the hooks from ${path}`).join('\n') || 'No hooks were installed.');
      for (const path of unwrapped) print(`Unwrapped the MCP servers in ${path}`);
    });
}
