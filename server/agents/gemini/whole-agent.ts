import { join } from 'node:path';
import * as z from 'zod';
import { readJson } from '../../support/json';
import { geminiFolder } from './settings';
import startScript from './start-in-sandbox.sh';

const section = z.record(z.string(), z.unknown()).optional().catch(undefined);
/** These sections are safe to copy: none holds a credential, or a hook that would look for the daemon in vain. */
const preferences = z.object({ general: section, model: section, ui: section }).catch({});

/** The words that start an agent in a sandbox, whose home folder has none of the user's settings. */
export function wordsInSandbox(argv: string[], home: string): string[] {
  const own = preferences.parse(readJson(join(geminiFolder(home), 'settings.json')));
  // With these settings Gemini CLI asks nothing as it starts, and calls no host but its model's.
  const settings = {
    ...own,
    general: { ...own.general, enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: 'gemini-api-key' } },
  };
  return ['sh', '-c', startScript, 'sh', JSON.stringify(settings), ...argv];
}
