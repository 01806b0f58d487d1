// Asks git about the objects on both sides of a change set. This is outside the sandbox, so git gets a repository
// made for the purpose, which borrows the objects and nothing else: no settings, hooks, remotes or replacements.

import { spawn } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { Refusal } from '../../../support/errors';
import type { FileEntry } from '../../files/change-set';
import { pathOutside } from '../git';
import { LOOSE_OBJECT, PACK } from './objects';
import type { Root } from './refs';
import { changesTo, type TouchedRepository } from './touched-repositories';

const LONGEST_WALK_MS = 120_000;

export interface Commit extends Root {
  subject: string;
  /** This says who wrote the commit and when. An amended or rebased commit has the same value as its original. */
  author: string;
  /** Both times are in milliseconds. */
  authored: number;
  committed: number;
}

export const negated = (roots: Root[]): string[] => [...new Set(roots.map(({ id }) => `^${id}`))];

function linkInto({ content }: FileEntry, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  if ('bytes' in content) writeFileSync(to, content.bytes);
  else if (process.platform === 'win32') copyFileSync(content.path, to);
  else symlinkSync(content.path, to);
}

export class ObjectInspector {
  private made: Promise<string> | undefined;

  /** Nothing is made in `scratch` until the first question. */
  constructor(
    private readonly touched: TouchedRepository,
    private readonly scratch: string,
    private readonly workspace: string,
  ) {}

  /**
   * Passes on git's output piece by piece, and returns its exit status. With `store`, git sees only the objects
   * there.
   */
  async stream(
    args: string[],
    input: string[],
    take: (piece: Buffer) => void,
    store?: string,
  ): Promise<number> {
    const folder = await (this.made ??= this.makeRepository());
    const env = {
      PATH: pathOutside(this.workspace),
      SystemRoot: process.env.SystemRoot,
      HOME: folder,
      GIT_DIR: folder,
      GIT_OBJECT_DIRECTORY: store,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_FLUSH: '0',
    };
    const child = spawn('git', args, { cwd: sep, env, stdio: ['pipe', 'pipe', 'ignore'] });
    const timer = setTimeout(() => child.kill('SIGKILL'), LONGEST_WALK_MS);
    child.stdin.on('error', () => {}).end(input.map((line) => `${line}\n`).join(''));
    child.stdout.on('data', take);
    return new Promise<number>((finish, reject) => {
      child.on('error', reject).on('close', (status) => {
        if (status === null) reject(new Refusal(`git ${args[0]} took too long`));
        else finish(status);
      });
    }).finally(() => clearTimeout(timer));
  }

  async ask(args: string[], input: string[] = []): Promise<Buffer> {
    const pieces: Buffer[] = [];
    const status = await this.stream(args, input, (piece) => pieces.push(piece));
    if (status !== 0) throw new Refusal(`git ${args[0]} could not read the repository`);
    return Buffer.concat(pieces);
  }

  /** Returns the id that each revision names, or undefined for one that names nothing. */
  async resolve(revisions: string[]): Promise<(string | undefined)[]> {
    if (revisions.length === 0) return [];
    const lines = (await this.ask(['cat-file', '--batch-check=%(objectname)'], revisions))
      .toString()
      .split('\n');
    return revisions.map((_, index) => /^[0-9a-f]+$/.exec(lines[index] ?? '')?.[0]);
  }

  /** Lists the commits that `roots` reach and `excluded` do not, newest first, each with a ref that reaches it. */
  async commits(roots: Root[], excluded: Root[], ...options: string[]): Promise<Commit[]> {
    if (roots.length === 0) return [];
    const refs = new Map(roots.toReversed().map(({ id, ref }) => [id, ref]));
    const args = [
      'log',
      '--ignore-missing',
      '--stdin',
      '-z',
      '--format=%H%n%S%n%at%n%ct%n%ae%n%s',
      ...options,
    ];
    const answer = await this.ask(args, [...refs.keys(), ...negated(excluded)]);
    return answer
      .toString()
      .split('\0')
      .filter(Boolean)
      .map((record) => {
        const [id = '', source = '', authored, committed, address, subject = ''] = record.split('\n');
        return {
          id,
          ref: refs.get(id) ?? refs.get(source) ?? roots[0]?.ref ?? '',
          subject,
          author: `${address} ${authored}`,
          authored: Number(authored) * 1000,
          committed: Number(committed) * 1000,
        };
      });
  }

