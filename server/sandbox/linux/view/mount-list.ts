import { closeSync, constants, openSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isWithin } from '../../../support/paths';
import { tryLstat } from '../../files';
import { inFolder } from '../overlay/open-folders';

/** Three of bubblewrap's arguments. */
export type Mount = [flag: '--bind' | '--ro-bind' | '--symlink', source: string, path: string];

/**
 * bubblewrap follows links on the way to a mount point, and an earlier command may have left one in a private
 * folder. Returns whether the mount is still needed.
 */
function prepareMountPoint([flag, source, path]: Mount, [, outerSource, outerPath]: Mount): boolean {
  const names = relative(outerPath, path).split('/');
  if (flag !== '--symlink' && tryLstat(source)?.isDirectory())
    return inFolder(outerSource, names, () => true);
  return inFolder(outerSource, names.slice(0, -1), (parent) => {
    const point = join(parent, basename(path));
    if (flag !== '--symlink' && tryLstat(point)?.isFile()) return true;
    if (tryLstat(point)?.isDirectory()) return false;
    rmSync(point, { force: true });
    if (flag === '--symlink') symlinkSync(source, point);
    else closeSync(openSync(point, constants.O_CREAT | constants.O_EXCL));
    return flag !== '--symlink';
  });
}

/** bubblewrap's arguments for these mounts, outer ones first. `privateFolders` are the sources that commands can write to. */
export function arrangeMounts(mounts: Mount[], privateFolders: string[]): string[] {
  const ordered = mounts.toSorted((a, b) => a[2].length - b[2].length);
  return ordered.flatMap((mount, index) => {
    const outer = ordered.findLast(([, , path], other) => other < index && isWithin(path, mount[2]));
    if (!outer || outer[2] === mount[2] || !privateFolders.includes(outer[1])) return mount;
    return prepareMountPoint(mount, outer) ? mount : [];
  });
}
