import { join } from 'node:path';
import type { InDraft } from '../definition';

export const inDraft: InDraft = {
  upkeepCommands: ['mcp', 'extensions', 'extension', 'skills', 'skill', 'hooks', 'hook'],
  places({ home }, env) {
    const folder = join(env.GEMINI_CLI_HOME || home, '.gemini');
    return {
      folder,
      lasting: ['tmp', 'history'],
      carried: ['oauth_creds.json', 'google_accounts.json', 'projects.json', 'state.json', 'installation_id'],
      settings: ['settings.json', 'trustedFolders.json', 'GEMINI.md'],
      // It runs the search program that it has downloaded to this folder.
      caches: [join(folder, 'tmp', 'bin')],
      readable: env.GOOGLE_GENAI_USE_VERTEXAI
        ? [join(home, '.config/gcloud/application_default_credentials.json')]
        : [],
      variables: /^(GEMINI_|GOOGLE_)/,
    };
  },
};
