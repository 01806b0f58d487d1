import { join } from 'node:path';
import type { ListedHook } from '../common/other-hooks/listing';
import { hooksInFiles, hooksInPlugin, jsonFilesIn, pathsBelow } from '../common/other-hooks/places';

const SETTINGS = ['settings.json', 'settings.local.json'];

/** Lists the hooks that both VS Code's agent and Copilot CLI load. Neither promises an order. */
export function sharedCopilotHooks(folder: string, project: string): ListedHook[] {
  return hooksInFiles([join(folder, 'hooks'), join(project, '.github', 'hooks')].flatMap(jsonFilesIn));
}

export function copilotHooks(folder: string, project: string): ListedHook[] {
  const places = [join(project, '.github', 'copilot'), join(project, '.claude')];
  return [
    ...sharedCopilotHooks(folder, project),
    ...hooksInFiles([
      join(folder, 'settings.json'),
      ...places.flatMap((place) => SETTINGS.map((name) => join(place, name))),
    ]),
    ...pathsBelow([join(folder, 'installed-plugins')], 2).flatMap((root) => hooksInPlugin(root, '.')),
  ];
}
