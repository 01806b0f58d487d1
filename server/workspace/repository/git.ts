import { execFile, spawnSync, type SpawnSyncOptionsWithStringEncoding } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { promisify } from 'node:util';
import { unlessMissing } from '../../support/errors';
import { expandHome, isWithin } from '../../support/paths';
import { canonicalOrSame } from '../paths/canonical';

export interface Repository {
  /** This is the top folder of the worktree. */
  top: string;
  /** All worktrees share this git folder. */
  common: string;
}

/** Finds the repository that contains a canonical folder, without running git. */
export function findRepository(folder: string): Repository | null {
  const pointer = (file: string): string | undefined => {
    const stats = unlessMissing(() => statSync(file, { throwIfNoEntry: false }));
    return stats?.isFile() && stats.size < 8192 ? readFileSync(file, 'utf8').trim() : undefined;
  };
  for (let top = folder; ; top = dirname(top)) {
    const own = resolve(top, pointer(join(top, '.git'))?.replace(/^gitdir: /, '') ?? '.git');
    const common = resolve(own, pointer(join(own, 'commondir')) ?? '.');
    if (existsSync(join(own, 'HEAD')) && existsSync(join(common, 'objects'))) {
      return { top, common: canonicalOrSame(common) };
    }
    if (top === dirname(top)) return null;
  }
}

/** Returns the daemon's `PATH` without the places where a command in `folder` could put a program. */
export function pathOutside(folder: string): string {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && !isWithin(folder, entry))
    .join(delimiter);
}

/** Returns arguments and options that start git without running any program that the repository names or contains. */
export function safeGitArguments(
  folder: string,
  home: string,
  args: string[],
): [string[], SpawnSyncOptionsWithStringEncoding] {
  const { XDG_CONFIG_HOME, SystemRoot } = process.env;
  const env = {
    PATH: pathOutside(folder),
    HOME: home,
    XDG_CONFIG_HOME,
    SystemRoot,
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_LAZY_FETCH: '1',
    GIT_FLUSH: '0',
  };
  return [
    ['-C', folder, '-c', 'core.fsmonitor=false', ...args],
    { cwd: sep, env, encoding: 'utf8', maxBuffer: 512 * 1024 * 1024, timeout: 10_000 },
  ];
}

const itemsOf = (answer: string): string[] => answer.split('\0').slice(0, -1);

/** Runs git and splits its output at NULs. Returns null if git failed. */
export function askGit(folder: string, home: string, args: string[], input = ''): string[] | null {
  const [words, options] = safeGitArguments(folder, home, args);
  const { status, stdout } = spawnSync('git', words, { ...options, input });
  // Status 1 is an empty answer.
  return status === 0 || status === 1 ? itemsOf(stdout) : null;
}

/** Lists the tracked files relative to the root. Outside a repository the list is empty. */
export function trackedFiles(root: string, home: string): Promise<string[]> {
  const [words, options] = safeGitArguments(root, home, ['ls-files', '-z']);
  return promisify(execFile)('git', words, options).then(
    ({ stdout }) => itemsOf(stdout),
    () => [],
  );
}

/** Lists the files that git's configuration comes from or includes, and the folders of its hooks. */
export function gitControlPaths(root: string, home: string): { files: string[]; hooks: string[] } {
  const repository = findRepository(root);
  if (!repository) return { files: [], hooks: [] };
  const { top, common } = repository;
  const files = new Set([join(common, 'config'), join(home, '.gitconfig')]);
  const hooks = [join(common, 'hooks')];
  const answer = askGit(top, home, ['config', '--list', '--show-origin', '-z']) ?? [];
  for (let index = 0; index < answer.length; index += 2) {
    const [origin = '', setting = ''] = answer.slice(index, index + 2);
    if (!origin.startsWith('file:')) continue;
    const file = resolve(top, origin.slice('file:'.length));
    const [key = '', value = ''] = setting.split('\n');
    const path = expandHome(value, home);
    files.add(file);
    if (/^include(if\..*)?\.path$/.test(key) && path) files.add(resolve(dirname(file), path));
    if (key === 'core.hookspath' && path) hooks.push(resolve(top, path));
  }
  return { files: [...files], hooks };
}
