import { basename, join } from 'node:path';
import * as z from 'zod';
import { geminiFolder } from './settings';
import { readJson } from '../../support/json';

/** Runs in the sandbox, so that no link there can lead its write elsewhere. */
const START_GEMINI = `GEMINI_CLI_HOME=$(mktemp -d) && mkdir "$GEMINI_CLI_HOME/.gemini" || exit 125
printf %s "$1" >"$GEMINI_CLI_HOME/.gemini/settings.json" && shift || exit 125
export GEMINI_CLI_HOME GEMINI_CLI_TRUST_WORKSPACE=true
exec "$@"`;

const section = z.record(z.string(), z.unknown()).optional().catch(undefined);
/** None of these holds a credential, or a hook that would look for the daemon in vain. */
const preferences = z.object({ general: section, model: section, ui: section }).catch({});

/** Whether the command is the named agent itself, as `claude` is for `claude-code`, or is on a terminal in its name. */
export function isWholeAgent(agent: string, [program = '']: string[], onTerminal: boolean): boolean {
  return onTerminal || `${agent}-`.startsWith(`${basename(program)}-`);
}

/** The words that start an agent in a sandbox, whose home folder has none of the user's settings. */
export function withAgentSettings(agent: string, argv: string[], home: string): string[] {
  if (agent !== 'gemini') return argv;
  const own = preferences.parse(readJson(join(geminiFolder(home), 'settings.json')));
  // It then asks nothing as it starts, and calls no host but its model's.
  const settings = {
    ...own,
    general: { ...own.general, enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: 'gemini-api-key' } },
  };
  return ['sh', '-c', START_GEMINI, 'sh', JSON.stringify(settings), ...argv];
}
