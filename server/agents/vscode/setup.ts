import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Problem } from '../../protocol/status';
import type { Folders } from '../../support/folders';
import { type AgentSetup, serversUnder, switchedOff } from '../../setup/agent';
import { hookFileIn, sharedHooks } from '../copilot/hook-file';
import { settingsAt } from '../../setup/settings-file';

function userFolders({ home }: Folders): string[] {
  const named = process.platform === 'win32' ? process.env.APPDATA : process.env.XDG_CONFIG_HOME;
  const base =
    process.platform === 'darwin'
      ? join(home, 'Library', 'Application Support')
      : named || join(home, '.config');
  return ['Code', 'Code - Insiders'].map((name) => join(base, name, 'User'));
}

function settingsFolders(folders: Folders, workspace: string): string[] {
  return [...userFolders(folders), join(workspace, '.vscode')];
}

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

export const vscode: AgentSetup = {
  name: 'vscode',
  title: "VS Code's agent (untested)",
  settingsPath: ({ home }) => hookFileIn(join(home, '.copilot')),
  isDetected: (folders) =>
    userFolders(folders).some((folder) => existsSync(join(folder, 'globalStorage', 'github.copilot-chat'))),
  ...sharedHooks,
  obstacles: (folders, workspace) =>
    settingsFolders(folders, workspace).flatMap((folder) => obstaclesIn(join(folder, 'settings.json'))),
  serverSettings: (folders, workspace) =>
    serversUnder('servers', 'mcp.json', settingsFolders(folders, workspace)),
};
