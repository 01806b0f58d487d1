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
import { settingsFolders, userFolders } from './settings';
import { whyUngovernable } from './windows';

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
    userFolders(folders).some((folder) => existsSync(join(folder, 'globalStorage', 'github.copilot-chat'))),
  ...sharedHooks,
  obstacles: (folders, workspace) =>
    settingsFolders(folders, workspace).flatMap((folder) => obstaclesIn(join(folder, 'settings.json'))),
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
