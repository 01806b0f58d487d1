import type { Command } from 'commander';
import { isConfirming } from '../../agents/common/setup/hook-entries';
import { PolicyStore } from '../../config/policy-store';
import { workspacePolicyPath } from '../../config/starter';
import { Candidate } from '../../language/candidate';
import { Surroundings } from '../../language/surroundings';
import { lintRules } from '../../policy/lints/layer';
import type { Policy } from '../../policy/policy';
import type { Level, PolicyStatus } from '../../protocol/decision';
import type { AgentStatus, Enforcement, Problem } from '../../protocol/status';
import { LevelDetector } from '../../sandbox/level';
import { type PauseAndLunch, pauseAndLunchOf } from '../../sessions/pause-and-lunch';
import { agentNamed, readSettings } from '../../setup/agents';
import { damagedLaunchers, installLaunchers } from '../../setup/launchers/launchers';
import { workspaceStatus } from '../../setup/status';
import { describeError } from '../../support/errors';
import { findFolders, type Folders } from '../../support/folders';
import { count } from '../../support/text';
import { findWorkspace, type Workspace } from '../../workspace/workspace';
import { EXIT, print, printJson, say } from '../output';
import { failedTrials } from './hook-trials';
import { missingTerminal } from '../../sandbox/linux/fixes';
import { lacksTerminalProgram } from '../../sandbox/programs';
import { tryCommand } from '../../sandbox/trial';

function policyProblems({ governed, errors, untrusted }: PolicyStatus): Problem[] {
  if (!governed)
    return [
      { message: 'No policy governs this workspace, so hooks give no opinion.', fix: 'Run `airlock init`.' },
    ];
  const problems = errors.map(({ file, range, message }) => ({
    message: `${file}:${range.start.line + 1}: ${message}`,
    fix: 'Correct it. Until then the last good policy holds, or, with none, everything is denied.',
  }));
  if (untrusted?.isRemoval)
    return [
      ...problems,
      {
        message: "The workspace's policy file has been deleted. Its last trusted version is still in force.",
        fix: 'Run `airlock init` to bring the file back. `airlock policy trust` would end its rules instead.',
      },
    ];
  return untrusted
    ? [
        ...problems,
        {
          message: "The workspace's policy is not trusted as it stands.",
          fix: 'Run `airlock policy trust`.',
        },
      ]
    : problems;
}

const SHADOW_FIXES: Record<string, string> = {
  'never-decides': 'If that is not meant, narrow the stricter rule, or give it an `except`.',
  'search-limit': 'Merge rules that overlap, or try the later ones with `airlock check`.',
};

/** `policy lint` looks at a file alone, so it cannot tell which of its rules this machine's other layers outrank. */
function shadowedRules(workspace: Workspace, folders: Folders, level: Level): Problem[] {
  const candidate = new Candidate(workspacePolicyPath(workspace.root), workspace, new Surroundings(folders));
  if (!candidate.isValid) return [];
  const foundUnder = (policy: Policy): Problem[] =>
    lintRules({ layer: candidate.layer, policy, level, places: candidate.places }).flatMap(
      ({ code, file, range, message }) => {
        const fix = SHADOW_FIXES[code];
        return fix ? [{ message: `${file}:${range.start.line + 1}: ${message}`, fix }] : [];
      },
    );
  const alone = new Set(foundUnder(candidate.alone()).map(({ message }) => message));
  return foundUnder(candidate.inPlace()).filter(({ message }) => !alone.has(message));
}

type Row = [name: string, value: string, problems: Problem[]];

function pauseAndLunchRows({ paused, lunch }: PauseAndLunch): Row[] {
  const rows: Row[] = [];
  if (paused) {
    const message = 'Airlock is paused, so hooks give no opinion.';
    rows.push(['Paused', `until ${paused.until}`, [{ message, fix: 'Run `airlock pause --end`.' }]]);
  }
  if (lunch) {
    const message = 'The lunch switch is on, so reversible edits land without a review.';
    rows.push([
      'Lunch',
      `until ${lunch.until}`,
      [{ message, fix: `Run \`airlock grant revoke ${lunch.grant}\`.` }],
    ]);
  }
  return rows;
}

/** Writes the launchers again, which also follows a Node that has moved. Returns a row where that fails. */
function repairLaunchers(folders: Folders): Row[] {
  const damaged = damagedLaunchers(folders);
  let message: string | undefined;
  try {
    installLaunchers(folders);
    const [still] = damagedLaunchers(folders);
    message = still && `${still} is damaged, and so is the copy that it came from.`;
  } catch (error) {
    if (damaged.length > 0) message = `${damaged[0]} cannot be written again: ${describeError(error)}.`;
  }
  const fix = 'Mend that cause, or install Airlock again. Then run `airlock doctor`.';
  if (message) return [['Launchers', 'damaged', [{ message, fix }]]];
  if (damaged.length > 0)
    say(`Wrote ${count(damaged.length, 'file')} of Airlock's own again: ${damaged.join(', ')}`);
  return [];
}

