import { isAbsolute } from 'node:path';
import type { Site } from '../policy/site';
import { type Folders, ownFolders } from '../support/folders';
import { isWithin } from '../support/paths';
import { canonicalOrSame, ignoresCase } from '../workspace/paths/canonical';
import type { Workspace } from '../workspace/workspace';

/** `controlPaths` are the policy files, git's configuration files and its folders of hooks. */
export function surveySite(
  { root, gitFolder }: Workspace,
  folders: Folders,
  controlPaths: string[],
  worktrees: string[] = [],
): Site {
  const home = canonicalOrSame(folders.home);
  const withResolved = (paths: string[]): string[] => [
    ...new Set(paths.filter((path) => isAbsolute(path)).flatMap((path) => [path, canonicalOrSame(path)])),
  ];
  const inWorktrees = controlPaths
    .filter((path) => isWithin(root, path))
    .flatMap((path) => worktrees.map((top) => top + path.slice(root.length)));
  return {
    root,
    gitFolder,
    worktrees,
    home,
    ownFolders: [...new Set(ownFolders(folders).map((folder) => canonicalOrSame(folder)))],
    controlPaths: withResolved([...controlPaths, ...inWorktrees, folders.machinePolicy]),
    ignoresCase: { inside: ignoresCase(root), outside: ignoresCase(home) },
    resolve: (path) => canonicalOrSame(path, { keepLinksIn: root }),
  };
}
