import type { Command } from 'commander';
import { PolicyStore } from '../config/policy-store';
import { workspacePolicyPath } from '../config/starter';
import { Draft } from '../language/draft';
import { Surroundings } from '../language/surroundings';
import { lintRules } from '../policy/lint-layer';
import type { Policy } from '../policy/policy';
import type { Level, PolicyStatus } from '../protocol/decision';
import type { Problem } from '../protocol/status';
import { type Breaks, breaksOf } from '../sessions/breaks';
import { workspaceStatus } from '../setup/status';
import { findFolders, type Folders } from '../support/folders';
import { findWorkspace, type Workspace } from '../workspace/workspace';
import { EXIT, print, printJson } from './output';

function policyProblems({ governed, errors, untrusted }: PolicyStatus): Problem[] {
  if (!governed)
    return [
      { message: 'No policy governs this workspace, so hooks give no opinion.', fix: 'Run `airlock init`.' },
    ];
  const problems = errors.map(({ file, range, message }) => ({
    message: `${file}:${range.start.line + 1}: ${message}`,
    fix: 'Correct it. Until then the last good policy holds, or, with none, everything is denied.',
  }));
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
  const draft = new Draft(workspacePolicyPath(workspace.root), workspace, new Surroundings(folders));
  if (!draft.isValid) return [];
  const foundUnder = (policy: Policy): Problem[] =>
    lintRules({ layer: draft.layer, policy, level, places: draft.places }).flatMap(
      ({ code, file, range, message }) => {
        const fix = SHADOW_FIXES[code];
        return fix ? [{ message: `${file}:${range.start.line + 1}: ${message}`, fix }] : [];
      },
    );
  const alone = new Set(foundUnder(draft.alone()).map(({ message }) => message));
  return foundUnder(draft.inPlace()).filter(({ message }) => !alone.has(message));
}

type Row = [name: string, value: string, problems: Problem[]];

function breakRows({ paused, lunch }: Breaks): Row[] {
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

/** Prints the state of a workspace, and returns whether its policy or an agent needs attention. */
export function report(workspace: Workspace, folders: Folders, policies: PolicyStore, json = false): boolean {
  const status = { ...workspaceStatus(workspace, folders, policies), ...breaksOf(workspace, folders) };
  const { enforcement, policy, agents } = status;
  const shadowed = policy.governed ? shadowedRules(workspace, folders, enforcement.level) : [];
  const absent = agents.filter(
    ({ detected, state, problems }) => !detected && state === 'not set up' && problems.length === 0,
  );
  const present = agents.filter((agent) => !absent.includes(agent));
  const rows: Row[] = [
    ['Workspace', workspace.root, []],
    ['Level', enforcement.level, enforcement.problem ? [enforcement.problem] : []],
    [
      'Policy',
      policy.governed ? policy.files.join(', ') : 'not governed',
      [...policyProblems(policy), ...shadowed],
    ],
    ...breakRows(status),
    ...present.map(({ title, state, problems }): Row => [title, state, problems]),
  ];
  if (absent.length > 0) rows.push(['Not found', absent.map(({ title }) => title).join(', '), []]);
  const width = Math.max(12, ...rows.map(([name]) => name.length + 1));
  if (json) printJson({ level: enforcement.level, ...status, problems: rows.flatMap((row) => row[2]) });
  for (const [name, value, problems] of json ? [] : rows) {
    print(`${name.padEnd(width)} ${value}`);
    for (const { message, fix } of problems) print(`  ${message}\n  Fix: ${fix}`);
  }
  return (
    policy.errors.length > 0 ||
    agents.some(({ state, problems }) => state !== 'not set up' && problems.length > 0)
  );
}

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .summary("show the enforcement level, each agent's state, and the fix for each problem")
    .description(
      "Show the enforcement level, each agent's state, and the fix for each problem. " +
        'Exits 1 where a policy has errors, or a connected agent has a problem.',
    )
    .option('--json', 'print JSON')
    .action(({ json }: { json?: boolean }) => {
      const folders = findFolders();
      const broken = report(
        findWorkspace(process.cwd(), folders.home),
        folders,
        new PolicyStore(folders),
        json,
      );
      if (broken) process.exitCode = EXIT.finding;
    });
}
