import { join } from 'node:path';
import type { InDraft } from '../definition';

export const inDraft: InDraft = {
  upkeepCommands: ['login', 'logout', 'mcp', 'plugin', 'completion', 'features', 'update', 'app-server'],
  places: ({ home }, env) => ({
    folder: env.CODEX_HOME || join(home, '.codex'),
    lasting: ['sessions', 'archived_sessions', 'memories'],
    carried: ['auth.json', 'history.jsonl', 'session_index.jsonl'],
    settings: ['config.toml', 'hooks.json', 'AGENTS.md'],
    // Its log can be gigabytes long, and an overlay copies a whole file before the first write. A server that another
    // of its processes has started would run this one's conversation outside the draft.
    fresh: /^(logs.*\.sqlite.*|log|tmp|shell_snapshots|app-server.*)$/,
    variables: /^(OPENAI_|CODEX_|AZURE_OPENAI_)/,
  }),
};
