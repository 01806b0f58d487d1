import { join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { type LogEntry, readStack, type Stack } from './reftable';
import type { ChangeSetSide } from './change-set-side';
import { changesTo, type TouchedRepository } from './touched-repositories';

const ID = '[0-9a-f]{40}(?:[0-9a-f]{24})?';
const WORKTREE = /^worktrees\/[^/]+\//;

/** Refs are named by their path from the common git folder, so a linked worktree's HEAD is `worktrees/NAME/HEAD`. */
export const REF = /^(worktrees\/[^/]+\/)?(HEAD$|refs\/(?!.*\.lock$))/;
export const REFLOG = /^(worktrees\/[^/]+\/)?logs\/(HEAD$|refs\/(?!.*\.lock$))/;
export const HEAD = /^(worktrees\/[^/]+\/)?HEAD$/;
export const INDEX = /^(worktrees\/[^/]+\/)?index$/;
export const TABLES = /^(worktrees\/[^/]+\/)?reftable\//;
/** A rebase or a merge keeps the uncommitted work that it has set aside here, and in no list of stashes. */
export const AUTOSTASH = /^(worktrees\/[^/]+\/)?(rebase-(merge|apply)\/autostash|MERGE_AUTOSTASH)$/;
export const STASH = 'refs/stash';
/** These refs are copies of a remote's, or git's own bookkeeping during a bisect or a rebase. */
export const TEMPORARY_REF = /^(worktrees\/[^/]+\/)?refs\/(remotes|prefetch|bisect|rewritten)\//;

/** A root is an object that a ref, a reflog or an index protects from `git gc`. `ref` says which of them does. */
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

/** One line that it does not understand makes git refuse the whole file. */
export function isDamagedPackedRefs(text: string): boolean {
  return new RegExp(`^(?!${ID} refs/|\\^${ID}$|# pack-refs with:).`, 'm').test(text);
}

/**
 * Reads the refs and reflogs of a git folder on one side of a change set. What git could not read counts as
 * missing.
 */
export class Refs {
  private packedRefs: Map<string, string> | undefined;
  private readonly stacks = new Map<string, Stack | undefined>();

  constructor(
    private readonly side: ChangeSetSide,
    private readonly folder: string,
  ) {}

  get packed(): Map<string, string> {
    if (this.packedRefs) return this.packedRefs;
    const text = this.side.text(join(this.folder, 'packed-refs')) ?? '';
    const lines = [...text.matchAll(new RegExp(`^(${ID}) (refs/.+)\n`, 'gm'))];
    const isDamaged = isDamagedPackedRefs(text);
    return (this.packedRefs = new Map(isDamaged ? [] : lines.map(([, id = '', name = '']) => [name, id])));
  }

  /** Returns an id, or `ref: NAME` for a symbolic ref. */
  value(ref: string): string | undefined {
    const stack = this.stackOf(ref);
    if (stack) return stack.values.get(ref.replace(WORKTREE, ''));
    return this.side.text(join(this.folder, ref))?.trim() ?? this.packed.get(ref);
  }

  /** Returns undefined for a missing or symbolic ref. */
  id(ref: string): string | undefined {
    return new RegExp(`^${ID}$`).exec(this.value(ref) ?? '')?.[0];
  }

  /** Returns the branch that a HEAD is on, unless it is detached. */
  branchOf(head: string): string | undefined {
    return /^ref: *(refs\/(?!.*\.\.).+)$/.exec(this.value(head) ?? '')?.[1];
  }

  commitOf(head: string): string | undefined {
    return this.id(this.branchOf(head) ?? head);
  }

  /** Returns a ref's reflog, oldest first. */
  log(ref: string): LogEntry[] {
    const stack = this.stackOf(ref);
    if (stack) return [...(stack.logs.get(ref.replace(WORKTREE, '')) ?? [])];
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

  /** Lists `''` for the main worktree, and `worktrees/NAME/` for each other one. */
  worktrees(): string[] {
    return ['', ...this.side.list(join(this.folder, 'worktrees')).map((name) => `worktrees/${name}/`)];
  }

  async names(): Promise<string[]> {
    const found = [[...this.packed.keys()]];
    for (const worktree of this.worktrees()) {
      const stack = this.stackOf(worktree);
      if (stack) found.push([...stack.values.keys()].map((name) => worktree + name));
      else found.push([`${worktree}HEAD`], await this.side.files(this.folder, `${worktree}refs`));
    }
    return [...new Set(found.flat())].filter((name) => REF.test(name));
  }

  /** Lists the objects that refs and stashes point at. */
  async tips(): Promise<Root[]> {
    const tips = this.stashes();
    for (const ref of await this.names()) {
      await yieldToEventLoop();
      const id = ref === STASH ? undefined : this.id(ref);
      if (id) tips.push({ id, ref });
    }
    return tips;
  }

  /** Lists the objects that reflogs mention. */
  async logged(): Promise<Root[]> {
    const roots: Root[] = [];
    for (const worktree of this.worktrees()) {
      const stacked = [...(this.stackOf(worktree)?.logs.keys() ?? [])].map((name) => worktree + name);
      for (const ref of stacked.concat(
        (await this.side.files(this.folder, `${worktree}logs`)).map(refOfLog),
      )) {
        await yieldToEventLoop();
        for (const id of new Set(idsIn(this.log(ref)))) roots.push({ id, ref: `the reflog of ${ref}` });
      }
    }
    return roots;
  }

  private stackOf(ref: string): Stack | undefined {
    const worktree = worktreeOf(ref);
    if (!this.stacks.has(worktree))
      this.stacks.set(worktree, readStack(this.side, join(this.folder, worktree)));
    return this.stacks.get(worktree);
  }
}

/**
 * Finds the refs that a change set may move or delete, and those whose reflog it may change, each with the changed
 * file.
 */
export async function changedRefs(
  touched: TouchedRepository,
): Promise<Record<'refs' | 'logs', Map<string, string>>> {
  const refs = new Map<string, string>();
  const logs = new Map(changesTo(touched, REFLOG).map(([name, { path }]) => [refOfLog(name), path]));
  const sides = [touched.before, touched.after].map((side) => new Refs(side, touched.folder));
  const packed = touched.changes.get('packed-refs');
  if (packed) for (const side of sides) for (const ref of side.packed.keys()) refs.set(ref, packed.path);
  for (const [ref, { path }] of changesTo(touched, REF)) refs.set(ref, path);
  const table = changesTo(touched, TABLES).at(-1)?.[1];
  for (const side of table ? sides : [])
    for (const ref of await side.names()) for (const map of [refs, logs]) map.set(ref, table?.path ?? '');
  return { refs, logs };
}
