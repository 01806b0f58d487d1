import { join, resolve } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import * as z from 'zod';
import type { Session } from '../../gate';
import type { HookContext } from '../adapter';
import {
  hooksListed,
  isOtherHookFor,
  type ListedHook,
  tableIn,
  tableOf,
} from '../common/other-hooks/listing';
import { hooksInPlugin, jsonFilesIn } from '../common/other-hooks/places';
import type { ToolMessage } from './messages';
import { CLAUDE_MANAGED, configurationOf } from './settings';

const SETTINGS = ['settings.json', 'settings.local.json'];
const installations = z.array(z.object({ installPath: z.string() })).catch([]);

function valuesOf(option: string, words: string[]): string[] {
  return words.flatMap((word, at) => {
    if (word.startsWith(`${option}=`)) return [word.slice(option.length + 1)];
    return words[at - 1] === option ? [word] : [];
  });
}

/**
 * Lists Claude Code's hooks. `folder` is its configuration folder, and `words` is its command line where that is
 * known.
 */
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
    ...plugins.flatMap((root) => hooksInPlugin(root, '.claude-plugin')),
  ];
}

/** The user's other hooks that Claude Code runs for this call. */
export function otherHooks(sent: ToolMessage, session: Session, context: HookContext): ListedHook[] {
  const folder = configurationOf(sent) ?? join(context.gate.folders.home, '.claude');
  const hooks = claudeCodeHooks(folder, [session.workspace.root, sent.cwd], context.senderWords('cmdline'));
  return hooks.filter((hook) => isOtherHookFor(hook, sent.tool_name));
}
