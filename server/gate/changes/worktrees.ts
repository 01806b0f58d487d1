// Keeps the list of a workspace's linked worktrees in step with what a command has added and removed.
import { rmdirSync } from 'node:fs';
import { oneLine } from '../../support/text';
import { isWorktreeOf } from '../../workspace/repository/linked-worktrees';
import type { Call } from '../call';

export const describeNewWorktree = (folder: string): string =>
  `This makes ${oneLine(folder)} a part of the workspace, under the same policy.`;

/** A folder is a mount point in the sandbox, so git can empty it but not remove it. */
function finishRemoval(folder: string): string[] {
  try {
    rmdirSync(folder);
    return [`The worktree ${oneLine(folder)} is removed, although git said that its folder was busy.`];
  } catch {
    // It still holds files, or the user has removed it.
    return [];
  }
}

/** Call it once a command's changes are through the gate. `before` are the worktrees that it started with. */
export function updateWorktrees(call: Call, before: string[], refused: boolean): string[] {
  const { workspace } = call.session;
  const isLinked = (folder: string): boolean => isWorktreeOf(workspace, folder);
  const added = refused ? [] : call.newWorktrees.filter(isLinked);
  const removed = before.filter((folder) => !call.newWorktrees.includes(folder) && !isLinked(folder));
  if (added.length + removed.length === 0) return [];
  call.services.policies.addWorktrees(workspace, added);
  return removed.flatMap(finishRemoval);
}
