import { join } from 'node:path';
import { carryLogins, MODEL_VARIABLES } from '../common/plug-in/logins';
import type { InDraft } from '../definition';
import { piFolder } from './settings';

export const inDraft: InDraft = {
  upkeepCommands: ['install', 'remove', 'uninstall', 'update', 'list', 'config'],
  places({ home }, env) {
    const folder = piFolder(home, env);
    return {
      folder,
      lasting: ['sessions'],
      carried: [],
      settings: ['settings.json', 'models.json', 'AGENTS.md'],
      versionNote: { name: 'settings.json', key: 'lastChangelogVersion' },
      mixed: {
        path: join(folder, 'auth.json'),
        // pi runs a key that starts with `!` as a command.
        carry: (real, changed) => carryLogins(real, changed, ({ key }) => !key?.startsWith('!')),
      },
      // It finds skills there too.
      readable: [join(home, '.agents', 'skills')],
      variables: new RegExp(`^(PI_|OPENCODE_API_KEY$|GEMINI_|GOOGLE_|COPILOT_|${MODEL_VARIABLES})`),
    };
  },
};
