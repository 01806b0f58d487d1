import { existsSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { Problem } from '../../protocol/status';
import { describeError, unlessMissing } from '../../support/errors';
import type { Folders } from '../../support/folders';
import { sha256 } from '../../support/ids';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { type AgentSetup, isOnPath, preToolDenial, serversUnder } from '../common/setup/agent-setup';
import { reviewingHook, hookEntries, reportLine, turnEndHook } from '../common/setup/hook-entries';
import { settingsAt, type SettingsFile } from '../common/setup/settings-file';
import { AGENT } from './settings';

const HOOK_TYPES = ['command', 'mcp_tool', 'prompt', 'agent'];

/** Codex skips a hook whose definition has changed until the user trusts it again, so keep their essentials as they are. */
function wantedHooks(launcher: string): Record<string, object> {
  const report = (event: string, timeout = 30): object => ({
    hooks: [{ type: 'command', command: reportLine(launcher, AGENT, event), timeout }],
  });
  const waitForReviews = (event: string): object => ({ hooks: [turnEndHook(launcher, AGENT, event)] });
  return {
    PreToolUse: { hooks: [reviewingHook(launcher, AGENT)] },
    PermissionRequest: report('PermissionRequest'),
    PostToolUse: { matcher: 'Bash|apply_patch', ...report('PostToolUse') },
    SessionStart: report('SessionStart'),
    UserPromptSubmit: report('UserPromptSubmit'),
    Stop: waitForReviews('Stop'),
    SubagentStop: waitForReviews('SubagentStop'),
    // Codex allows no longer timeout for this event.
    SessionEnd: report('SessionEnd', 3),
  };
}

function codexHome({ home }: Folders): string {
  return process.env.CODEX_HOME || join(home, '.codex');
}

const handler = z.looseObject({ type: z.string().optional(), command: z.string().optional() });
const groups = z.array(z.object({ matcher: z.string().optional(), hooks: z.array(handler) }));
const hookState = z.object({ trusted_hash: z.string().optional(), enabled: z.boolean().optional() });
const configuration = z.object({
  approval_policy: z.unknown().optional(),
  features: z.record(z.string(), z.unknown()).default({}),
  hooks: z.object({ state: z.record(z.string(), hookState).optional() }).optional(),
});
type Configuration = z.output<typeof configuration>;

function readConfiguration(path: string): Configuration {
  try {
    return configuration.parse(
      parse(unlessMissing(() => new TextDecoder().decode(readFileSync(path))) ?? ''),
    );
  } catch (error) {
    throw new Error(`${path}: ${describeError(error).split('\n')[0]}`, { cause: error });
  }
}

/** Each hook in the file, with the key and the hash by which Codex records the user's trust in it. */
function hooksIn(settings: SettingsFile): (z.output<typeof handler> & { key: string; hash: string })[] {
  return Object.entries(settings.value.hooks ?? {}).flatMap(([event, value]) => {
    const event_name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
    return (groups.safeParse(value).data ?? []).flatMap(({ matcher, hooks }, group) =>
      hooks.map((hook, at) => {
        const names = ['async', 'event_name', 'hooks', 'matcher', ...Object.keys(hook)].sort();
        const definition = JSON.stringify({ event_name, matcher, hooks: [{ async: false, ...hook }] }, names);
        return { ...hook, key: `${event_name}:${group}:${at}`, hash: `sha256:${sha256(definition)}` };
      }),
    );
  });
}

function hookObstacles(path: string, { hooks: { state = {} } = {} }: Configuration): Problem[] {
  const settings = settingsAt(path);
  const hooks = hooksIn(settings);
  const message = 'It ignores its whole hooks file.';
  if (!settings.isStrict) return [{ message, fix: `Take the comments and trailing commas out of ${path}.` }];
  const unknown = hooks.find(({ type }) => !HOOK_TYPES.includes(type ?? ''));
  if (unknown) return [{ message, fix: `Take the hook of type "${unknown.type}" out of ${path}.` }];

  const ours = hooks
    .filter(({ command }) => command?.includes('airlock-hook'))
    .map(({ key, hash }) => ({
      hash,
      ...(state[`${path}:${key}`] ?? state[`${canonicalOrSame(path)}:${key}`]),
    }));
  return [
    ours.some(({ hash, trusted_hash }) => hash !== trusted_hash) && {
      message: "It skips Airlock's hooks, with no warning, until you trust them.",
      fix: 'Start `codex`, type `/hooks`, and trust each hook that runs airlock-hook.',
    },
    ours.some(({ enabled }) => enabled === false) && {
      message: "One of Airlock's hooks is switched off.",
      fix: 'Start `codex`, type `/hooks`, and switch on each hook that runs airlock-hook.',
    },
  ].filter((problem) => problem !== false);
}

function settingObstacles(path: string): Problem[] {
  const { features, approval_policy } = readConfiguration(path);
  const off = ['hooks', 'codex_hooks'].find((name) => features[name] === false);
  return [
    off !== undefined && {
      message: 'Its hooks are switched off.',
      fix: `Remove "${off} = false" from [features] in ${path}.`,
    },
    approval_policy === 'untrusted' && {
      message: 'It asks before every command, so you answer twice where Airlock reviews the changes.',
      fix: `Set approval_policy = "on-request" in ${path}.`,
    },
  ].filter((problem) => problem !== false);
}

/** Codex runs hook lines in the user's login shell. Bash stands in for one that cannot read them. */
function loginShell(): string {
  let shell: string | null | undefined;
  try {
    ({ shell } = userInfo());
  } catch {
    // The user has no entry in the system's list, as in some containers.
    shell = process.env.SHELL;
  }
  return shell && /^(ba|z)?sh$/.test(basename(shell)) && existsSync(shell) ? shell : 'bash';
}

export const setup: AgentSetup = {
  settingsPath: (folders) => join(codexHome(folders), 'hooks.json'),
  isDetected: (folders) => existsSync(codexHome(folders)) || isOnPath('codex'),
  ...hookEntries(AGENT, 'PreToolUse', wantedHooks, { keepsWorkingLines: true }),

  obstacles(folders, workspace) {
    const own = join(codexHome(folders), 'config.toml');
    return [
      ...hookObstacles(this.settingsPath(folders), readConfiguration(own)),
      ...[own, join(workspace, '.codex', 'config.toml')].flatMap(settingObstacles),
    ];
  },

  serverSettings: (folders, workspace) =>
    serversUnder('mcp_servers', 'config.toml', [codexHome(folders), join(workspace, '.codex')]),

  hookShell: loginShell,
  denial: preToolDenial,
  unconfirmedLineFix(folders) {
    return `Take Airlock's PreToolUse hook out of ${this.settingsPath(folders)}, run \`airlock init --agent ${AGENT}\`, and trust the new one with \`/hooks\`.`;
  },
};
