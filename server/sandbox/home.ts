import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expandHome, isWithin } from '../support/paths';
import type { SandboxOptions } from './sandbox';
import { ifReachable, tryLstat, runProgram } from './files';
import { setupEnvironment } from './programs';
import { pnpmStore } from './user-setup/caches';

/** Settings that decide what a commit holds. None names a credential or a program. */
const GIT_KEYS =
  '^(user\\.(name|email)|init\\.defaultbranch|core\\.(autocrlf|eol|excludesfile)|pull\\.(rebase|ff))$';
/**
 * Landing a file moves its change time, so git must not go by that. Git's maintenance must not go on in the
 * background, where its writes would wait for the session's end.
 */
const GIT_SETTINGS =
  '[core]\ntrustctime = false\n[gc]\nautoDetach = false\n[maintenance]\nautoDetach = false\n';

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

async function readGitSettings({ workspace, home }: SandboxOptions): Promise<Map<string, string>> {
  const env = { ...setupEnvironment(), HOME: home, XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME };
  const query = ['config', '--null', '--show-scope', '--get-regexp', GIT_KEYS];
  // Git fails where nothing is set, and may not be installed.
  const { stdout } = await runProgram('git', query, { cwd: workspace, env, timeout: 10_000 }).catch(() => ({
    stdout: '',
  }));
  const entries = [...stdout.matchAll(/([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)];
  return new Map(
    entries.filter(([, scope]) => scope === 'global').map(([, , key = '', value = '']) => [key, value]),
  );
}

/** Fills the session's private home folder. A copy of the user's ignore file also goes to `ignore`. */
export async function furnishHome(options: SandboxOptions, env: Record<string, string>): Promise<void> {
  const settings = await readGitSettings(options);
  const write = (name: string, text: string): string => {
    const path = join(options.folder, 'home', name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  };

  const named = settings.get('core.excludesfile') ?? '~/.config/git/ignore';
  const ignoreFile = resolve(options.home, expandHome(named, options.home));
  settings.delete('core.excludesfile');
  if (tryLstat(ignoreFile)) {
    for (const copy of [write('.config/git/ignore', ''), join(options.folder, 'ignore')])
      ifReachable(() => copyFileSync(ignoreFile, copy));
  }

  const lines = [...settings].map(
    ([key, value]) => `[${key.replace('.', ']\n')} = ${JSON.stringify(value)}\n`,
  );
  write('.gitconfig', lines.join('') + GIT_SETTINGS);
  // Left to itself, pnpm sees that the workspace is another file system, and starts a store inside it.
  const store = JSON.stringify(pnpmStore(env, options.home));
  write('.config/pnpm/rc', `store-dir=${store}\n`);
  write('.config/pnpm/config.yaml', `storeDir: ${store}\n`);
}
