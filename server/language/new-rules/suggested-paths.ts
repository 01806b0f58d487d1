// Turns the files whose changes a person approved into few patterns: a folder where the approvals are spread over
// one, and otherwise the files themselves.
import { posix } from 'node:path';
import { getOrCreate } from '../../policy/matching/wildcard';

/** A folder is suggested once this many of its entries hold approved files, or two of its folders would be. */
const ENOUGH_ENTRIES = 3;

const SCRATCH_FOLDER = /(^|\/)\.?(tmp|temp|scratch)\//i;
const SCRATCH_FILE =
  /(^|\/)\.?(tmp|temp|scratch)([-_.\d][^/]*)?$|(\.(tmp|temp|bak|orig|rej|swp|log|out|pid)|~)$/i;
/** Agents leave their trials at the workspace's root. Deeper down, such a name is likely part of the project. */
const SCRATCH_AT_ROOT =
  /^([^/]*[-_.])?(tmp|temp|scratch|repro|reproduce|debug|untitled)([-_.\d][^/]*)?$|^(out|output|results?)\d*\.txt$/i;

export function isScratch(path: string): boolean {
  return [SCRATCH_FOLDER, SCRATCH_FILE, SCRATCH_AT_ROOT].some((pattern) => pattern.test(path));
}

/** Returns the folders that hold a path, the nearest first. The root is not among them. */
function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let folder = posix.dirname(path); folder !== '.'; folder = posix.dirname(folder)) folders.push(folder);
  return folders;
}

/**
 * Gives each approved path the folder that stands for it, or itself. Paths start at the workspace's root. No folder
 * is chosen that holds something which a person denied.
 */
export function generalise(approved: string[], denied: string[]): Map<string, string> {
  const closed = new Set(denied.flatMap((path) => [path, ...foldersOf(path)]));
  const entries = new Map<string, Set<string>>();
  for (const path of approved) {
    const steps = [path, ...foldersOf(path)];
    for (const [index, folder] of steps.slice(1).entries())
      getOrCreate(entries, folder, () => new Set()).add(steps[index] ?? path);
  }
  const chosen = new Set<string>();
  for (const [folder, inside] of [...entries].sort(([a], [b]) => b.length - a.length)) {
    const isSpread =
      inside.size >= ENOUGH_ENTRIES || [...inside].filter((one) => chosen.has(one)).length >= 2;
    if (isSpread && !closed.has(folder)) chosen.add(folder);
  }
  return new Map(approved.map((path) => [path, foldersOf(path).findLast((one) => chosen.has(one)) ?? path]));
}
