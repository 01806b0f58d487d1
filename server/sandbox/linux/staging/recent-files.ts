import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isInDependencyFolder } from '../../../protocol/dependency-folders';
import { ifReachable, tryLstat } from '../../files';

/** The search runs after every command for as long as a server lives, and serves only a note, so it stays small. */
const FILES_LOOKED_AT = 2000;

/** The files in an upper layer that changed after `time`, relative to it. Dependency folders are left out. */
export function recentFilesIn(upper: string, time: number): string[] {
  const recent: string[] = [];
  const names = [''];
  for (const name of names) {
    const stats = tryLstat(join(upper, name));
    if (stats?.isFile() && stats.ctimeMs >= time) recent.push(name);
    if (!stats?.isDirectory() || isInDependencyFolder(name)) continue;
    const children = ifReachable(() => readdirSync(join(upper, name))) ?? [];
    names.push(...children.slice(0, FILES_LOOKED_AT - names.length).map((child) => join(name, child)));
  }
  return recent;
}
