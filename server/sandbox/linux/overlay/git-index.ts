// To git, a tracked file that is hidden looks deleted. So a command gets an index in which such files are
// marked skip-worktree, and the marks come off again before its index is compared with the real one.

import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import { describeError, Refusal } from '../../../support/errors';
import { isWithin } from '../../../support/paths';
import { oneLine } from '../../../support/text';
import { type FileView, REAL_FILES } from '../../../workspace/files/file-view';
import { ifReachable, tryLstat, removeTree, runProgram } from '../../files';
import { setupEnvironment } from '../../programs';

const MAX_PATHSPECS = 200;
const CACHED_INDEXES = 64;

export interface MarkedIndex {
  /** The path of the real index. */
  path: string;
  /** Where its content is, which in a draft may be elsewhere. */
  source: string;
  worktree: string;
  /** The files that are both tracked and hidden, relative to the worktree. */
  files: string[];
}

/** The hidden files that each index tracks, by the index's path. An entry holds while its `key` is the same. */
export class TrackedFilesCache extends LRUCache<string, { key: string; files: string[] }> {
  constructor() {
    super({ max: CACHED_INDEXES });
  }
}

const readText = (path: string): string =>
  tryLstat(path)?.isFile() ? (ifReachable(() => readFileSync(path, 'utf8').trim()) ?? '') : '';

function findRepository(folder: string): { worktree: string; path: string } | undefined {
  const dotGit = join(folder, '.git');
  const stats = tryLstat(dotGit);
  if (!stats) return folder === '/' ? undefined : findRepository(dirname(folder));
  const gitFolder = stats.isFile() ? resolve(folder, readText(dotGit).replace(/^gitdir: /, '')) : dotGit;
  return { worktree: folder, path: join(gitFolder, 'index') };
}

/**
 * Runs git on the index `file`, which is or stands for `real`. This is outside the sandbox, so git gets a
 * repository made for the purpose, with no settings or hooks that a command could have written.
 */
async function gitOnIndex(
  scratch: string,
  real: string,
  file: string,
  args: string[],
  input = '',
): Promise<string> {
  const common = resolve(dirname(real), readText(join(dirname(real), 'commondir')));
  const folder = mkdtempSync(join(scratch, 'git-'));
  try {
    for (const name of ['refs', 'tree']) mkdirSync(join(folder, name));
    symlinkSync(join(common, 'objects'), join(folder, 'objects'));
    for (const name of readdirSync(dirname(real)))
      if (name.startsWith('sharedindex.')) symlinkSync(join(dirname(real), name), join(folder, name));
    writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/main\n');
    if (/objectformat\s*=\s*sha256/i.test(readText(join(common, 'config'))))
      writeFileSync(
        join(folder, 'config'),
        '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n',
      );
    const env = { GIT_DIR: folder, GIT_WORK_TREE: '.', GIT_INDEX_FILE: file, GIT_LITERAL_PATHSPECS: '1' };
    const running = runProgram('git', args, {
      cwd: join(folder, 'tree'),
      env: { ...setupEnvironment(), ...env, GIT_CONFIG_NOSYSTEM: '1' },
      maxBuffer: Infinity,
    });
    running.child.stdin?.on('error', () => {}).end(input);
    return (await running).stdout;
  } finally {
    await removeTree(folder);
  }
}

/**
 * Lists the entries at or beneath `paths`, each with git's letter for its state. The list is empty where git
 * cannot read the index.
 */
async function listEntries(
  scratch: string,
  real: string,
  file: string,
  paths: string[],
): Promise<string[][]> {
  const pathspecs = paths.length <= MAX_PATHSPECS ? paths : [];
  const output = await gitOnIndex(scratch, real, file, ['ls-files', '-z', '-t', '--', ...pathspecs]).catch(
    () => '',
  );
  const wanted = new Set(paths);
  const isWanted = (path: string): boolean =>
    wanted.has(path) || (path.includes('/') && isWanted(dirname(path)));
  return output
    .split('\0')
    .map((line) => [line.slice(0, 1), line.slice(2)])
    .filter(([, path = '']) => isWanted(path));
}

async function setMarks(scratch: string, index: MarkedIndex, file: string, flag: string): Promise<void> {
  // Git compares each entry's time with the index's own, to know which it may trust.
  const { atime, mtime } = tryLstat(file) ?? { atime: 0, mtime: 0 };
  const args = ['update-index', '--no-split-index', flag, '-z', '--stdin'];
  await gitOnIndex(scratch, index.path, file, args, index.files.map((path) => `${path}\0`).join(''));
  utimesSync(file, atime, mtime);
}

/** The indexes that track any of `hidden`. */
export async function findIndexesToMark(
  scratch: string,
  hidden: string[],
  tracked: TrackedFilesCache,
  view: FileView = REAL_FILES,
): Promise<MarkedIndex[]> {
  const repositories = new Map<string, MarkedIndex>();
  for (const path of hidden) {
    const repository = findRepository(dirname(path));
    if (!repository || isWithin(dirname(repository.path), path)) continue;
    const index = repositories.get(repository.path) ?? {
      ...repository,
      source: view.locate(repository.path),
      files: [],
    };
    index.files.push(relative(index.worktree, path));
    repositories.set(index.path, index);
  }

  const indexes: MarkedIndex[] = [];
  for (const index of repositories.values()) {
    const stats = tryLstat(index.source);
    if (!stats?.isFile()) continue;
    const key = JSON.stringify([stats.ino, stats.ctimeMs, stats.size, index.files]);
    let known = tracked.get(index.path);
    if (known?.key !== key) {
      const entries = await listEntries(scratch, index.path, index.source, index.files);
      known = { key, files: entries.filter(([state]) => state === 'H').map(([, path = '']) => path) };
      tracked.set(index.path, known);
    }
    if (known.files.length > 0) indexes.push({ ...index, files: known.files });
  }
  return indexes;
}

export async function writeMarkedIndex(scratch: string, index: MarkedIndex, copy: string): Promise<void> {
  try {
    const { atime, mtime } = tryLstat(index.source) ?? { atime: 0, mtime: 0 };
    copyFileSync(index.source, copy);
    utimesSync(copy, atime, mtime);
    await setMarks(scratch, index, copy, '--skip-worktree');
  } catch (error) {
    const cause = oneLine(describeError(error));
    throw new Refusal(
      `${index.path} tracks a hidden file, and git could not be told to leave it alone (${cause}).`,
    );
  }
}

/** Takes the marks off the index that a command wrote. Returns the hidden files that it no longer tracks. */
export async function unmarkIndex(scratch: string, index: MarkedIndex, staged: string): Promise<string[]> {
  const stillTracked = new Set(
    (await listEntries(scratch, index.path, staged, index.files)).map(([, path]) => path),
  );
  const lost = index.files.filter((path) => !stillTracked.has(path));
  if (lost.length === 0) await setMarks(scratch, index, staged, '--no-skip-worktree');
  return lost.map((path) => join(index.worktree, path));
}
