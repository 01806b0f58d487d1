import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import type { Problem } from '../../protocol/status';
import { readJson } from '../../support/json';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { hooksListed, isOtherHookFor } from '../common/other-hooks/listing';
import { hooksAfterAirlock } from '../common/other-hooks/places';
import { type AgentSetup, isOnPath, serversUnder, switchedOff } from '../common/setup/agent-setup';
import { blockingLine, hookEntries, reportLine, REVIEW_TIMEOUT_SECONDS } from '../common/setup/hook-entries';
import { geminiHooks } from './hook-order';
import { AGENT, decidingRule, geminiFolder, GeminiSettings, SHELL_TOOL, wrapperPrefix } from './settings';

/** Gemini CLI shows a hook's name while it runs, which is the only way to say why the end of a turn waits. */
const hookName = (event: string): string =>
  `airlock-${event === 'AfterAgent' ? 'waits-for-your-review' : event}`;

function wantedHooks(launcher: string): Record<string, object> {
  const entry = (event: string, line: typeof blockingLine, seconds: number): [string, object] => {
    const command = line(launcher, AGENT, event);
    const hooks = [{ type: 'command', name: hookName(event), command, timeout: seconds * 1000 }];
    // The user's other hooks then run in turn, and Airlock's is shown what they have made of a call.
    return [event, event === 'BeforeTool' ? { sequential: true, hooks } : { hooks }];
  };
  return Object.fromEntries([
    // AfterTool takes hidden files out of a search's result, so it must fail closed too.
    ...['BeforeTool', 'AfterTool'].map((event) => entry(event, blockingLine, REVIEW_TIMEOUT_SECONDS)),
    entry('AfterAgent', reportLine, REVIEW_TIMEOUT_SECONDS),
    ...['SessionStart', 'BeforeAgent', 'SessionEnd'].map((event) => entry(event, reportLine, 30)),
  ]);
}

function offSwitches(settings: GeminiSettings): Problem[] {
  const problems: Problem[] = [];
  const enabled = settings.all(({ hooksConfig }) => hooksConfig?.enabled).at(-1);
  if (enabled?.value === false) problems.push(switchedOff('hooksConfig.enabled', enabled.source));
  for (const { source, value } of settings.all(({ hooksConfig }) => hooksConfig?.disabled)) {
    for (const name of value.filter((one) => one.startsWith(hookName('')))) {
      const fix = `Remove it from "hooksConfig.disabled" in ${source}.`;
      problems.push({ message: `Its hook ${name} is switched off.`, fix });
    }
  }
  const sandbox = settings.all(({ tools }) => tools?.sandbox).at(-1);
  if (sandbox?.value) {
    problems.push({
      message: "Its own sandbox is on, and may keep its hooks and commands from reaching Airlock's daemon.",
      fix: `If calls fail, remove "tools.sandbox" from ${sandbox.source} and use \`airlock run --agent gemini -- gemini\`.`,
    });
  }
  return problems;
}

function isTrusted(settings: GeminiSettings, workspace: string): boolean {
  const { GEMINI_CLI_TRUST_WORKSPACE: said, GEMINI_CLI_TRUSTED_FOLDERS_PATH: named } = process.env;
  if (said === 'true' || said === 'false') return said === 'true';
  // A folder's own settings count only once it is trusted.
  const switches = settings.all(({ security }) => security?.folderTrust?.enabled);
  if (switches.findLast(({ source }) => dirname(source) !== join(workspace, '.gemini'))?.value === false)
    return true;

  const listed = z
    .record(z.string(), z.string())
    .safeParse(readJson(named || join(settings.folder, 'trustedFolders.json')));
  const [, level = 'DO_NOT_TRUST'] =
    Object.entries(listed.data ?? {})
      .sort(([a], [b]) => b.length - a.length)
      .find(([path, its]) => {
        const folder = canonicalOrSame(its === 'TRUST_PARENT' ? dirname(path) : path);
        return !/^\.\.([\\/]|$)/.test(relative(folder, workspace));
      }) ?? [];
  return level !== 'DO_NOT_TRUST';
}

/** Gemini CLI applies its own rules after a hook has allowed a call. */
function secondPrompts(settings: GeminiSettings, airlockCommand: string): Problem[] {
  const { rules } = settings;
  const problems: Problem[] = [];
  const prefix = wrapperPrefix(airlockCommand);
  const decision = decidingRule(rules, SHELL_TOOL, `${prefix} 0`)?.decision;
  if (decision !== 'allow') {
    const rule = `{ toolName = "${SHELL_TOOL}", commandPrefix = ${JSON.stringify(prefix)}, decision = "allow", priority = 310, modes = ["default", "autoEdit", "yolo"] }`;
    problems.push({
      message:
        decision === 'deny'
          ? 'Its own rules deny every command, once Airlock has wrapped it.'
          : 'It asks about each command a second time, after Airlock has allowed it.',
      fix: `Write this line to ${join(settings.folder, 'policies', 'airlock.toml')}: rule = [${rule}]`,
    });
  }
  const mode = settings.all(({ general }) => general?.defaultApprovalMode).at(-1)?.value;
  if (mode !== 'auto_edit' && ['write_file', 'replace'].some((tool) => !decidingRule(rules, tool))) {
    problems.push({
      message: 'It asks about each edit a second time, after Airlock has allowed it.',
      fix: 'Set "general.defaultApprovalMode" to "auto_edit" in this workspace\'s .gemini/settings.json.',
    });
  }
  return problems;
}

const entries = hookEntries(AGENT, 'BeforeTool', wantedHooks);

export const setup: AgentSetup = {
  settingsPath: (folders) => join(geminiFolder(folders.home), 'settings.json'),
  isDetected: (folders) => existsSync(geminiFolder(folders.home)) || isOnPath('gemini'),
  ...entries,

  /** The last hook's arguments run, so Airlock's moves behind any that were added after it. */
  addHooks(settings, launcher) {
    if (hooksAfterAirlock(hooksListed('', settings.value)).length > 0) entries.removeHooks(settings);
    entries.addHooks(settings, launcher);
  },

  obstacles(folders, workspace, airlockCommand) {
    const settings = new GeminiSettings(geminiFolder(folders.home), workspace);
    const untrusted = {
      message: 'It does not trust this folder, and so runs no hooks here.',
      fix: 'Start `gemini` here and trust the folder, or type `/permissions trust` in it.',
    };
    return [
      ...offSwitches(settings),
      ...(isTrusted(settings, workspace) ? [] : [untrusted]),
      ...secondPrompts(settings, airlockCommand),
    ];
  },

  serverSettings: ({ home }, workspace) =>
    serversUnder('mcpServers', 'settings.json', [geminiFolder(home), join(workspace, '.gemini')]),

  hookShell: () => 'bash',
  denial: z.object({ decision: z.literal('deny') }),
  laterHooks: ({ home }, workspace) =>
    hooksAfterAirlock(geminiHooks(geminiFolder(home), workspace)).filter((hook) =>
      isOtherHookFor(hook, SHELL_TOOL),
    ),
  laterHookFix(folders) {
    return `Move it to ${this.settingsPath(folders)} and run \`airlock init --agent ${AGENT}\`, which puts Airlock's after it.`;
  },
};
