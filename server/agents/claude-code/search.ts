import { relative, resolve, sep } from 'node:path';
import * as z from 'zod';
import type { Judge } from '../../gate';

/** Adds patterns that exclude the hidden paths to Grep's `glob`. A later pattern overrides an earlier one. */
export function excluding(glob: string | undefined, hidden: string[], anchors: string[]): string {
  // Versions differ in whether a pattern starts at the searched folder or the current one.
  const paths = anchors.flatMap((anchor) =>
    hidden.map((path) => relative(anchor, path).split(sep).join('/')),
  );
  const patterns = paths
    .filter((path) => !path.startsWith('../'))
    // Spaces and commas separate patterns, and cannot be escaped.
    .map((path) => `!/${path.replace(/[\s,{}[\]*?\\]+/g, '*')}`);
  return [glob, ...new Set(patterns)].filter(Boolean).join(' ');
}

const globOutput = z.looseObject({ filenames: z.array(z.string()) });

/** Removes the names that the agent may not read from Glob's result. Gives null where there is nothing to remove. */
export function withoutHidden(judge: Judge, output: unknown, cwd: string): object | null {
  const listing = globOutput.safeParse(output).data;
  if (!listing) return null;
  const filenames = listing.filenames.filter(
    (name) => judge.access({ action: 'read', target: resolve(cwd, name), cwd }).effect !== 'deny',
  );
  if (filenames.length === listing.filenames.length) return null;
  return { ...listing, filenames, numFiles: filenames.length, totalMatches: filenames.length };
}
