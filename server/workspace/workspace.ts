import { statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { Refusal, unlessMissing } from '../support/errors';
import { canonicalOrSame } from './paths/canonical';
import { findRepository } from './repository/git';

export interface Workspace {
  /** The root is a canonical path. */
  root: string;
  /**
   * All worktrees of a repository share this value. It is the common git folder, or the root outside a repository.
   */
  repository: string;
  /** This is the common git folder if that lies outside the root, as for a linked worktree. */
  gitFolder: string | null;
}

/**
 * Picks the nearest folder with `.airlock/`, else git's top folder, else `cwd`. It never picks the home folder or
 * `/`.
 */
export function findWorkspace(cwd: string, home: string): Workspace {
  const start = canonicalOrSame(resolve(cwd));
  const realHome = canonicalOrSame(resolve(home));
  const isTooWide = (folder: string): boolean => folder === realHome || folder === dirname(folder);

  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    const marker = unlessMissing(() => statSync(join(folder, '.airlock'), { throwIfNoEntry: false }));
    if (marker?.isDirectory() && !isTooWide(folder)) return workspaceAt(folder);
  }
  const top = findRepository(start)?.top;
  if (top && !isTooWide(top)) return workspaceAt(top);
  if (isTooWide(start)) throw new Refusal(`${start} is too wide to be a workspace; go to a project's folder`);
  return workspaceAt(start);
}

export function workspaceAt(folder: string): Workspace {
  const root = canonicalOrSame(resolve(folder));
  const common = findRepository(root)?.common;
  return {
    root,
    repository: common ?? root,
    gitFolder: common && !common.startsWith(root + sep) ? common : null,
  };
}
