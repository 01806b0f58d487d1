import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../support/errors';
import { shellQuote } from '../support/text';
import type { AgentSetup } from './agent';
import { HOLD_SECONDS, hookEntries, reportLine } from './hook-entries';
import { SettingsFile } from './settings-file';

const FAILED = 'Airlock denied this call, because its hook failed. Run `airlock doctor`.';

function wantedHooks(launcher: string): Record<string, object> {
  const entry = (bash: string, timeoutSec: number): object => ({ type: 'command', bash, timeoutSec });
  const report = (event: string, seconds = 30): object =>
    entry(reportLine(launcher, 'copilot', event), seconds);
  // On status 2, Copilot takes the reason from the reply, and VS Code from the error stream.
  const reply = JSON.stringify({ permissionDecision: 'deny', permissionDecisionReason: FAILED });
  const deny = `{ echo ${shellQuote(reply)}; echo "Airlock's hook did not allow this call." >&2; exit 2; }`;
  return {
    preToolUse: entry(`${shellQuote(launcher)} copilot preToolUse || ${deny}`, HOLD_SECONDS),
    permissionRequest: report('permissionRequest'),
    postToolUse: report('postToolUse', HOLD_SECONDS),
    postToolUseFailure: report('postToolUseFailure'),
    sessionStart: report('sessionStart'),
    userPromptSubmitted: report('userPromptSubmitted'),
    sessionEnd: report('sessionEnd'),
  };
}

type Hooks = Pick<AgentSetup, 'hasHooks' | 'addHooks' | 'removeHooks'>;

/** For a file that must name its format's version. That goes with the last hook, so that the file can go too. */
export function versioned(hooks: Hooks): Hooks {
  return {
    ...hooks,
    addHooks(settings, launcher) {
      if (settings.value.version === undefined) settings.set(['version'], 1);
      hooks.addHooks(settings, launcher);
    },
    removeHooks(settings) {
      const before = settings.text;
      hooks.removeHooks(settings);
      if (settings.text !== before && Object.keys(settings.value).join() === 'version')
        settings.set(['version'], undefined);
    },
  };
}

/** Copilot CLI and VS Code both load every file in this folder, so they share one. */
export const hookFileIn = (folder: string): string => join(folder, 'hooks', 'airlock.json');

export const sharedHooks = versioned(hookEntries('copilot', 'preToolUse', wantedHooks));

export const settingsAt = (path: string): SettingsFile =>
  new SettingsFile(path, unlessMissing(() => readFileSync(path, 'utf8')) ?? null);
