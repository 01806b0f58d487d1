// For search tools that run ripgrep with a single glob, and for those that list names.
import { relative, resolve } from 'node:path';
import type { Judge } from '../../gate';

export const literalGlob = (path: string): string => path.replace(/[\\,{}[\]*?]/g, '\\$&');

/**
 * Builds one ripgrep glob that excludes these paths. Ripgrep matches it from `cwd`, or against the whole of a
 * path elsewhere.
 */
export function excluding(hidden: string[], cwd: string): string {
  const patterns = hidden.flatMap((path) => {
    const near = relative(cwd, path);
    return [`**${literalGlob(path)}`, ...(near.startsWith('../') ? [] : [literalGlob(near)])];
  });
  return `!/{${patterns.join(',')}}`;
}

/**
 * Removes the paths that the agent may not read from a listing of `folder`. Gives null where there is nothing to
 * remove.
 */
export function withoutHidden(judge: Judge, listing: string, folder: string): string | null {
  const lines = listing.split('\n');
  const shown = lines.filter(
    (line) => judge.access({ action: 'read', target: resolve(folder, line), cwd: folder }).effect !== 'deny',
  );
  return shown.length === lines.length ? null : shown.join('\n') || 'No files found.';
}
