import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expandHome, isWithin } from '../support/paths';
import type { Command, SandboxOptions } from './sandbox';
import { ifReachable, tryLstat, runProgram } from './files';
import { setupEnvironment } from './programs';
import { pnpmStore } from './user-setup/caches';
import { gitSettingsFolder } from './user-setup/git/user-git';

/**
 * Lists what commands have made in the private folders that stand for the user's home and the workspace's
 * parent. Writes there succeed, so an agent could take them for real.
 */
export function listPrivateWork({ folder, home, workspace }: SandboxOptions): string[] {
  const places = new Set([home, dirname(workspace)].filter((place) => isWithin(home, place)));
  return [...places].flatMap((place) =>
    (ifReachable(() => readdirSync(join(folder, 'home', relative(home, place)))) ?? [])
      .filter((name) => !name.startsWith('.') && name !== 'go')
      .map((name) => join(place, name)),
  );
}

async function findIgnoreFile(
  { workspace, home }: SandboxOptions,
  given: Record<string, string>,
): Promise<string> {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = given;
  const env = { ...setupEnvironment(), HOME: home, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL };
  const query = ['config', '--null', '--show-scope', '--get-all', 'core.excludesfile'];
  // Git fails where nothing is set, and may not be installed.
  const { stdout } = await runProgram('git', query, { cwd: workspace, env, timeout: 10_000 }).catch(() => ({
    stdout: '',
  }));
  const entries = [...stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g)];
  const named = entries.findLast(([, scope]) => scope === 'global')?.[2];
  return named ? resolve(home, expandHome(named, home)) : join(gitSettingsFolder(given, home), 'ignore');
}

/** Fills the session's private home folder. A copy of the user's ignore file also goes to `ignore`. */
export async function furnishHome(options: SandboxOptions, { env, homeFiles }: Command): Promise<void> {
  const ignoreFile = await findIgnoreFile(options, env);
  const write = (name: string, text: string): string => {
    const path = join(options.folder, 'home', name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  };

  if (tryLstat(ignoreFile)) {
    for (const copy of [write('.config/git/ignore', ''), join(options.folder, 'ignore')])
      ifReachable(() => copyFileSync(ignoreFile, copy));
  }

  // Left to itself, pnpm sees that the workspace is another file system, and starts a store inside it.
  const store = JSON.stringify(pnpmStore(env, options.home));
  write('.config/pnpm/rc', `store-dir=${store}\n`);
  write('.config/pnpm/config.yaml', `storeDir: ${store}\n`);
  for (const [name, text] of Object.entries(homeFiles?.() ?? {})) write(name, text);
}
