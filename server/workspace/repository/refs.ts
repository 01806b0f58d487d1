import { join } from 'node:path';
import { breathe } from '../../support/breathe';
import type { Side } from './side';

const ID = '[0-9a-f]{40}(?:[0-9a-f]{24})?';
const WORKTREE = /^worktrees\/[^/]+\//;

/** Refs are named by their path from the common git folder, so a linked worktree's HEAD is `worktrees/NAME/HEAD`. */
export const REF = /^(worktrees\/[^/]+\/)?(HEAD$|refs\/(?!.*\.lock$))/;
export const REFLOG = /^(worktrees\/[^/]+\/)?logs\/(HEAD$|refs\/(?!.*\.lock$))/;
export const HEAD = /^(worktrees\/[^/]+\/)?HEAD$/;
export const INDEX = /^(worktrees\/[^/]+\/)?index$/;
export const STASH = 'refs/stash';

export interface LogEntry {
  from: string;
  to: string;
  /** In milliseconds. */
  time: number;
  message: string;
}

/** An object that a ref, a reflog or an index keeps, and which of those does. */
export interface Root {
  id: string;
  ref: string;
}

export const worktreeOf = (name: string): string => WORKTREE.exec(name)?.[0] ?? '';
export const logOf = (ref: string): string => `${worktreeOf(ref)}logs/${ref.replace(WORKTREE, '')}`;
export const refOfLog = (log: string): string =>
  worktreeOf(log) + log.replace(WORKTREE, '').slice('logs/'.length);
export const idsIn = (entries: LogEntry[]): string[] =>
  entries.flatMap(({ from, to }) => [from, to]).filter((id) => /[^0]/.test(id));

/** The refs and reflogs of a git folder, on one side of a change set. What git could not read is not there. */
export class Refs {
  private packedRefs: Map<string, string> | undefined;

  constructor(
    private readonly side: Side,
    private readonly folder: string,
  ) {}

  get packed(): Map<string, string> {
    if (this.packedRefs) return this.packedRefs;
    const text = this.side.text(join(this.folder, 'packed-refs')) ?? '';
    const lines = [...text.matchAll(new RegExp(`^(${ID}) (refs/.+)\n`, 'gm'))];
    // One line that it does not understand makes git refuse the whole file.
    const isDamaged = new RegExp(`^(?!${ID} refs/|\\^${ID}$|# pack-refs with:).`, 'm').test(text);
    return (this.packedRefs = new Map(isDamaged ? [] : lines.map(([, id = '', name = '']) => [name, id])));
  }

  /** An id, or `ref: NAME`. */
  value(ref: string): string | undefined {
    return this.side.text(join(this.folder, ref))?.trim() ?? this.packed.get(ref);
  }

  /** Undefined for a ref that only names another. */
  id(ref: string): string | undefined {
    return new RegExp(`^${ID}$`).exec(this.value(ref) ?? '')?.[0];
  }

  /** The branch that a HEAD is on. */
  branchOf(head: string): string | undefined {
    return /^ref: *(refs\/(?!.*\.\.).+)$/.exec(this.value(head) ?? '')?.[1];
  }

  commitOf(head: string): string | undefined {
    return this.id(this.branchOf(head) ?? head);
  }

  /** Oldest first. */
  log(ref: string): LogEntry[] {
    const text = this.side.text(join(this.folder, logOf(ref))) ?? '';
    return [...text.matchAll(new RegExp(`^(${ID}) (${ID}) [^\t\n]*> (\\d+) [-+]\\d+\t?(.*)`, 'gm'))].map(
      ([, from = '', to = '', seconds, message = '']) => ({
        from,
        to,
        time: Number(seconds) * 1000,
        message,
      }),
    );
  }

  /** Git's stashes are the entries of one reflog. */
  stashes(): Root[] {
    const top = this.id(STASH);
    if (!top) return [];
    const ids = new Set([
      top,
      ...this.log(STASH)
        .map(({ to }) => to)
        .reverse(),
    ]);
    return [...ids].map((id, index) => ({ id, ref: `stash@{${index}}` }));
  }

  /** `''` for the main worktree, and `worktrees/NAME/` for each other. */
  worktrees(): string[] {
    return ['', ...this.side.list(join(this.folder, 'worktrees')).map((name) => `worktrees/${name}/`)];
  }

  async names(): Promise<string[]> {
    const found = [[...this.packed.keys()]];
    for (const worktree of this.worktrees())
      found.push([`${worktree}HEAD`], await this.side.files(this.folder, `${worktree}refs`));
    return [...new Set(found.flat())].filter((name) => REF.test(name));
  }

  /** What refs and stashes point at. */
  async tips(): Promise<Root[]> {
    const tips = this.stashes();
    for (const ref of await this.names()) {
      await breathe();
      const id = ref === STASH ? undefined : this.id(ref);
      if (id) tips.push({ id, ref });
    }
    return tips;
  }

  /** What reflogs remember. */
  async logged(): Promise<Root[]> {
    const roots: Root[] = [];
    for (const worktree of this.worktrees()) {
      for (const log of await this.side.files(this.folder, `${worktree}logs`)) {
        await breathe();
        const ref = refOfLog(log);
        for (const id of new Set(idsIn(this.log(ref)))) roots.push({ id, ref: `the reflog of ${ref}` });
      }
    }
    return roots;
  }
}
