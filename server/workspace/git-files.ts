import type { Change, Entry } from './change-set';
import { bytesOf } from './entries';

const INDEX = /\.git[\\/](.*[\\/])?index$/;
const OBJECTS = /^(.*?\.git)[\\/](.*[\\/])?objects([\\/]|$)/;

/** What an index of version 2 or 3 stages, without its cache of file times. Null for any other content. */
function stagedIn(entry: Entry | null): string | null {
  const bytes = entry?.type === 'file' && entry.size >= 12 ? bytesOf(entry) : null;
  if (!bytes || bytes.toString('latin1', 0, 4) !== 'DIRC' || bytes.readUInt32BE(4) > 3) return null;
  const entries: string[] = [];
  for (let at = 12, left = bytes.readUInt32BE(8); left > 0; left--) {
    // Times, device and inode; the mode at 24; owner and size; the object at 40, flags at 60, then the name.
    const name = at + 62 + ((bytes[at + 60] ?? 0) & 0x40 ? 2 : 0);
    const end = bytes.indexOf(0, name);
    if (end < 0 || Math.min(end - name, 0xfff) !== (bytes.readUInt16BE(at + 60) & 0xfff)) return null;
    entries.push(bytes.toString('latin1', at + 24, at + 28) + bytes.toString('latin1', at + 40, end));
    at += (end - at + 8) & ~7;
  }
  return entries.join('\0');
}

/** Whether both are git's index at `path`, and one is only a refresh of the other, as `git status` makes. */
export function isSameIndex(path: string, one: Entry | null, other: Entry | null): boolean {
  const staged = INDEX.test(path) ? stagedIn(one) : null;
  return staged !== null && staged === stagedIn(other);
}

/** Later commits may need any of git's objects, so those go only with the whole repository. */
export function sparingObjects(changes: Change[]): Change[] {
  const deleted = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  return changes.filter(({ path, after }) => {
    const repository = after ? undefined : OBJECTS.exec(path)?.[1];
    return repository === undefined || deleted.has(repository);
  });
}
