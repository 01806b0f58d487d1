import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import type { Problem } from '../../protocol/status';
import type { Folders } from '../../support/folders';
import { isOtherHookFor } from '../common/other-hooks/listing';
import { hooksThatMayFollowAirlock } from '../common/other-hooks/places';
import { type AgentSetup, isOnPath, serversUnder, switchedOff } from '../common/setup/agent-setup';
import { settingsAt } from '../common/setup/settings-file';
import { hookFileIn, sharedHooks } from './hook-file';
import { copilotHooks, projectSettings } from './other-hooks';

function configurationFolder({ home }: Folders): string {
  return process.env.COPILOT_HOME || join(home, '.copilot');
}

function obstaclesIn(path: string): Problem[] {
  const { disableAllHooks, sandbox } = settingsAt(path).value;
  const problems: Problem[] = [];
  if (disableAllHooks === true) problems.push(switchedOff('disableAllHooks', path));
  // In Claude Code's files, this key is about Claude Code's sandbox.
  const isOwnFile = basename(dirname(path)) !== '.claude';
  if ((sandbox as { enabled?: unknown } | undefined)?.enabled === true && isOwnFile) {
    problems.push({
      message: "Its own sandbox is on, and may keep commands from reaching Airlock's daemon.",
      fix: `If commands fail with status 125, let it reach Airlock's state folder, under "sandbox" in ${path}.`,
    });
  }
  return problems;
}

export const setup: AgentSetup = {
  settingsPath: (folders) => hookFileIn(configurationFolder(folders)),
  // The folder itself may have been made for VS Code's hooks.
  isDetected: (folders) =>
    existsSync(join(configurationFolder(folders), 'session-state')) || isOnPath('copilot'),
  ...sharedHooks,
  obstacles: (folders, workspace) =>
    [join(configurationFolder(folders), 'settings.json'), ...projectSettings(workspace)].flatMap(obstaclesIn),
  serverSettings: (folders) => serversUnder('mcpServers', 'mcp-config.json', [configurationFolder(folders)]),
  hookShell: () => 'bash',
  denial: z.object({ permissionDecision: z.literal('deny') }),
  laterHooks: (folders, workspace) =>
    hooksThatMayFollowAirlock(copilotHooks(configurationFolder(folders), workspace)).filter((hook) =>
      isOtherHookFor(hook, 'bash', 'Bash'),
    ),
};
