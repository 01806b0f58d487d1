import { join } from 'node:path';

export const AGENT = 'opencode';

export const SETTINGS_NAMES = ['opencode.json', 'opencode.jsonc'];

/** It has these folders on every system, Windows and macOS too. */
export function ownFolders(
  home: string,
  env: NodeJS.ProcessEnv = process.env,
): Record<'config' | 'data' | 'state' | 'cache', string> {
  const under = (variable: string, usual: string): string => join(env[variable] || join(home, usual), AGENT);
  return {
    config: under('XDG_CONFIG_HOME', '.config'),
    data: under('XDG_DATA_HOME', '.local/share'),
    state: under('XDG_STATE_HOME', '.local/state'),
    cache: under('XDG_CACHE_HOME', '.cache'),
  };
}
