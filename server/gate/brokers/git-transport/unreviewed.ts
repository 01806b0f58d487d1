// Finds the content of a push that nobody has reviewed. What is in the user's files has passed the gate or is their
// own, so the rest is what the pushed commits hold and those files do not.
import { createHash } from 'node:crypto';
import { createReadStream, readlinkSync, type Stats } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { HostGit } from '../../../egress/git/host-git';
import {
  borrowedObjects,
  type ExaminedUpdate,
  type PushedFile,
  readBlobs,
  type Version,
} from '../../../egress/git/push-contents';
import { tryLstat } from '../../../sandbox/files';
import { blobId } from '../../../secrets/committed/withheld';
import { isBeneath } from '../../../support/paths';
import { count } from '../../../support/text';
import type { ChangeSet, Entry } from '../../../workspace/files/change-set';
import { fileEntry, readEntry } from '../../../workspace/files/entries';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import { lfsPointerTo } from '../../../workspace/repository/reading/objects';
import type { Call } from '../../call';
import { nameList } from '../../changes/change-report';
import { findUnseenEdits } from '../../turns/unseen-edits';

const MAX_SHOWN_FILES = 200;
const MAX_SHOWN_BYTES = 1024 * 1024;
const LINK = 0o120000;

export interface Unreviewed {
  changes: ChangeSet;
  /** Whether there are more than `changes` has room for. */
  hasMore: boolean;
  facts: string[];
}

/** The ids that git could give a file: as it is, as an LFS pointer, and with its line endings converted. */
async function idsOfFile(path: string, { size }: Stats, length: number): Promise<string[]> {
  const asItIs = createHash(length === 40 ? 'sha1' : 'sha256').update(`blob ${size}\0`);
  const forLfs = createHash('sha256');
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    asItIs.update(chunk);
    forLfs.update(chunk);
  }
  const forms = [lfsPointerTo({ oid: forLfs.digest('hex'), size })];
  if (size <= MAX_SHOWN_BYTES) forms.push((await readFile(path, 'latin1')).replaceAll('\r\n', '\n'));
  return [asItIs.digest('hex'), ...forms.map((form) => blobId(Buffer.from(form, 'latin1'), length))];
}

/** `changedBefore`: a file that has changed since then has not passed the gate yet. */
async function isOnDisk(path: string, version: Version | null, changedBefore: number): Promise<boolean> {
  const stats = tryLstat(path);
  if (!stats || !version) return !stats && !version;
  if (stats.ctimeMs >= changedBefore || canonicalOrSame(dirname(path)) !== dirname(path)) return false;
  const { id, mode } = version;
  if (mode === LINK) return stats.isSymbolicLink() && blobId(readlinkSync(path, 'buffer'), id.length) === id;
  return stats.isFile() && (await idsOfFile(path, stats, id.length).catch((): string[] => [])).includes(id);
}

function entryOf(version: Version | null, blobs: Map<string, Buffer>): Entry | null {
  if (!version) return null;
  // With a NUL in it, this is shown as a binary file is.
  const bytes = blobs.get(version.id) ?? Buffer.from(`\0${version.id}`);
  return version.mode === LINK ? { type: 'link', target: bytes.toString() } : fileEntry(bytes, version.mode);
}

/** The user's file, where it can be shown as one side of a diff. */
function shownFromDisk(path: string): Entry | null {
  const stats = tryLstat(path);
  const isShown = stats?.isFile() && stats.size <= MAX_SHOWN_BYTES && canonicalOrSame(path) === path;
  return isShown ? readEntry(path) : null;
}

/** A tree that was made by hand can hold `..`, which is no file's name. */
function pathIn(top: string, name: string): string {
  const isPlain = isBeneath(top, join(top, name)) && !/(^|\/)\.\.?(\/|$)/.test(name);
  return join(top, isPlain ? name : `(${name.replaceAll('/', '\\')})`);
}

/** `top` is the top folder of the repository on disk. */
export async function findUnreviewed(
  git: HostGit,
  updates: ExaminedUpdate[],
  top: string,
  changedBefore: number,
): Promise<Unreviewed> {
  const files = updates.flatMap((update) => update.files);
  const versions = files.flatMap(({ after, earlier }) => (after ? [after, ...earlier] : []));
  const landed = await borrowedObjects(
    git,
    versions.map(({ id }) => id),
  );
  // A content that the user's repository lacks was made by this very command.
  const isFresh = (version: Version | null): boolean => version !== null && !landed.has(version.id);
  const found = new Map<string, Pick<PushedFile, 'path' | 'before' | 'after'>>();
  for (const file of files) {
    const path = pathIn(top, file.path);
    for (const after of [file.after, ...file.earlier.filter(isFresh)]) {
      const other = found.get(path);
      if (other && other.after?.id === after?.id) continue;
      if (await isOnDisk(path, after, changedBefore)) continue;
      const hasOwnName = !other && after === file.after;
      const name = hasOwnName ? path : `${path} (version ${after?.id.slice(0, 12) ?? 'deleted'})`;
      found.set(name, { path, before: file.before, after });
    }
  }
  const shown = [...found].slice(0, MAX_SHOWN_FILES);
  const ids = shown.flatMap(([, { before, after }]) => [before?.id ?? [], after?.id ?? []].flat());
  const blobs = await readBlobs(git, ids, MAX_SHOWN_BYTES);
  const changes = shown.map(([name, { path, before, after }]) => ({
    path: name,
    before: (isFresh(after) ? shownFromDisk(path) : null) ?? entryOf(before, blobs),
    after: entryOf(after, blobs),
  }));
  const hasMore = found.size > shown.length;
  const extent = hasMore ? `The first ${shown.length} are` : found.size > 1 ? 'They are' : 'It is';
  const fact = `It holds ${count(found.size, 'change')} that you may not have reviewed. ${extent} shown here.`;
  return { changes, hasMore, facts: found.size > 0 ? [fact] : [] };
}

/** Where edits land at once, a file of the user's may have passed the gate without anybody having looked at it. */
export async function nameUnseenEdits(call: Call, updates: ExaminedUpdate[], top: string): Promise<string[]> {
  const pushed = new Set(updates.flatMap(({ files }) => files.map(({ path }) => pathIn(top, path))));
  const unseen = await findUnseenEdits(call.services, call.root, (_session, path) => pushed.has(path));
  const paths = [...new Set(unseen.map(({ path }) => path))];
  return paths.length > 0
    ? [`It holds edits that nobody has reviewed, in ${nameList(call.root, paths)}.`]
    : [];
}
