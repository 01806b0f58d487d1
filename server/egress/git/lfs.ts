// Moves LFS files with the user's own `git lfs`, which knows how to find and log in to each kind of store.
import { createHash } from 'node:crypto';
import { createWriteStream, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Refusal } from '../../support/errors';
import { lfsPointerTo } from '../../workspace/repository/reading/objects';
import { feed, type HostGit } from './host-git';
import { readBlobs } from './push-contents';

export interface LfsFile {
  oid: string;
  size: number;
}

const MAX_POINTER_BYTES = 1024;
/** The store of the user's own settings could be in the workspace. */
const OWN_STORE = ['-c', 'lfs.storage=lfs'];

export function parseLfsFile(oid = '', size = ''): LfsFile {
  if (!/^[\da-f]{64}$/.test(oid) || !/^\d{1,15}$/.test(size)) throw new Refusal('this names no LFS file');
  return { oid, size: Number(size) };
}

export async function downloadLfsFile(git: HostGit, file: LfsFile, output: Writable): Promise<number> {
  const settings = ['fetchinclude=', 'fetchexclude=', 'skipdownloaderrors=false'].flatMap((one) => [
    '-c',
    `lfs.${one}`,
  ]);
  const args = [...OWN_STORE, ...settings, 'lfs', 'smudge'];
  const { stdin, stdout, status } = git.start(args, {
    GIT_LFS_SKIP_SMUDGE: '0',
    GIT_LFS_SKIP_DOWNLOAD_ERRORS: '0',
  });
  stdin.end(lfsPointerTo(file));
  await feed(stdout, output);
  return status;
}

/** Stores a file for `uploadLfsFiles`, if its content is what its name says. */
export async function holdLfsFile(git: HostGit, { oid, size }: LfsFile, content: Readable): Promise<void> {
  const path = join(git.folder, 'lfs', 'objects', oid.slice(0, 2), oid.slice(2, 4), oid);
  mkdirSync(dirname(path), { recursive: true });
  const mismatch = new Refusal(`the content of LFS file ${oid} does not match its name`);
  async function* checked(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    let length = 0;
    for await (const chunk of source) {
      if ((length += chunk.length) > size) throw mismatch;
      hash.update(chunk);
      yield chunk;
    }
    if (length !== size || hash.digest('hex') !== oid) throw mismatch;
  }
  // With `wx`, nothing can replace a file that has been checked.
  const file = createWriteStream(path, { flags: 'wx' });
  let isMade = false;
  file.once('open', () => (isMade = true));
  await pipeline(content, checked, file).catch((error: unknown) => {
    if (isMade) rmSync(path);
    throw error;
  });
}

/** Those of the files that one of these objects points to. */
export async function filesPointedTo(git: HostGit, objects: string[], files: LfsFile[]): Promise<LfsFile[]> {
  if (files.length === 0) return [];
  const blobs = [...(await readBlobs(git, objects, MAX_POINTER_BYTES)).values()];
  const named = new Set(blobs.map((blob) => /^oid sha256:([\da-f]{64})$/m.exec(blob.toString())?.[1]));
  return files.filter(({ oid }) => named.has(oid));
}

/** Says whether all went up. */
export async function uploadLfsFiles(git: HostGit, files: LfsFile[]): Promise<boolean> {
  const AT_ONCE = 500;
  for (let start = 0; start < files.length; start += AT_ONCE) {
    const oids = files.slice(start, start + AT_ONCE).map(({ oid }) => oid);
    const { stdin, stdout, status } = git.start([
      ...OWN_STORE,
      'lfs',
      'push',
      '--object-id',
      'origin',
      ...oids,
    ]);
    stdin.end();
    await stdout.toArray();
    if ((await status) !== 0) return false;
  }
  return true;
}