  /** Maps each `wanted` object that `revisions` need to the commit that needs it, if there is one. */
  async needed(revisions: string[], wanted: (id: string) => boolean): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    let [rest, commit] = ['', ''];
    const args = [
      'rev-list',
      '--objects',
      '--in-commit-order',
      '--missing=allow-any',
      '--ignore-missing',
      '--stdin',
    ];
    const status = await this.stream(args, revisions, (piece) => {
      const lines = (rest + piece.toString('latin1')).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        // Only a commit is listed with no name after it.
        const [id = '', name] = line.split(' ', 2);
        if (name === undefined) commit = id;
        if (wanted(id)) found.set(id, commit);
      }
    });
    if (status !== 0) throw new Refusal('git rev-list could not read the repository');
    return found;
  }

  /** Returns those of `ids` that the repository also borrows from another. `git gc` drops its own copies of them. */
  async borrowed(ids: string[]): Promise<string[]> {
    const { folder, after } = this.touched;
    const objects = join(folder, 'objects');
    const stores = (after.text(join(objects, 'info', 'alternates')) ?? '').split('\n').filter(Boolean);
    const found: string[][] = [];
    for (const store of ids.length > 0 ? stores.map((line) => resolve(objects, line)) : []) {
      if (store === objects || after.isChanged(store)) continue;
      const answer: Buffer[] = [];
      await this.stream(
        ['cat-file', '--batch-check=%(objectname)'],
        ids,
        (piece) => answer.push(piece),
        store,
      );
      found.push(
        Buffer.concat(answer)
          .toString()
          .match(/^[0-9a-f]+$/gm) ?? [],
      );
    }
    return found.flat();
  }

  /** Whether each object of a pack is what its index says. `pack` is a path in the git folder, without its ending. */
  async isSoundPack(pack: string): Promise<boolean> {
    const { folder, changes } = this.touched;
    const isChanged = changes.has(`${pack}.pack`) || changes.has(`${pack}.idx`);
    const place = isChanged ? await (this.made ??= this.makeRepository()) : folder;
    return (await this.stream(['verify-pack', '--', join(place, `${pack}.idx`)], [], () => {})) === 0;
  }

  async close(): Promise<void> {
    const folder = await this.made?.catch(() => undefined);
    if (folder) await rm(folder, { recursive: true, force: true });
  }

  private async makeRepository(): Promise<string> {
    const { folder: real, before, after } = this.touched;
    const onBothSides = (name: string): string =>
      [before, after].map((side) => side.text(join(real, name)) ?? '').join('');
    mkdirSync(this.scratch, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(this.scratch, 'git-'));
    for (const name of ['refs', 'objects/info']) mkdirSync(join(folder, name), { recursive: true });
    writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/main\n');
    writeFileSync(join(folder, 'objects/info/alternates'), `${join(real, 'objects')}\n`);
    const isSha256 = /^\s*objectformat\s*=\s*sha256/im.test(onBothSides('config'));
    // The commit graph is turned off, because it is a cache that the command may have falsified.
    const format = isSha256 ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
    writeFileSync(
      join(folder, 'config'),
      `[core]\nbare = true\ncommitGraph = false\nmultiPackIndex = false\n${format}`,
    );
    const shallow = onBothSides('shallow');
    if (shallow) writeFileSync(join(folder, 'shallow'), shallow);

    // Git finds a pack only with its index beside it, so both are linked in if either changes.
    const names = changesTo(this.touched, PACK).flatMap(([name]) =>
      ['pack', 'idx'].map((end) => name.replace(/\w+$/, end)),
    );
    for (const name of new Set(names.concat(changesTo(this.touched, LOOSE_OBJECT).map(([name]) => name)))) {
      await yieldToEventLoop();
      const entry = [before, after]
        .map((side) => side.entry(join(real, name)))
        .find((one) => one?.type === 'file');
      if (entry?.type === 'file') linkInto(entry, join(folder, name));
    }
    return folder;
  }
}

export async function withInspector<Result>(
  touched: TouchedRepository,
  place: { scratch: string; workspace: string },
  work: (git: ObjectInspector) => Promise<Result>,
): Promise<Result> {
  const git = new ObjectInspector(touched, place.scratch, place.workspace);
  try {
    return await work(git);
  } finally {
    await git.close();
  }
}
