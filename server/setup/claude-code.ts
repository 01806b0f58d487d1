import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Problem } from '../protocol/status';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { shellQuote } from '../support/text';
import type { AgentSetup } from './agent';
import { SettingsFile } from './settings-file';

const NAME = 'claude-code';
/** In seconds, and longer than any review may last: a hook that times out lets the call run. */
const HOLD_TIMEOUT = 86_400;

const hookSettings = z.record(
  z.string(),
  z.array(z.looseObject({ hooks: z.array(z.looseObject({ command: z.string().optional() })).default([]) })),
);

function wantedHooks(launcher: string): Record<string, object> {
  const command = (event: string): string => `${shellQuote(launcher)} ${NAME} ${event}`;
  // Exit status 2 from these would swallow a prompt, or alarm the model for nothing.
  const report = (event: string, matcher?: string): object => ({
    ...(matcher && { matcher }),
    hooks: [{ type: 'command', command: `${command(event)} || exit 1`, timeout: 30 }],
  });
  const guard = `${command('PreToolUse')} || { echo "Airlock's hook did not allow this call." >&2; exit 2; }`;
  return {
    PreToolUse: { hooks: [{ type: 'command', command: guard, timeout: HOLD_TIMEOUT, onFailure: 'block' }] },
    PermissionRequest: report('PermissionRequest', 'Write|Edit'),
    PostToolUse: report('PostToolUse', 'Write|Edit|MultiEdit|NotebookEdit|Glob'),
    PostToolUseFailure: report('PostToolUseFailure'),
    SessionStart: report('SessionStart'),
    UserPromptSubmit: report('UserPromptSubmit'),
    SessionEnd: report('SessionEnd'),
  };
}

function hooksOf(settings: SettingsFile): z.output<typeof hookSettings> {
  const hooks = hookSettings.safeParse(settings.value.hooks ?? {});
  if (!hooks.success)
    throw new Refusal(
      `"hooks" in Claude Code's settings has an unknown shape: ${z.prettifyError(hooks.error)}`,
    );
  return hooks.data;
}

function isOurs({ command }: { command?: string }): boolean {
  return /airlock-hook'? claude-code\b/.test(command ?? '');
}

function removeHooks(settings: SettingsFile): void {
  for (const [event, groups] of Object.entries(hooksOf(settings))) {
    if (!groups.some(({ hooks }) => hooks.some(isOurs))) continue;
    for (const [at, { hooks }] of [...groups.entries()].reverse()) {
      const ours = [...hooks.entries()].filter(([, hook]) => isOurs(hook)).reverse();
      if (ours.length > 0 && ours.length === hooks.length) settings.set(['hooks', event, at], undefined);
      else for (const [index] of ours) settings.set(['hooks', event, at, 'hooks', index], undefined);
    }
    if (hooksOf(settings)[event]?.length === 0) settings.set(['hooks', event], undefined);
    if (Object.keys(hooksOf(settings)).length === 0) settings.set(['hooks'], undefined);
  }
}

function configurationFolder({ home }: Folders): string {
  return process.env.CLAUDE_CONFIG_DIR || join(home, '.claude');
}

function obstaclesIn(path: string, holdsHooks: boolean): Problem[] {
  const settings = new SettingsFile(path, unlessMissing(() => readFileSync(path, 'utf8')) ?? null);
  if (!settings.isStrict) {
    const message = 'It ignores a settings file that is not plain JSON, so its hooks do not run.';
    return holdsHooks ? [{ message, fix: `Take the comments and trailing commas out of ${path}.` }] : [];
  }
  const { disableAllHooks, sandbox } = settings.value;
  const problems: Problem[] = [];
  if (disableAllHooks === true) {
    problems.push({ message: 'Its hooks are switched off.', fix: `Remove "disableAllHooks" from ${path}.` });
  }
  if ((sandbox as { enabled?: unknown } | undefined)?.enabled === true) {
    problems.push({
      message: "Its own sandbox is on, and may keep commands from reaching Airlock's daemon.",
      fix: `If commands fail with status 125, allow Unix sockets under "sandbox.network" in ${path}.`,
    });
  }
  return problems;
}

export const claudeCode: AgentSetup = {
  name: NAME,
  title: 'Claude Code',
  settingsPath: (folders) => join(configurationFolder(folders), 'settings.json'),
  isDetected: (folders) =>
    existsSync(configurationFolder(folders)) ||
    (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, 'claude'))),
  hasHooks: (settings) => hooksOf(settings).PreToolUse?.some(({ hooks }) => hooks.some(isOurs)) ?? false,
  removeHooks,

  addHooks(settings, launcher) {
    const wanted = Object.entries(wantedHooks(launcher));
    const present = hooksOf(settings);
    if (wanted.every(([event, group]) => present[event]?.some((other) => isDeepStrictEqual(other, group))))
      return;
    removeHooks(settings);
    for (const [event, group] of wanted) settings.set(['hooks', event, -1], group);
  },

  obstacles(folders, workspace) {
    const project = ['settings.json', 'settings.local.json'].map((name) => join(workspace, '.claude', name));
    return [
      ...obstaclesIn(this.settingsPath(folders), true),
      ...project.flatMap((path) => obstaclesIn(path, false)),
    ];
  },
};
