// A hard link gives a hidden file another name, which must be hidden too. The file system cannot list a
// file's names, so the whole root is searched. That happens only where a hidden file has more than one link,
// and again only once that file has changed.

import { readdirSync, type Stats } from 'node:fs';
import { yieldToEventLoop } from '../support/event-loop';
import { isTooDeep } from '../workspace/paths/long-paths';
import { ifReachable, tryLstat } from './files';

/** The most hidden files of one root whose link counts are read before each command. */
const MAX_LINK_CHECKS = 2000;

export interface HardLinks {
  key: string;
  /** The hidden path for each other name. */
  hiddenBy: Map<string, string>;
}

const identity = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

async function* filesIn(start: string[], skipped: Set<string>): AsyncGenerator<[string, Stats]> {
  const paths = [...start];
  for (let path = paths.pop(); path !== undefined; path = paths.pop()) {
    await yieldToEventLoop();
    const stats = skipped.has(path) ? undefined : tryLstat(path);
    if (stats?.isFile()) yield [path, stats];
    // The system could not take the paths of what lies in a folder that is too deep.
    if (stats?.isDirectory() && !isTooDeep(path))
      for (const name of ifReachable(() => readdirSync(path)) ?? []) paths.push(`${path}/${name}`);
  }
}

export async function findHardLinks(root: string, hidden: string[], known?: HardLinks): Promise<HardLinks> {
  const linked = new Map<string, string>();
  const times: number[] = [];
  let checks = 0;
  for await (const [path, stats] of filesIn(hidden, new Set())) {
    if (++checks > MAX_LINK_CHECKS) break;
    // Tools that save space link all empty files together.
    if (stats.nlink === 1 || stats.size === 0) continue;
    linked.set(identity(stats), path);
    times.push(stats.ctimeMs);
  }
  const key = JSON.stringify([[...linked], times]);
  // Making or renaming a link changes the file's time. Renaming its folder does not.
  if (known?.key === key && [...known.hiddenBy.keys()].every((path) => tryLstat(path))) return known;
  const hiddenBy = new Map<string, string>();
  for await (const [path, stats] of filesIn(linked.size > 0 ? [root] : [], new Set(hidden))) {
    const original = linked.get(identity(stats));
    if (original) hiddenBy.set(path, original);
  }
  return { key, hiddenBy };
}
