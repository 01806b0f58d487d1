// Reads what a repository holds, with git's plumbing only, which runs nothing that the repository names.

import { spawn } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ifReachable, tryLstat } from '../../sandbox/files';
import { yieldToEventLoop } from '../../support/event-loop';
import { safeGitArguments, type Repository } from '../../workspace/repository/git';

const SUBMODULE_MODE = '160000';
const FILE_MODE = /^:*100/;
/** A change within this time of the last might leave the same stamp. */
const CLOCK_STEP_MS = 20;

/** Takes a path from the top of the worktree, and the ids of contents that it has had. */
export type TakeVersions = (name: string, ids: string[]) => void;

export class RepositoryReader {
  constructor(
    readonly repository: Repository,
    private readonly root: string,
    private readonly home: string,
  ) {}

  /** Changes whenever a ref, a reflog or an index does. Git replaces each by a rename, which its folder shows. */
  stamp(): string {
    const { common } = this.repository;
    const times = [tryLstat(common)?.ctimeMs ?? 0];
    const folders = ['refs', 'reftable', 'worktrees'].map((name) => join(common, name));
    for (const folder of folders) {
      const stats = tryLstat(folder);
      if (!stats?.isDirectory()) continue;
      times.push(stats.ctimeMs);
      for (const entry of ifReachable(() => readdirSync(folder, { withFileTypes: true })) ?? [])
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
    }
    const isFresh = times.some((time) => Math.abs(Date.now() - time) < CLOCK_STEP_MS);
    return `${times.join()} ${isFresh ? performance.now() : ''}`;
  }

  /** Passes on the files of the index, and gives the names of its submodules. */
  async readIndex(take: (name: string, id: string) => void): Promise<string[]> {
    const submodules: string[] = [];
    await this.eachItem(['ls-files', '--stage', '-z'], '', '\0', (item) => {
      const [mode = '', id = ''] = item.split(' ', 2);
      const name = item.slice(item.indexOf('\t') + 1);
      if (mode === SUBMODULE_MODE) submodules.push(name);
      else if (FILE_MODE.test(mode)) take(name, id);
    });
    return submodules;
  }

  /** Lists the files whose entry in the index is not as the last commit has it. */
  async stagedNames(): Promise<Set<string>> {
    const names = new Set<string>();
    const args = [
      'diff-index',
      '--cached',
      '--name-only',
      '--no-renames',
      '--ignore-submodules',
      '-z',
      'HEAD',
      '--',
    ];
    await this.eachItem(args, '', '\0', (name) => names.add(name));
    return names;
  }

  /** The commits that refs and reflogs name, stashes among them. */
  tips(): Promise<string[]> {
    return this.lines(['rev-list', '--ignore-missing', '--no-walk=unsorted', '--all', '--reflog']);
  }

  /** The user's own replacements, each as the id that is replaced and the one that stands for it. */
  async replacements(): Promise<string[][]> {
    const format = '--format=%(refname:lstrip=2) %(objectname)';
    return (await this.lines(['for-each-ref', format, 'refs/replace'])).map((line) => line.split(' '));
  }

  /** Passes on what changed in the commits that lead to `tips` and not to `known`, newest first. */
  async readHistory(tips: string[], known: string[], take: TakeVersions): Promise<void> {
    const range = [...tips, ...known.map((id) => `^${id}`), ''].join('\n');
    const commits = await this.lines(['rev-list', '--ignore-missing', '--stdin'], range);
    const args = [
      'diff-tree',
      '--stdin',
      '--root',
      '-r',
      '-c',
      '--raw',
      '--no-renames',
      '--no-commit-id',
      '-z',
    ];
    let ids: string[] | undefined;
    await this.eachItem(args, `${commits.join('\n')}\n`, '\0', (item) => {
      if (ids) {
        take(item, ids);
        ids = undefined;
      } else if (item.startsWith(':')) {
        // There is a mode for each side, then an id for each, then the status.
        const words = item.split(' ');
        const sides = words.length >> 1;
        ids = words.slice(sides, 2 * sides).filter((_, side) => FILE_MODE.test(words[side] ?? ''));
      }
    });
  }

  /** Leaves out what the repository lacks, as a partial clone may. */
  async sizes(ids: string[]): Promise<Map<string, number>> {
    const sizes = new Map<string, number>();
    await this.eachItem(['cat-file', '--batch-check'], `${ids.join('\n')}\n`, '\n', (line) => {
      const [id = '', type, size] = line.split(' ');
      if (type === 'blob') sizes.set(id, Number(size));
    }).catch(() => {});
    return sizes;
  }

  async contents(ids: string[]): Promise<Map<string, Buffer>> {
    const contents = new Map<string, Buffer>();
    if (ids.length === 0) return contents;
    const bytes = await buffer(this.start(['cat-file', '--batch'], `${ids.join('\n')}\n`).output);
    for (let at = 0, end; (end = bytes.indexOf('\n', at)) > 0;) {
      const [id = '', type, size] = bytes.toString('latin1', at, end).split(' ');
      at = end + 1;
      if (type !== 'blob') continue;
      contents.set(id, bytes.subarray(at, at + Number(size)));
      at += Number(size) + 1;
    }
    return contents;
  }

  private async lines(args: string[], input = ''): Promise<string[]> {
    const lines: string[] = [];
    await this.eachItem(args, input, '\n', (line) => lines.push(line));
    return lines;
  }

  private async eachItem(
    args: string[],
    input: string,
    end: string,
    take: (item: string) => void,
  ): Promise<void> {
    const { output, succeeded } = this.start(args, input);
    const decoder = new TextDecoder();
    let rest = '';
    for await (const chunk of output) {
      const items = (rest + decoder.decode(chunk, { stream: true })).split(end);
      rest = items.pop() ?? '';
      for (const item of items) take(item);
      await yieldToEventLoop();
    }
    if (!(await succeeded)) throw new Error(`git ${args[0]} failed in ${this.repository.top}`);
  }

  private start(
    args: string[],
    input: string,
  ): { output: AsyncIterable<Buffer>; succeeded: Promise<boolean> } {
    // Starting from the workspace's root keeps all of the workspace off git's PATH, also for a submodule.
    const own = ['-C', this.repository.top, '--no-replace-objects'];
    const [words, { cwd, env }] = safeGitArguments(this.root, this.home, [...own, ...args]);
    // An older git would fetch what a partial clone lacks, by a program that the repository names.
    const options = { cwd, env: { ...env, GIT_ALLOW_PROTOCOL: '' }, windowsHide: true };
    const child = spawn('git', words, { ...options, stdio: ['pipe', 'pipe', 'ignore'] });
    child.stdin.on('error', () => {}).end(input);
    const succeeded = new Promise<boolean>((resolve) => {
      child.on('error', () => resolve(false)).on('close', (status) => resolve(status === 0));
    });
    return { output: child.stdout, succeeded };
  }
}
