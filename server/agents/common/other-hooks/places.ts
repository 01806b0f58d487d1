// Helpers for finding the user's other hooks in the files, folders and plug-ins that an agent loads them from.
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { hooksListed, type ListedHook, type Moment, tableIn, tableOf } from './listing';

export function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

export const pathsBelow = (folders: string[], levels: number): string[] =>
  levels === 0 ? folders : pathsBelow(folders.flatMap(pathsIn), levels - 1);
export const jsonFilesIn = (folder: string): string[] =>
  pathsIn(folder).filter((path) => path.endsWith('.json'));
export const hooksInFiles = (paths: string[], moment?: Moment): ListedHook[] =>
  [...new Set(paths)].flatMap((path) => hooksListed(path, tableIn(path), moment));

/** A plug-in's manifest may hold its hooks, or name more files of them. */
export function hooksInPlugin(root: string, manifestFolder: string, moment?: Moment): ListedHook[] {
  const manifest = join(root, manifestFolder, 'plugin.json');
  const declared = [tableIn(manifest).hooks].flat();
  const files = ['hooks/hooks.json', 'hooks.json', ...declared.filter((one) => typeof one === 'string')];
  return [
    ...hooksInFiles(
      files.map((name) => resolve(root, name)),
      moment,
    ),
    ...declared.flatMap((one) => hooksListed(manifest, { hooks: tableOf(one).hooks ?? one }, moment)),
  ];
}

/** Gives the hooks that come after Airlock's own, or all of them where Airlock's is not listed. */
export function hooksAfterAirlock(hooks: ListedHook[]): ListedHook[] {
  return hooks.slice(hooks.findLastIndex(({ isAirlocks }) => isAirlocks) + 1);
}

/**
 * Gives the hooks that may run after Airlock's, for an agent that keeps the order within a file but not between
 * files.
 */
export function hooksThatMayFollowAirlock(hooks: ListedHook[]): ListedHook[] {
  const at = hooks.findIndex(({ isAirlocks }) => isAirlocks);
  return hooks.filter((hook, its) => !hook.isAirlocks && (its > at || hook.source !== hooks[at]?.source));
}
