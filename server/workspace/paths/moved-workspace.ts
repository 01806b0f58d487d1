// A person may move or delete a workspace at any time. Nothing may then be written to its old place, since that
// would make a second, nearly empty workspace there.
import { closeSync, constants, lstatSync, openSync, readlinkSync } from 'node:fs';
import { unlessMissing } from '../../support/errors';
import { isWithin } from '../../support/paths';

/** This is not a `Refusal`, because a refusal leaves the review open, and no answer to it could ever succeed. */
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
 * Gives `use` a function that returns the current location of a path in the workspace. A landing can then be rolled
 * back even if the workspace is moved meanwhile. Only Linux can tell the path of an open folder.
 */
export async function withWorkspaceFollowed(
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
