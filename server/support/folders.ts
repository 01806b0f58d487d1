import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where Airlock keeps its own files. No agent may touch `config` or `state`. */
export interface Folders {
  home: string;
  /** Holds the user's `policy.yaml`. */
  config: string;
  /** Holds traces, trust records, undo data, sockets and launchers. */
  state: string;
  machinePolicy: string;
}

export function findFolders(
  env: NodeJS.ProcessEnv = process.env,
  platform: NodeJS.Platform = process.platform,
): Folders {
  const home = env.HOME || homedir();
  const machinePolicy =
    platform === 'win32'
      ? join(env.ProgramData ?? 'C:\\ProgramData', 'airlock', 'policy.yaml')
      : '/etc/airlock/policy.yaml';
  const both = (folder: string): Folders => ({ home, config: folder, state: folder, machinePolicy });

  if (env.AIRLOCK_HOME) return both(resolve(env.AIRLOCK_HOME));
  if (platform === 'win32') return both(join(env.LOCALAPPDATA ?? join(home, 'AppData', 'Local'), 'airlock'));
  if (platform === 'darwin') return both(join(home, 'Library', 'Application Support', 'airlock'));
  return {
    home,
    config: join(env.XDG_CONFIG_HOME || join(home, '.config'), 'airlock'),
    state: join(env.XDG_STATE_HOME || join(home, '.local', 'state'), 'airlock'),
    machinePolicy,
  };
}

/**
 * Holds each sandbox's temporary files, private home and pipes. On macOS commands see these by their real paths, and
 * the state folder's has a space, is too long for a socket, and is closed to an agent's own sandbox. So they are in /tmp.
 */
export function sandboxesFolder(state: string): string {
  if (process.platform !== 'darwin') return join(state, 'sandboxes');
  const name = process.getBuiltinModule('node:crypto').hash('sha256', state).slice(0, 8);
  return `/private/tmp/airlock-${name}`;
}

/** Every folder that no agent may touch. */
export function ownFolders({ config, state }: Folders): string[] {
  return process.platform === 'darwin' ? [config, state, sandboxesFolder(state)] : [config, state];
}
