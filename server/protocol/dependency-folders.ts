// This is the one list of dependency folders. Code imports it, and a test holds the copies that cannot
// (the preset's YAML, a shell script and the manual) to it.

/** The names of folders that hold other people's installed code, at any depth. */
export const DEPENDENCY_FOLDERS: readonly string[] = [
  'node_modules',
  'site-packages',
  '.venv',
  'venv',
  '.tox',
  '.nox',
  '.pnpm-store',
];

/** Projects use this name for their own sources too, so it is a dependency folder only where git ignores it. */
export const VENDOR_FOLDER = 'vendor';

/** Tools fill these folders and people do not edit them, so views, searches and watchers leave them out. */
export const BY_PRODUCT_FOLDERS: readonly string[] = [...DEPENDENCY_FOLDERS, '.git', '__pycache__'];

/**
 * Whether a path is one of `DEPENDENCY_FOLDERS` or lies in one. Give a workspace's file from the workspace's root,
 * because the workspace itself may lie beneath such a name.
 */
export function isInDependencyFolder(path: string): boolean {
  return path.split(/[\\/]/).some((name) => DEPENDENCY_FOLDERS.includes(name));
}

/** Returns whether a path, given from the workspace's root, is one of `BY_PRODUCT_FOLDERS` or lies in one. */
export function isInByProductFolder(path: string): boolean {
  return path.split(/[\\/]/).some((name) => BY_PRODUCT_FOLDERS.includes(name));
}
