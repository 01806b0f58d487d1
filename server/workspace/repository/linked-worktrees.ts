import { dirname } from 'node:path';
import type { Workspace } from '../workspace';
import { findRepository } from './git';

/** Whether a folder is the top of a worktree of the workspace's repository. */
export function isWorktreeOf({ repository }: Workspace, folder: string): boolean {
  const found = findRepository(folder);
  return found?.top === folder && found.common === repository && dirname(repository) !== folder;
}
