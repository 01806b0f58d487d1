// `git worktree add ../fix` writes outside the workspace, where a sandbox would lose the files but keep git's record of
// them. Beside the workspace, the folder is staged instead, and joins the workspace once a person has approved it.
import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import type { Decider } from '../policy/decide';
import type { FileAccess } from '../policy/rule';
import { isInside } from '../policy/site';
import { isBeneath } from '../support/paths';
import { oneLine } from '../support/text';

/** `../fix`, or `../worktrees/fix`. */
const MAX_DEPTH = 2;

function isFreePlaceBeside(root: string, path: string): boolean {
  const names = relative(dirname(root), path).split(sep);
  const isBeside = names.length <= MAX_DEPTH && names.every((name) => /^[^.]/.test(name));
  // Rules start at the workspace's root, so they fit another worktree only where that root is a worktree's top.
  return isBeside && !existsSync(path) && existsSync(join(root, '.git'));
}

/** Gives the folders to stage for the worktrees that a command adds, and what to tell the agent of any other. */
export function placeNewWorktrees(
  decider: Decider,
  wanted: FileAccess[],
): { folders: string[]; advice: string | null } {
  const { site } = decider.policy;
  const folders: string[] = [];
  for (const access of wanted.filter(({ path }) => !isInside(site, path))) {
    const { decision, ceiling } = decider.decide(access);
    if (decision.effect !== 'deny') continue;
    const mayOpen = decision.rule === null && ceiling !== 'deny' && decider.asker.level === 'staged';
    if (mayOpen && isFreePlaceBeside(site.root, access.path)) folders.push(access.path);
    // Everyone knows that what is in /tmp does not last.
    else if (!isBeneath('/tmp', access.path))
      return {
        folders: [],
        advice: `A worktree at ${oneLine(access.path)} would exist only in the sandbox. Add it in ${mayOpen ? 'a new folder beside the workspace, or in ' : ''}a folder of the workspace that git ignores.`,
      };
  }
  return { folders, advice: null };
}
