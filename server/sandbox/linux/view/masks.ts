// Without an overlay, a hidden path is covered by a mask. To git, an empty mask is a changed file or a folder of
// deleted ones, which `git commit -a` would record. So the mask of what git tracks has the same names, sizes and
// times as the real thing. It holds nothing, and cannot be opened.

import { chmodSync, lutimesSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { tryLstat } from '../../files';
import { findIndexesToMark, type TrackedFilesCache } from '../overlay/git-index';

function makeLookalike(real: string, mask: string): void {
  const stats = tryLstat(real);
  if (!stats) return;
  mkdirSync(stats.isDirectory() ? mask : dirname(mask), { recursive: true });
  if (stats.isSymbolicLink()) symlinkSync('-'.repeat(stats.size), mask);
  else if (!stats.isDirectory()) {
    writeFileSync(mask, '');
    truncateSync(mask, stats.size);
    chmodSync(mask, stats.mode & 0o100);
  }
  lutimesSync(mask, stats.atime, Math.floor(stats.mtimeMs / 1000));
}

/** Makes masks in a command's own folder. Gives the mask for each of `hidden` that is or holds a tracked file. */
export async function maskTracked(
  runFolder: string,
  hidden: string[],
  tracked: TrackedFilesCache,
): Promise<Map<string, string>> {
  const masks = new Map<string, string>();
  const covered = new Set(hidden);
  for (const { worktree, files } of await findIndexesToMark(runFolder, hidden, tracked)) {
    for (const path of files.map((name) => join(worktree, name))) {
      await yieldToEventLoop();
      let outer = path;
      while (!covered.has(outer) && outer !== dirname(outer)) outer = dirname(outer);
      const mask = masks.get(outer) ?? join(runFolder, 'masks', `${masks.size}`);
      masks.set(outer, mask);
      makeLookalike(path, mask + path.slice(outer.length));
    }
  }
  return new Map([...masks].filter(([, mask]) => tryLstat(mask)));
}
