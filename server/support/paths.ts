import { join, sep } from 'node:path';

/** Whether a path is the folder or lies beneath it. Both are absolute and normal. */
export function isWithin(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep))
  );
}

export function isBeneath(folder: string, path: string): boolean {
  return path !== folder && isWithin(folder, path);
}

/** Replaces a leading `~` with the home folder, as a shell does. `~name` is left as it is. */
export function expandHome(path: string, home: string): string {
  return path === '~' || path.startsWith('~/') ? join(home, path.slice(1)) : path;
}
