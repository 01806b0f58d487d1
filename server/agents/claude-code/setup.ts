import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Problem } from '../../protocol/status';
import type { Folders } from '../../support/folders';
import {
  type AgentSetup,
  isOnPath,
  posixShell,
  preToolDenial,
  serversUnder,
  switchedOff,
} from '../common/setup/agent-setup';
import {
  blockingLine,
  hookEntries,
  reportLine,
  REVIEW_TIMEOUT_SECONDS,
  WAITING_MESSAGE,
} from '../common/setup/hook-entries';
import { settingsAt } from '../common/setup/settings-file';
import { AGENT } from './settings';

function wantedHooks(launcher: string): Record<string, object> {
  const report = (event: string, matcher?: string): object => ({
    ...(matcher && { matcher }),
    hooks: [{ type: 'command', command: reportLine(launcher, AGENT, event), timeout: 30 }],
  });
  const command = blockingLine(launcher, AGENT, 'PreToolUse');
  return {
    PreToolUse: {
      hooks: [
        {
          type: 'command',
          command,
          timeout: REVIEW_TIMEOUT_SECONDS,
          onFailure: 'block',
          statusMessage: WAITING_MESSAGE,
        },
      ],
    },
    PermissionRequest: report('PermissionRequest', 'Write|Edit'),
    PostToolUse: report('PostToolUse', 'Write|Edit|MultiEdit|NotebookEdit|Glob|Bash|Monitor'),
    PostToolUseFailure: report('PostToolUseFailure'),
    SessionStart: report('SessionStart'),
    UserPromptSubmit: report('UserPromptSubmit'),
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
  const { disableAllHooks, sandbox } = settings.value;
  const problems: Problem[] = [];
  if (disableAllHooks === true) problems.push(switchedOff('disableAllHooks', path));
  if ((sandbox as { enabled?: unknown } | undefined)?.enabled === true) {
    problems.push({
      message: "Its own sandbox is on, and may keep commands from reaching Airlock's daemon.",
      fix: `If commands fail with status 125, allow Unix sockets under "sandbox.network" in ${path}.`,
    });
  }
  return problems;
}

export const setup: AgentSetup = {
  settingsPath: (folders) => join(configurationFolder(folders), 'settings.json'),
  isDetected: (folders) => existsSync(configurationFolder(folders)) || isOnPath('claude'),
  ...hookEntries(AGENT, 'PreToolUse', wantedHooks),

  obstacles(folders, workspace) {
    const project = ['settings.json', 'settings.local.json'].map((name) => join(workspace, '.claude', name));
    return [
      ...obstaclesIn(this.settingsPath(folders), true),
      ...project.flatMap((path) => obstaclesIn(path, false)),
    ];
  },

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
