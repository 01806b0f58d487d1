import { join } from 'node:path';
import type { Folders } from '../../support/folders';

export const AGENT = 'vscode';

/** Under WSL, SSH and dev containers, the agent runs in VS Code's server, which keeps its data in one of these. */
const serverFolders = (home: string): string[] =>
  ['.vscode-server', '.vscode-server-insiders', '.vscode-remote'].map((name) => join(home, name, 'data'));

export function userFolders({ home }: Folders): string[] {
  const named = process.platform === 'win32' ? process.env.APPDATA : process.env.XDG_CONFIG_HOME;
  const base =
    process.platform === 'darwin'
      ? join(home, 'Library', 'Application Support')
      : named || join(home, '.config');
  const data = process.env.XDG_DATA_HOME || join(home, '.local', 'share');
  return [
    ...['Code', 'Code - Insiders'].map((name) => join(base, name)),
    ...serverFolders(home),
    join(data, 'code-server'),
  ].map((folder) => join(folder, 'User'));
}

export function settingsFolders(folders: Folders, workspace: string): string[] {
  const remote = serverFolders(folders.home).map((folder) => join(folder, 'Machine'));
  return [...userFolders(folders), ...remote, join(workspace, '.vscode')];
}
