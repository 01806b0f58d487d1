import { sep } from 'node:path';
import { isWithin } from '../support/paths';
import { foldCase } from './matching/path-trie';
import type { PathPattern } from './matching/path-pattern';

/** The facts about a machine and a workspace that a policy is compiled for. All paths are canonical. */
export interface Site {
  root: string;
  /** The repository's common git folder, where that is outside the root. It is judged as `.git`. */
  gitFolder: string | null;
  /** The linked worktrees that a person has let join the workspace. Each is judged as the root is. */
  worktrees: string[];
  home: string;
  /** Airlock's own folders. */
  ownFolders: string[];
  /** Files and folders that hold rules or hooks because a setting says so, such as `core.hooksPath`. */
  controlPaths: string[];
  ignoresCase: { inside: boolean; outside: boolean };
  /** Resolves the links of an absolute path, but for those inside the workspace. */
  resolve(path: string): string;
}

export function namesOf(path: string): string[] {
  return path
    .normalize('NFC')
    .split(sep)
    .filter((name) => name !== '');
}

/** Returns the folder in which a pattern's first name is looked for. */
export function startOf({ start }: PathPattern, site: Site): string {
  return { workspace: site.root, home: site.home, root: '/' }[start];
}

/** Returns the names from the workspace's root to a path, or null for a path outside. */
export function namesInside(site: Site, path: string): string[] | null {
  if (isWithin(site.root, path)) return namesOf(path.slice(site.root.length));
  if (site.gitFolder && isWithin(site.gitFolder, path)) {
    return ['.git', ...namesOf(path.slice(site.gitFolder.length))];
  }
  const worktree = site.worktrees.find((top) => isWithin(top, path));
  if (worktree) return namesOf(path.slice(worktree.length));
  const fold = (text: string): string => foldCase(text.normalize('NFC'));
  const respelled = site.ignoresCase.outside && isWithin(fold(site.root), fold(path));
  return respelled ? namesOf(path).slice(namesOf(site.root).length) : null;
}

export function isInside(site: Site, path: string): boolean {
  return isWithin(site.root, path) || namesInside(site, path) !== null;
}

/** Spells a path for people: from the root, where it is inside the workspace. */
export function shownPath(root: string, path: string): string {
  return isWithin(root, path) ? path.slice(root.length + 1).replaceAll(sep, '/') || '.' : path;
}
