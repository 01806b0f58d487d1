import { join } from 'node:path';
import type { ListedHook } from '../common/other-hooks/listing';
import { hooksInFiles, hooksInPlugin, jsonFilesIn, pathsBelow } from '../common/other-hooks/places';

/** Lists the files of a project's settings that Copilot CLI reads. */
export function projectSettings(project: string): string[] {
  return ['.github/copilot', '.claude'].flatMap((folder) =>
    ['settings.json', 'settings.local.json'].map((name) => join(project, folder, name)),
  );
}

/** Lists the hooks that both VS Code's agent and Copilot CLI load. Neither promises an order. */
export function sharedCopilotHooks(folder: string, project: string): ListedHook[] {
  return hooksInFiles([join(folder, 'hooks'), join(project, '.github', 'hooks')].flatMap(jsonFilesIn));
}

export function copilotHooks(folder: string, project: string): ListedHook[] {
  return [
    ...sharedCopilotHooks(folder, project),
    ...hooksInFiles([join(folder, 'settings.json'), ...projectSettings(project)]),
    ...pathsBelow([join(folder, 'installed-plugins')], 2).flatMap((root) => hooksInPlugin(root, '.')),
  ];
}
