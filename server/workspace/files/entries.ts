import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
} from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import type { ChangeKind, FileSide } from '../../protocol/reviews';
import { Refusal, unlessMissing } from '../../support/errors';
import { keepBeating } from '../../support/heartbeat';
import { sha256 } from '../../support/ids';
import type { Change, Entry, FileEntry } from './change-set';

const MIB = 1024 * 1024;
const LARGEST_READ = 64 * MIB;
const LARGEST_TEXT = MIB;

export const PERMISSIONS = 0o7777;

/** Reads what is at a path now, with a file's bytes in memory. A link at the end of the path is not followed. */
export function readEntry(path: string): Entry | null {
  const stats = unlessMissing(() => lstatSync(path));
  if (!stats) return null;
  if (stats.isDirectory()) return { type: 'folder', mode: stats.mode & PERMISSIONS };
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(path, 'buffer');
    if (!isUtf8(target)) throw new Refusal(`${path} is a link to a name that is not UTF-8`);
    return { type: 'link', target: target.toString() };
  }
  if (!stats.isFile()) throw notAFile(path);
  return withFile(path, (file) => {
    const { size, mode, mtimeMs } = fstatSync(file);
    if (size > LARGEST_READ) {
      throw new Refusal(`${path} is larger than ${LARGEST_READ / MIB} MiB, the most that an edit may touch`);
    }
    return { ...fileEntry(readFileSync(file), mode), modified: mtimeMs };
  });
}

export function fileEntry(bytes: Buffer, mode: number): FileEntry {
  return { type: 'file', mode: mode & PERMISSIONS, size: bytes.length, content: { bytes } };
}

export function bytesOf({ content }: FileEntry): Buffer {
  return 'bytes' in content ? content.bytes : withFile(content.path, (file) => readFileSync(file));
}

/** Passes on a file's bytes piece by piece, however large it is. A piece is valid only during the call. */
function eachPiece({ content, size }: FileEntry, take: (piece: Buffer) => void): void {
  if ('bytes' in content) return take(content.bytes);
  const buffer = Buffer.allocUnsafe(Math.min(size + 1, MIB));
  withFile(content.path, (file) => {
    for (let length; (length = readSync(file, buffer)) > 0;) {
      take(buffer.subarray(0, length));
      keepBeating();
    }
  });
}

/** A file's hash is the SHA-256 of its bytes, and does not cover its mode. */
export function hashOf(entry: Entry): string;
export function hashOf(entry: Entry | null): string | null;
export function hashOf(entry: Entry | null): string | null {
  if (!entry) return null;
  if (entry.type === 'folder') return 'folder';
  if (entry.type === 'link') return `link-${sha256(entry.target)}`;
  if (entry.knownHash) return entry.knownHash;
  const hash = createHash('sha256');
  eachPiece(entry, (piece) => hash.update(piece));
  return hash.digest('hex');
}

/** Whether type, mode and content are all the same. */
export function sameEntry(a: Entry | null, b: Entry | null): boolean {
  if (a?.type === 'link' && b?.type === 'link') return a.target === b.target;
  if (a?.type === 'folder' && b?.type === 'folder') return a.mode === b.mode;
  if (a?.type === 'file' && b?.type === 'file') {
    return a.mode === b.mode && a.size === b.size && hashOf(a) === hashOf(b);
  }
  return a === null && b === null;
}

export function kindOf({ before, after }: Pick<Change, 'before' | 'after'>): ChangeKind {
  if (!before) return 'create';
  return after ? 'modify' : 'delete';
}

/** Returns a file's exact text, or null for a large file, a binary file, a link or a folder. */
export function textOf(entry: Entry | null): string | null {
  if (entry?.type !== 'file' || entry.size > LARGEST_TEXT) return null;
  const bytes = bytesOf(entry);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : null;
}

/** Describes an entry for a client that shows one side of a diff. */
export function sideOf(entry: Entry | null): FileSide | null {
  if (!entry) return null;
  const { type } = entry;
  const hash = hashOf(entry);
  if (type === 'folder') return { type, hash, size: 0, mode: entry.mode, text: null };
  if (type === 'file') return { type, hash, size: entry.size, mode: entry.mode, text: textOf(entry) };
  return { type, hash, size: Buffer.byteLength(entry.target), mode: 0o777, text: entry.target };
}

/** Returns a path as people see it: relative to the workspace and with `/`, or absolute if it is outside. */
export function displayPath(root: string, path: string): string {
  const inner = relative(root, path);
  const names = inner.split(sep);
  return names[0] === '..' || isAbsolute(inner) ? path : names.join('/') || '.';
}

/** Opens without following a link or waiting on a FIFO, either of which may have taken the file's place. */
function withFile<T>(path: string, use: (file: number) => T): T {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!fstatSync(file).isFile()) throw notAFile(path);
    return use(file);
  } finally {
    closeSync(file);
  }
}

export function notAFile(path: string): Refusal {
  return new Refusal(`${path} is a FIFO, socket or device, not a file`);
}
