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

/** Whether a path is one of `DEPENDENCY_FOLDERS` or lies in one. Give it from the workspace's root. */
export function isInDependencyFolder(path: string): boolean {
  return path.split(/[\\/]/).some((name) => DEPENDENCY_FOLDERS.includes(name));
}
