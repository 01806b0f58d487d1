import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { agents } from '../../agents';
import { userPolicyPath } from '../../config/files';
import { PolicyStore } from '../../config/policy-store';
import { carryOver } from '../../setup/carry-over';
import { removeHooks } from '../../setup/hooked-files';
import { unwrapServers } from '../../setup/mcp-wrapping';
import { findRegistries, type Registries } from '../../setup/registries';
import { planDownloads } from '../../setup/registry-rules';
import { applySetup, STARTER, chosenAgents, planSetup, type SetupChoices } from '../../setup/setup';
import { type Additions, planUserPolicy } from '../../setup/user-policy';
import { findFolders, type Folders } from '../../support/folders';
import { Redactor } from '../../trace/redaction/redact';
import { findWorkspace } from '../../workspace/workspace';
import { collect } from '../options';
import { EXIT, print, printJson, say } from '../output';
import { askLine, confirm } from '../prompt';
import { report } from './doctor';
import { offerWrapping, showEdits } from './mcp-wrapping';

const QUESTION = `How should an agent's edits land?
  1  I review each edit before it lands
  2  Ordinary edits land, and I look over the net diff afterwards
Choose [1] `;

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
}): Promise<void> {
  const { agent, yes, json } = options;
  const folders = findFolders();
  const workspace = findWorkspace(process.cwd(), folders.home);
  const policies = new PolicyStore(folders);
  const choices: SetupChoices = { agents: agent, write: 'ask' };
  const writesPolicy = planSetup(workspace, folders, choices).edits.some(
    ({ purpose }) => purpose === STARTER,
  );
  if (writesPolicy && !yes && process.stdin.isTTY && (await askLine(QUESTION)) === '2')
    choices.write = 'allow';
  // A policy with errors cannot be added to. The report at the end names them.
  if (policies.get(workspace).status.errors.length === 0) {
    choices.registries = await offerRegistries(workspace.root, folders, yes);
    choices.carried = await offerAllowances(workspace.root, folders, choices, yes);
  }

  const { edits, digest } = planSetup(workspace, folders, choices);
  await showEdits(edits);
  if (edits.length > 0 && !yes && !(await confirm('Make these edits?'))) return say('Nothing was changed.');
  applySetup(workspace, folders, policies, choices, digest);
  if (writesPolicy && workspace.gitFolder !== null)
    say(
      'Commit .airlock/ now, or add it to .git/info/exclude. Otherwise `git stash -u` and `git clean` ask about it.',
    );
  await offerWrapping(workspace.root, folders, options);
  const { failedTrial } = await report(workspace, folders, policies, json);
  if (failedTrial) process.exitCode = EXIT.finding;
}

export function addInitCommands(program: Command): void {
  program
    .command('init')
    .description('write and trust a starter policy where there is none, and connect agents')
    .option(
      '--agent <name>',
      `connect this agent, not the detected ones; may be repeated (${agents.map(({ name }) => name).join(', ')})`,
      collect,
    )
    .option('--yes', 'ask nothing; a new policy then has every edit of an agent reviewed')
    .option('--wrap-mcp', "also put the agents' stdio MCP servers in the sandbox, behind the gate")
    .option('--json', "print doctor's JSON at the end")
    .action(init);

  program
    .command('uninstall')
    .description(
      "take Airlock's hooks out of every agent's settings, and unwrap MCP servers; policies and traces stay",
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
