import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import type { Grant } from '../protocol/grants';
import { Refusal, unlessMissing } from '../support/errors';
import { fileNameFor } from '../support/ids';
import { StoredRecord } from '../support/stored-record';
import { findRepository } from '../workspace/repository/git';
import type { Workspace } from '../workspace/workspace';
import { grantSchema } from './schemas';
import { hasPassed } from './state';

const CACHED_PATHS = 1000;
const MAX_GRANTS = 1000;

interface Stored {
  /** The workspace in which the latest grant was given. */
  workspace: Workspace;
  grants: Grant[];
}

/** A damaged file is refused, so that the next grant does not overwrite what a person could still mend. */
const grantsRecord = new StoredRecord<Stored>({
  version: 1,
  schema: z.object({
    workspace: z.object({ root: z.string(), repository: z.string(), gitFolder: z.string().nullable() }),
    grants: z.array(grantSchema),
  }),
  onDamage: 'refuse',
});

const keyOf = ({ root, repository }: Workspace): string => `${repository}\n${root}`;
const isInForce = ({ expires }: Grant): boolean => !hasPassed(expires);

/** The grants that belong to no session: "always", and the lunch switch. They are stored in Airlock's own folder. */
export class RepositoryGrants {
  private readonly folder: string;
  /** Each workspace's file of grants, which it takes a walk up the folders to find. */
  private readonly paths = new LRUCache<string, string>({ max: CACHED_PATHS });
  private readonly stored = new Map<string, Stored | undefined>();

  constructor(state: string) {
    this.folder = join(state, 'grants');
  }

  /** Gives the grants that have not expired. Refuses where their file cannot be read. */
  list(workspace: Workspace): Grant[] {
    return this.read(this.pathOf(workspace))?.grants.filter(isInForce) ?? [];
  }

  /** As `list`, but a file that cannot be read grants nothing. */
  usable(workspace: Workspace): Grant[] {
    try {
      return this.list(workspace);
    } catch {
      return [];
    }
  }

  lunch(workspace: Workspace): Grant | undefined {
    return this.usable(workspace).find(({ lunch }) => lunch);
  }

  areShared(one: Workspace, other: Workspace): boolean {
    return this.pathOf(one) === this.pathOf(other);
  }

  checkRoom(workspace: Workspace, wanted: number): void {
    if (this.list(workspace).length + wanted > MAX_GRANTS)
      throw new Refusal(`a repository holds at most ${MAX_GRANTS} grants: revoke some, or write a rule`);
  }

  add(workspace: Workspace, grant: Grant): void {
    this.write(workspace, [...this.list(workspace), grant]);
  }

  remove(workspace: Workspace, id: string): void {
    const rest = this.list(workspace).filter((one) => one.id !== id);
    // Where the file cannot be written, the grant still ends for as long as this daemon runs.
    this.stored.set(this.pathOf(workspace), { workspace, grants: rest });
    this.write(workspace, rest);
  }

  /** Gives each repository's grants that have not expired, with one of its workspaces. */
  everywhere(): Stored[] {
    return (unlessMissing(() => readdirSync(this.folder)) ?? []).flatMap((name) => {
      const path = join(this.folder, name);
      try {
        const stored = this.read(path);
        if (!stored) return [];
        // That worktree may be gone by now, and its file could then not be found again.
        this.paths.set(keyOf(stored.workspace), path);
        return { workspace: stored.workspace, grants: stored.grants.filter(isInForce) };
      } catch {
        // Another repository's damaged file must not keep a grant alive.
        return [];
      }
    });
  }

  private read(path: string): Stored | undefined {
    if (!this.stored.has(path)) this.stored.set(path, grantsRecord.read(path));
    return this.stored.get(path);
  }

  private write(workspace: Workspace, grants: Grant[]): void {
    const path = this.pathOf(workspace);
    grantsRecord.write(path, { workspace, grants });
    this.stored.set(path, { workspace, grants });
  }

  /** Patterns start at a workspace's root, so two workspaces within one worktree share nothing. */
  private pathOf(workspace: Workspace): string {
    let path = this.paths.get(keyOf(workspace));
    if (path === undefined) {
      const { root, repository } = workspace;
      const below = relative(findRepository(root)?.top ?? root, root);
      path = join(this.folder, `${fileNameFor(`${repository}\n${below}`)}.json`);
      this.paths.set(keyOf(workspace), path);
    }
    return path;
  }
}
