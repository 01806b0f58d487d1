import { join } from 'node:path';
import type { InDraft } from '../definition';

export const inDraft: InDraft = {
  upkeepCommands: ['login', 'mcp', 'plugin', 'update', 'version', 'completion'],
  places: ({ home }, env) => ({
    folder: env.COPILOT_HOME || join(home, '.copilot'),
    lasting: ['session-state'],
    carried: ['command-history-state.json'],
    settings: ['config.json', 'settings.json', 'mcp-config.json', 'permissions-config.json'],
    fresh: /^logs$/,
    // It unpacks its own program there.
    caches: [env.COPILOT_CACHE_HOME || join(env.XDG_CACHE_HOME || join(home, '.cache'), 'copilot')],
    // It logs in with the first of these tokens that is set.
    variables: new RegExp(
      `^(COPILOT_|GH_HOST$|${['COPILOT_GITHUB_TOKEN', 'GH_TOKEN'].find((name) => env[name]) ?? 'GITHUB_TOKEN'}$)`,
    ),
  }),
};
