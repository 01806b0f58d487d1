import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Problem } from '../../protocol/status';
import { hooksThatMayFollowAirlock } from '../common/other-hooks/places';
import {
  type AgentSetup,
  posixShell,
  preToolDenial,
  serversUnder,
  switchedOff,
} from '../common/setup/agent-setup';
import { settingsAt } from '../common/setup/settings-file';
import { hookFileIn, sharedHooks } from '../copilot/hook-file';
import { sharedCopilotHooks } from '../copilot/other-hooks';
import { setup as copilot } from '../copilot/setup';
import { settingsFolders, userFolders } from './settings';
import { whyUngovernable } from './windows';

/** The Local agent makes the first of these in the user's folder, and the Copilot harness the second beside it. */
const TRACES_OF_USE = ['globalStorage/github.copilot-chat', '../agentSessionData'];

function obstaclesIn(path: string): Problem[] {
  const { 'chat.useHooks': useHooks, 'chat.hookFilesLocations': locations } = settingsAt(path).value;
  const problems: Problem[] = [];
  if (useHooks === false) problems.push(switchedOff('chat.useHooks', path));
  if ((locations as Record<string, unknown> | undefined)?.['~/.copilot/hooks'] === false) {
    problems.push({
      message: "It does not load the folder that holds Airlock's hooks.",
      fix: `Remove "~/.copilot/hooks" from "chat.hookFilesLocations" in ${path}.`,
    });
  }
  return problems;
}

export const setup: AgentSetup = {
  settingsPath: ({ home }) => hookFileIn(join(home, '.copilot')),
  isDetected: (folders) =>
    userFolders(folders).some((folder) => TRACES_OF_USE.some((name) => existsSync(join(folder, name)))),
  ...sharedHooks,
  obstacles: (folders, workspace, command) => [
    ...settingsFolders(folders, workspace).flatMap((folder) => obstaclesIn(join(folder, 'settings.json'))),
    // The harness reads Copilot CLI's settings.
    ...copilot.obstacles(folders, workspace, command),
  ],
  serverSettings: (folders, workspace) =>
    serversUnder('servers', 'mcp.json', settingsFolders(folders, workspace)),
  openFolderVariable: '${workspaceFolder}',
  hookShell: posixShell,
  whyUngovernable,
  denial: preToolDenial,
  // VS Code ignores a hook's matcher, so every later hook counts.
  laterHooks: ({ home }, workspace) =>
    hooksThatMayFollowAirlock(sharedCopilotHooks(join(home, '.copilot'), workspace)),
};
