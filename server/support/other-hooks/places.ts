// Where each agent takes hooks from. `folder` is always the user's own folder for that agent.
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { GeminiSettings } from '../../agents/gemini/settings';
import { hooksListed, type ListedHook, tableIn, tableOf } from './listing';

export const CLAUDE_MANAGED = ['/etc/claude-code', '/Library/Application Support/ClaudeCode'];
const SETTINGS = ['settings.json', 'settings.local.json'];
const installations = z.array(z.object({ installPath: z.string() })).catch([]);

function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

const pathsBelow = (folders: string[], levels: number): string[] =>
  levels === 0 ? folders : pathsBelow(folders.flatMap(pathsIn), levels - 1);
const jsonFilesIn = (folder: string): string[] => pathsIn(folder).filter((path) => path.endsWith('.json'));
const inFiles = (paths: string[]): ListedHook[] => [...new Set(paths)].flatMap((path) => hooksListed(path));

/** A plug-in's manifest may hold its hooks, or name more files of them. */
function inPlugin(root: string, manifestFolder: string): ListedHook[] {
  const manifest = join(root, manifestFolder, 'plugin.json');
  const declared = [tableIn(manifest).hooks].flat();
  const files = ['hooks/hooks.json', 'hooks.json', ...declared.filter((one) => typeof one === 'string')];
  return [
    ...inFiles(files.map((name) => resolve(root, name))),
    ...declared.flatMap((one) => hooksListed(manifest, { hooks: tableOf(one).hooks ?? one })),
  ];
}

function valuesOf(option: string, words: string[]): string[] {
  return words.flatMap((word, at) => {
    if (word.startsWith(`${option}=`)) return [word.slice(option.length + 1)];
    return words[at - 1] === option ? [word] : [];
  });
}

/** `words` is its command line, where that is known. */
export function claudeCodeHooks(folder: string, projects: string[], words: string[]): ListedHook[] {
  const [project = folder] = projects;
  const files = [
    ...CLAUDE_MANAGED.flatMap((place) => [
      join(place, 'managed-settings.json'),
      ...jsonFilesIn(join(place, 'managed-settings.d')),
    ]),
    join(folder, 'settings.json'),
    ...[...new Set(projects)].flatMap((root) => SETTINGS.map((name) => join(root, '.claude', name))),
  ].map((source) => ({ source, settings: tableIn(source) }));
  for (const given of valuesOf('--settings', words)) {
    const isText = given.trimStart().startsWith('{');
    const settings = isText ? tableOf(parseJson(given)) : tableIn(resolve(project, given));
    files.push({ source: isText ? 'its command line' : given, settings });
  }
  const enabled = files.flatMap(({ settings }) =>
    Object.entries(tableOf(settings.enabledPlugins)).flatMap(([name, isOn]) => (isOn ? [name] : [])),
  );
  const installed =
    enabled.length > 0 ? tableOf(tableIn(join(folder, 'plugins', 'installed_plugins.json')).plugins) : {};
  const plugins = [
    ...enabled.flatMap((name) => installations.parse([installed[name]].flat()).map((one) => one.installPath)),
    ...valuesOf('--plugin-dir', words).map((path) => resolve(project, path)),
  ];
  return [
    ...files.flatMap(({ source, settings }) => hooksListed(source, settings)),
    ...plugins.flatMap((root) => inPlugin(root, '.claude-plugin')),
  ];
}

function inToml(source: string): ListedHook[] {
  try {
    const text = readFileSync(source, 'utf8');
    return text.includes('PreToolUse') ? hooksListed(source, parseToml(text)) : [];
  } catch {
    return [];
  }
}

export function codexHooks(folder: string, projects: string[]): ListedHook[] {
  const places = [...new Set(['/etc/codex', folder, ...projects.map((root) => join(root, '.codex'))])];
  return [
    ...inFiles(places.map((place) => join(place, 'hooks.json'))),
    ...[...places.map((place) => join(place, 'config.toml')), '/etc/codex/requirements.toml'].flatMap(inToml),
    // By marketplace, plug-in and version.
    ...pathsBelow([join(folder, 'plugins', 'cache')], 3).flatMap((root) => inPlugin(root, '.codex-plugin')),
  ];
}

/** In the order in which they count: the last one's arguments run. */
export function geminiHooks(folder: string, project: string): ListedHook[] {
  const settings = new GeminiSettings(folder, project);
  const disabled = settings.all(({ hooksConfig }) => hooksConfig?.disabled).flatMap(({ value }) => value);
  return inFiles([
    ...settings.all(() => true).map(({ source }) => source),
    ...pathsIn(join(folder, 'extensions')).map((root) => join(root, 'hooks', 'hooks.json')),
  ]).filter(({ name }) => name === undefined || !disabled.includes(name));
}

/** Those that VS Code's agent loads, and Copilot CLI too. Neither promises an order. */
export function sharedCopilotHooks(folder: string, project: string): ListedHook[] {
  return inFiles([join(folder, 'hooks'), join(project, '.github', 'hooks')].flatMap(jsonFilesIn));
}

export function copilotHooks(folder: string, project: string): ListedHook[] {
  const places = [join(project, '.github', 'copilot'), join(project, '.claude')];
  return [
    ...sharedCopilotHooks(folder, project),
    ...inFiles([
      join(folder, 'settings.json'),
      ...places.flatMap((place) => SETTINGS.map((name) => join(place, name))),
    ]),
    ...pathsBelow([join(folder, 'installed-plugins')], 2).flatMap((root) => inPlugin(root, '.')),
  ];
}

/** Those that come after Airlock's own, or all where that is not among them. */
export function afterAirlocks(hooks: ListedHook[]): ListedHook[] {
  return hooks.slice(hooks.findLastIndex(({ isAirlocks }) => isAirlocks) + 1);
}

/** For an agent that keeps the order within a file, and promises none between files. */
export function mayFollowAirlocks(hooks: ListedHook[]): ListedHook[] {
  const at = hooks.findIndex(({ isAirlocks }) => isAirlocks);
  return hooks.filter((hook, its) => !hook.isAirlocks && (its > at || hook.source !== hooks[at]?.source));
}
