import { readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { ifReachable, tryLstat } from '../files';

/** Linux follows no more than this many links in one path. */
const LINKS_IN_A_PATH = 40;

export interface LinkChain {
  real: string;
  /** The target of each link on the way, by the link's own canonical path. */
  links: Map<string, string>;
}

/** Follows an absolute path as the kernel does, and notes each link. Undefined where it leads nowhere. */
export function followLinks(path: string): LinkChain | undefined {
  const links = new Map<string, string>();
  const names = path.split('/').reverse();
  let real = '/';
  let followed = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    if (name === '' || name === '.') continue;
    const next = name === '..' ? dirname(real) : join(real, name);
    const stats = tryLstat(next);
    if (!stats) return undefined;
    if (!stats.isSymbolicLink()) {
      real = next;
      continue;
    }
    const target = ifReachable(() => readlinkSync(next));
    if (target === undefined || ++followed > LINKS_IN_A_PATH) return undefined;
    links.set(next, target);
    names.push(...target.split('/').reverse());
    if (isAbsolute(target)) real = '/';
  }
  return { real, links };
}
