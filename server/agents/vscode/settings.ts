import { join } from 'node:path';
import type { Folders } from '../../support/folders';

export const AGENT = 'vscode';

export function userFolders({ home }: Folders): string[] {
  const named = process.platform === 'win32' ? process.env.APPDATA : process.env.XDG_CONFIG_HOME;
  const base =
    process.platform === 'darwin'
      ? join(home, 'Library', 'Application Support')
      : named || join(home, '.config');
  return ['Code', 'Code - Insiders'].map((name) => join(base, name, 'User'));
}

export function settingsFolders(folders: Folders, workspace: string): string[] {
  return [...userFolders(folders), join(workspace, '.vscode')];
}
