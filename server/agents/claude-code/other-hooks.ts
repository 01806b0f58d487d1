import { join, resolve } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import * as z from 'zod';
import type { Session } from '../../gate';
import type { HookContext } from '../adapter';
import {
  hooksListed,
  isOtherHookFor,
  type ListedHook,
  type Moment,
  tableIn,
  tableOf,
} from '../common/other-hooks/listing';
import { hooksInPlugin } from '../common/other-hooks/places';
import { SHELL_TOOLS, type ToolMessage } from './messages';
import { configurationOf, managedSettings, projectSettings } from './settings';

const installations = z.array(z.object({ installPath: z.string() })).catch([]);

function valuesOf(option: string, words: string[]): string[] {
  return words.flatMap((word, at) => {
    if (word.startsWith(`${option}=`)) return [word.slice(option.length + 1)];
    return words[at - 1] === option ? [word] : [];
  });
}

/** `folder` is Claude Code's configuration folder, and `words` is its command line where that is known. */
export function settingsFiles(
  folder: string,
  projects: string[],
  words: string[],
): { source: string; settings: Record<string, unknown> }[] {
  const [project = folder] = projects;
  const files = [
    ...managedSettings(),
    join(folder, 'settings.json'),
    ...[...new Set(projects)].flatMap(projectSettings),
  ].map((source) => ({ source, settings: tableIn(source) }));
  for (const given of valuesOf('--settings', words)) {
    const isText = given.trimStart().startsWith('{');
    const settings = isText ? tableOf(parseJson(given)) : tableIn(resolve(project, given));
    files.push({ source: isText ? 'its command line' : given, settings });
  }
  return files;
}

/** Lists Claude Code's hooks, from its settings and its plug-ins. */
export function claudeCodeHooks(
  folder: string,
  projects: string[],
  words: string[],
  moment?: Moment,
): ListedHook[] {
  const [project = folder] = projects;
  const files = settingsFiles(folder, projects, words);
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
    ...files.flatMap(({ source, settings }) => hooksListed(source, settings, moment)),
    ...plugins.flatMap((root) => hooksInPlugin(root, '.claude-plugin', moment)),
  ];
}

/** What the user has set up in Claude Code that bears on a call. */
export interface OwnSetUp {
  /** Their hooks that run before the call, and so may rewrite it. */
  rivals: ListedHook[];
  /** Whether a hook of theirs is shown the call after it has run. */
  isAudited: boolean;
  /** Whether Claude Code may put a command in a sandbox of its own. */
  isSandboxed: boolean;
}

export function ownSetUp(sent: ToolMessage, session: Session, context: HookContext): OwnSetUp {
  const folder = configurationOf(sent) ?? join(context.gate.folders.home, '.claude');
  const projects = [session.workspace.root, sent.cwd];
  const words = context.senderWords('cmdline');
  const hooksAt = (moment: Moment): ListedHook[] =>
    claudeCodeHooks(folder, projects, words, moment).filter((hook) => isOtherHookFor(hook, sent.tool_name));
  const isShell = SHELL_TOOLS.includes(sent.tool_name);
  return {
    rivals: hooksAt('before'),
    isAudited: isShell && hooksAt('after').length > 0,
    isSandboxed:
      isShell &&
      settingsFiles(folder, projects, words).some(
        ({ settings }) => tableOf(settings.sandbox).enabled === true,
      ),
  };
}
