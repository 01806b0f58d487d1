import { sep } from 'node:path';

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
