import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../support/json';
import type { InDraft } from '../definition';

const table = z.record(z.string(), z.unknown()).catch({});
const state = z.looseObject({ projects: z.record(z.string(), table).catch({}) }).catch({ projects: {} });

/** These say who is logged in and what has been asked once. The file's other keys can name servers to run. */
const HARMLESS =
  /^(oauthAccount|userID|theme|numStartups|tipsHistory|customApiKeyResponses|hasCompletedOnboarding|lastOnboardingVersion|lastReleaseNotesSeen)$/;
const HARMLESS_IN_PROJECT = /^(hasCompletedProjectOnboarding|projectOnboardingSeenCount|lastSessionId)$/;

const picked = (values: Record<string, unknown>, names: RegExp): Record<string, unknown> =>
  Object.fromEntries(Object.entries(values).filter(([name]) => names.test(name)));

/** Trust in a folder lets its own hooks run, so it is carried over only for the folder that the person started in. */
function carry(realText: string, changedText: string, cwd: string): string {
  const [real, changed] = [state.parse(parseJson(realText)), state.parse(parseJson(changedText))];
  // Another of its processes may be writing the file at this moment.
  if (realText.trim() !== '' && parseJson(realText) === undefined) return realText;
  const projects = { ...real.projects };
  for (const [folder, own] of Object.entries(changed.projects)) {
    if (!`${cwd}/`.startsWith(`${folder}/`)) continue;
    projects[folder] = {
      ...projects[folder],
      ...picked(own, HARMLESS_IN_PROJECT),
      ...picked(own, /^hasTrustDialogAccepted$/),
    };
  }
  return `${JSON.stringify({ ...real, ...picked(changed, HARMLESS), projects }, null, 2)}\n`;
}

export const inDraft: InDraft = {
  upkeepCommands: [
    'auth',
    'config',
    'doctor',
    'install',
    'mcp',
    'plugin',
    'plugins',
    'setup-token',
    'update',
    'upgrade',
  ],
  wrapperSetting: 'claudeCode.claudeProcessWrapper',
  places({ home }, env) {
    const isOn = (name: string): boolean => Boolean(env[`CLAUDE_CODE_USE_${name}`]);
    const clouds = [
      isOn('BEDROCK') && 'AWS_',
      isOn('VERTEX') && 'GOOGLE_|GCLOUD_|CLOUD_ML_|VERTEX_',
      isOn('FOUNDRY') && 'AZURE_',
    ];
    const logins = [
      isOn('BEDROCK') && '.aws',
      isOn('VERTEX') && '.config/gcloud/application_default_credentials.json',
    ];
    return {
      folder: env.CLAUDE_CONFIG_DIR || join(home, '.claude'),
      lasting: ['projects', 'plans', 'todos', 'tasks', 'file-history', 'paste-cache'],
      carried: ['.credentials.json', 'history.jsonl'],
      settings: ['settings.json', 'keybindings.json', 'CLAUDE.md'],
      fresh: /^(session-env|shell-snapshots|sessions)$/,
      readable: logins.flatMap((name) => (name ? join(home, name) : [])),
      mixed: { path: join(env.CLAUDE_CONFIG_DIR || home, '.claude.json'), carry },
      variables: new RegExp(`^(${['ANTHROPIC_|CLAUDE|MCP_|OTEL_', ...clouds].filter(Boolean).join('|')})`),
    };
  },
};
