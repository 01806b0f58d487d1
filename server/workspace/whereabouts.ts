// A person may move or delete a workspace at any time. Nothing may then be written to its old place, since that
// would make a second, nearly empty workspace there.
import { closeSync, constants, lstatSync, openSync, readlinkSync } from 'node:fs';
import { unlessMissing } from '../support/errors';
import { isWithin } from '../support/paths';

/** It is no `Refusal`, because that would leave a review open which no answer can carry out. */
export class WorkspaceGone extends Error {
  constructor(root: string) {
    super(`the workspace ${root} was moved or deleted`);
  }
}

export function isWorkspaceGone(root: string): boolean {
  return !unlessMissing(() => lstatSync(root))?.isDirectory();
}

export function requireWorkspace(root: string): void {
  if (isWorkspaceGone(root)) throw new WorkspaceGone(root);
}

/**
 * Lends `use` a function that tells where a path of the workspace is by now, so that a landing can still be
 * rolled back in a workspace that was moved under it. Only Linux names an open folder.
 */
export async function followingWorkspace(
  root: string,
  use: (whereNow: (path: string) => string) => Promise<void>,
): Promise<void> {
  requireWorkspace(root);
  if (process.platform !== 'linux') return use((path) => path);
  const descriptor = openSync(root, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    await use((path) =>
      isWithin(root, path) ? readlinkSync(`/proc/self/fd/${descriptor}`) + path.slice(root.length) : path,
    );
  } finally {
    closeSync(descriptor);
  }
}