/** Advises on a hook line without `--confirm`. Such a line works, so it does not make `doctor` fail. */
function lineAdvice({ name, state }: AgentStatus, folders: Folders): Problem[] {
  if (state === 'not set up') return [];
  const agent = agentNamed(name);
  const lines = agent.installedLines(readSettings(agent, folders).settings);
  if (lines.every(({ canBlock, line }) => !canBlock || isConfirming(line))) return [];
  const fix = agent.unconfirmedLineFix?.(folders) ?? `Run \`airlock init --agent ${name}\`.`;
  return [
    { message: 'Its hook line is of an earlier form, which lets calls through if Airlock is damaged.', fix },
  ];
}

/** The level counts only if a real command runs at it in this workspace. */
async function afterTrial(found: Enforcement, workspace: Workspace, folders: Folders): Promise<Enforcement> {
  if (found.level === 'checked' || found.refusesCommands) return found;
  const problem = await tryCommand(found.level, workspace, folders);
  return problem ? { level: found.level, problem, refusesCommands: true } : found;
}

interface Findings {
  /** An installed hook did not deny its decoy. */
  failedTrial: boolean;
  needsAttention: boolean;
  /** Whether any problem was printed, even one that needs no attention. */
  hasProblems: boolean;
}

/** Tries the installed hooks, and prints the state of a workspace. */
export async function report(
  workspace: Workspace,
  folders: Folders,
  policies: PolicyStore,
  json = false,
  triesCommand = false,
): Promise<Findings> {
  const levels = new LevelDetector(folders.state);
  const hasHooks = workspaceStatus(workspace, folders, policies, levels).agents.some(
    ({ state }) => state !== 'not set up',
  );
  const launcherRows = hasHooks ? repairLaunchers(folders) : [];
  const status = {
    ...workspaceStatus(workspace, folders, policies, levels),
    ...pauseAndLunchOf(workspace, folders),
  };
  if (triesCommand) status.enforcement = await afterTrial(status.enforcement, workspace, folders);
  const failures = await failedTrials(status.agents, folders, workspace.root);
  status.agents = status.agents.map((agent) => {
    const failure = failures.get(agent.name);
    return failure ? { ...agent, state: 'not set up', problems: [failure, ...agent.problems] } : agent;
  });
  const { enforcement, policy, agents } = status;
  const shadowed = policy.governed ? shadowedRules(workspace, folders, enforcement.level) : [];
  const absent = agents.filter(
    ({ detected, state, problems }) => !detected && state === 'not set up' && problems.length === 0,
  );
  const present = agents.filter((agent) => !absent.includes(agent));
  const rows: Row[] = [
    ['Workspace', workspace.root, []],
    [
      'Level',
      enforcement.refusesCommands ? `none: commands cannot run at ${enforcement.level}` : enforcement.level,
      [
        ...(enforcement.problem ? [enforcement.problem] : []),
        ...(lacksTerminalProgram() ? [missingTerminal()] : []),
      ],
    ],
    [
      'Policy',
      policy.governed ? policy.files.join(', ') : 'not governed',
      [...policyProblems(policy), ...shadowed],
    ],
    ...(status.drafts.byDefault
      ? [['Drafts', 'for agents that are started from the editor', []] as Row]
      : []),
    ...pauseAndLunchRows(status),
    ...launcherRows,
    ...present.map((agent): Row => [
      agent.title,
      agent.state,
      [...agent.problems, ...lineAdvice(agent, folders)],
    ]),
  ];
  if (absent.length > 0) rows.push(['Not found', absent.map(({ title }) => title).join(', '), []]);
  const width = Math.max(12, ...rows.map(([name]) => name.length + 1));
  const problems = rows.flatMap((row) => row[2]);
  if (json) printJson({ level: enforcement.level, ...status, problems });
  for (const [name, value, ofRow] of json ? [] : rows) {
    print(`${name.padEnd(width)} ${value}`);
    for (const { message, fix } of ofRow) print(`  ${message}\n  Fix: ${fix}`);
  }
  const failedTrial = failures.size > 0;
  const needsAttention =
    failedTrial ||
    launcherRows.length > 0 ||
    enforcement.refusesCommands === true ||
    policy.errors.length > 0 ||
    agents.some(({ state, problems }) => state !== 'not set up' && problems.length > 0);
  return { failedTrial, needsAttention, hasProblems: problems.length > 0 };
}

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .summary('check the set-up, and say how to fix each problem')
    .description(
      "Show the enforcement level, each agent's state, and the fix for each problem. " +
        "Repairs Airlock's own files, runs a trial command, and tries each installed hook with a decoy. " +
        'Exits 1 where a policy has errors, commands are refused, or a connected agent has a problem.',
    )
    .option('--json', 'print JSON')
    .option(
      '--accept-level',
      'let commands run at the level that this machine reaches now, though it once reached a higher',
    )
    .action(async (options: { json?: boolean; acceptLevel?: boolean }) => {
      const folders = findFolders();
      if (options.acceptLevel) new LevelDetector(folders.state).acceptCurrentLevel();
      const { needsAttention, hasProblems } = await report(
        findWorkspace(process.cwd(), folders.home),
        folders,
        new PolicyStore(folders),
        options.json,
        true,
      );
      if (hasProblems && !options.json) say('For help: airlock troubleshoot');
      if (needsAttention) process.exitCode = EXIT.finding;
    });
}
