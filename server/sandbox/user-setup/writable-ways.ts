import { delimiter, isAbsolute } from 'node:path';
import { isWithin } from '../../support/paths';
import { followLinks } from './link-chains';

/** Whether a path leads through a place that commands can write to, so that one of them may have chosen its content. */
export function isWritableWay(path: string, writable: string[]): boolean {
  const chain = followLinks(path);
  const way = chain ? [chain.real, ...chain.links.keys()] : [path];
  return way.some((step) => writable.some((root) => isWithin(root, step)));
}

/** The variables, with a PATH on which no command can have put a program. */
export function withoutWritableFolders(
  env: Record<string, string>,
  writable: string[],
): Record<string, string> {
  const folders = (env.PATH ?? '')
    .split(delimiter)
    .filter((one) => isAbsolute(one) && !isWritableWay(one, writable));
  return { ...env, PATH: folders.join(delimiter) || '/usr/bin:/bin' };
}
