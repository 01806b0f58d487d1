import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Problem } from '../../protocol/status';
import type { Folders } from '../../support/folders';
import { isOtherHookFor, tableOf } from '../common/other-hooks/listing';
import {
  type AgentSetup,
  isOnPath,
  posixShell,
  preToolDenial,
  serversUnder,
  switchedOff,
} from '../common/setup/agent-setup';
import { reviewingHook, hookEntries, reportLine, turnEndHook } from '../common/setup/hook-entries';
import { settingsAt } from '../common/setup/settings-file';
import { allowances } from './allowances';
import { claudeCodeHooks, settingsFiles } from './other-hooks';
import { ownRules, ruleAgainstWrapper } from './rules';
import { AGENT, projectSettings } from './settings';

function wantedHooks(launcher: string): Record<string, object> {
  // On Windows it would otherwise take Git Bash for as long as that is installed, and PowerShell after.
  const shell = process.platform === 'win32' && { shell: 'powershell' };
  const report = (event: string, matcher?: string): object => ({
    ...(matcher && { matcher }),
    hooks: [{ type: 'command', command: reportLine(launcher, AGENT, event), timeout: 30, ...shell }],
  });
  return {
    PreToolUse: { hooks: [{ ...reviewingHook(launcher, AGENT), ...shell }] },
    PermissionRequest: report('PermissionRequest', 'Write|Edit'),
    PostToolUse: report('PostToolUse', 'Write|Edit|MultiEdit|NotebookEdit|Glob|Bash|Monitor|PowerShell'),
    PostToolUseFailure: report('PostToolUseFailure'),
    SessionStart: report('SessionStart'),
    UserPromptSubmit: report('UserPromptSubmit'),
    Stop: { hooks: [{ ...turnEndHook(launcher, AGENT, 'Stop'), ...shell }] },
    SessionEnd: report('SessionEnd'),
  };
}

function configurationFolder({ home }: Folders): string {
  return process.env.CLAUDE_CONFIG_DIR || join(home, '.claude');
}

function obstaclesIn(path: string, holdsHooks: boolean): Problem[] {
  const settings = settingsAt(path);
  if (!settings.isStrict) {
    const message = 'It ignores a settings file that is not plain JSON, so its hooks do not run.';
    return holdsHooks ? [{ message, fix: `Take the comments and trailing commas out of ${path}.` }] : [];
  }
  return settings.value.disableAllHooks === true ? [switchedOff('disableAllHooks', path)] : [];
}

/** Commands leave Claude Code's own sandbox for Airlock's, and always by the wrapper. */
function sandboxObstacles(folders: Folders, workspace: string, launcher: string): Problem[] {
  const folder = configurationFolder(folders);
  const sandboxes = settingsFiles(folder, [workspace], []).map(({ source, settings }) => ({
    source,
    sandbox: tableOf(settings.sandbox),
  }));
  const on = sandboxes.find(({ sandbox }) => sandbox.enabled === true);
  if (!on) return [];
  const fix = `Set "sandbox.enabled" to false in ${on.source}. Commands still run in Airlock's sandbox.`;
  const rule = ruleAgainstWrapper(ownRules(folder, workspace, folders.home), launcher);
  const audit = claudeCodeHooks(folder, [workspace], [], 'after').find((hook) =>
    isOtherHookFor(hook, 'Bash'),
  );
  const denials = sandboxes.flatMap(({ source, sandbox }) => {
    const { denyRead, denyWrite } = tableOf(sandbox.filesystem);
    const lists = [denyRead, denyWrite, tableOf(sandbox.network).deniedDomains];
    if (!lists.some((list) => Array.isArray(list) && list.length > 0)) return [];
    return {
      message: `Commands run in Airlock's sandbox, where what "sandbox" denies in ${source} does not hold.`,
      fix: 'Move those paths and hosts to `deny` rules in your own policy.',
    };
  });
  return [
    ...(process.platform === 'darwin'
      ? [{ message: 'On macOS its own sandbox keeps every command from reaching Airlock.', fix }]
      : []),
    ...(rule
      ? [{ message: `With its own sandbox on, its rule ${rule.name} meets every command.`, fix }]
      : []),
    ...(audit
      ? [
          {
            message: `With its own sandbox on, your hook in ${audit.source} sees only Airlock's wrapper.`,
            fix,
          },
        ]
      : []),
    ...denials,
  ];
}

export const setup: AgentSetup = {
  settingsPath: (folders) => join(configurationFolder(folders), 'settings.json'),
  isDetected: (folders) => existsSync(configurationFolder(folders)) || isOnPath('claude'),
  ...hookEntries(AGENT, 'PreToolUse', wantedHooks),

  obstacles(folders, workspace, airlockCommand) {
    return [
      ...obstaclesIn(this.settingsPath(folders), true),
      ...projectSettings(workspace).flatMap((path) => obstaclesIn(path, false)),
      ...sandboxObstacles(folders, workspace, airlockCommand),
    ];
  },

  allowances: (folders, workspace) => allowances(configurationFolder(folders), workspace),

  serverSettings: ({ home }, workspace) => [
    {
      // By default it lies beside the configuration folder, not in it.
      path: join(process.env.CLAUDE_CONFIG_DIR || home, '.claude.json'),
      tables: [['mcpServers'], ['projects', workspace, 'mcpServers']],
    },
    ...serversUnder('mcpServers', '.mcp.json', [workspace]),
  ],

  hookShell: posixShell,
  denial: preToolDenial,
};
