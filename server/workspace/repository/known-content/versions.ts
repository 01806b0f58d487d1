// A version is what a tree says about one path: its mode and its object's id, as in `100644 e69de29…`.
import { createHash } from 'node:crypto';
import { unlessMissing } from '../../../support/errors';
import type { Entry } from '../../files/change-set';
import { bytesOf } from '../../files/entries';
import type { ObjectInspector } from '../reading/object-inspector';
import { idOf, lfsPointerTo } from '../reading/objects';

/** The version of a path that a tree does not have. */
export const ABSENT = 'absent';
export const SUBMODULE_MODE = '160000';

const COMPARED_BYTES = 64 * 1024 * 1024;
/** With more names than this, listing a whole tree is cheaper than naming them. */
const MAX_PATHSPECS = 200;

export const idOfVersion = (version: string): string => version.slice(version.indexOf(' ') + 1);

/**
 * Lists the versions that git could store an entry as: unchanged, with its line endings converted, or as LFS's pointer
 * to it. The ids are of the same kind as `like`. Git stores no folders, so one counts as absent.
 */
export function versionsOf(entry: Entry | null, like: string): string[] {
  const blob = (bytes: Buffer): string => idOf(like, `blob ${bytes.length}\0`, bytes);
  if (!entry || entry.type === 'folder') return [ABSENT];
  if (entry.type === 'link') return [`120000 ${blob(Buffer.from(entry.target))}`];
  const bytes = entry.size <= COMPARED_BYTES ? unlessMissing(() => bytesOf(entry)) : undefined;
  if (!bytes) return [];
  const pointer = lfsPointerTo({ oid: createHash('sha256').update(bytes).digest('hex'), size: bytes.length });
  const forms = [bytes, Buffer.from(pointer)];
  if (bytes.includes('\r\n') && !bytes.includes(0))
    forms.push(Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'));
  return forms.map((form) => `${entry.mode & 0o100 ? '100755' : '100644'} ${blob(form)}`);
}

/** The versions that some commits have of some paths, which are named from the top of the worktree. */
export class TreeVersions {
  private constructor(private readonly byCommit: Map<string, Map<string, string>>) {}

  static async read(git: ObjectInspector, commits: string[], names: string[]): Promise<TreeVersions> {
    const wanted = new Set(names);
    const pathspecs = names.length <= MAX_PATHSPECS ? names : [];
    const byCommit = new Map<string, Map<string, string>>();
    for (const commit of new Set(commits)) {
      const listed = await git.ask([
        '--literal-pathspecs',
        'ls-tree',
        '-r',
        '-z',
        commit,
        '--',
        ...pathspecs,
      ]);
      const versions = new Map<string, string>();
      for (const [, mode, id, name = ''] of listed.toString().matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g))
        if (wanted.has(name)) versions.set(name, `${mode} ${id}`);
      byCommit.set(commit, versions);
    }
    return new TreeVersions(byCommit);
  }

  at(commit: string, name: string): string {
    return this.byCommit.get(commit)?.get(name) ?? ABSENT;
  }
}
