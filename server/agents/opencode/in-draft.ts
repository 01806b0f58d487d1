import { join } from 'node:path';
import { carryLogins, MODEL_VARIABLES } from '../common/plug-in/logins';
import type { InDraft } from '../definition';
import { ownFolders } from './settings';

const CONVERSATIONS = 'airlock-drafts';

export const inDraft: InDraft = {
  upkeepCommands:
    'completion mcp attach debug providers auth agent upgrade uninstall serve web acp models stats export import github session plugin plug db'.split(
      ' ',
    ),
  places({ home }, env) {
    const { config, data, state, cache } = ownFolders(home, env);
    return {
      folder: data,
      lasting: [CONVERSATIONS],
      carried: ['mcp-auth.json'],
      settings: [],
      // Its snapshots hold the real workspace, hidden files included.
      fresh: /^(opencode.*\.db.*|log|snapshot|tool-output|worktree)$/,
      caches: [config, state, cache],
      mixed: {
        path: join(data, 'auth.json'),
        // The third kind of login names a server from which it takes settings.
        carry: (real, changed) => carryLogins(real, changed, ({ type }) => ['api', 'oauth'].includes(type)),
      },
      // It finds skills and instructions there too.
      readable: ['.agents/skills', '.claude/skills', '.claude/CLAUDE.md'].map((path) => join(home, path)),
      variables: new RegExp(`^(OPENCODE_|XDG_(DATA|CACHE)_HOME$|GEMINI_|GOOGLE_|${MODEL_VARIABLES})`),
      // Its database also holds commands and permissions, so drafts have one that is never opened outside them.
      given: { OPENCODE_DB: join(data, CONVERSATIONS, 'opencode.db') },
    };
  },
};
