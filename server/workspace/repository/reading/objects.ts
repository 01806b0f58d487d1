// Tells which objects a git folder holds, from the names of loose objects and from the indexes of packs.

import { createHash } from 'node:crypto';
import { closeSync, constants, openSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { inflateSync } from 'node:zlib';
import { yieldToEventLoop } from '../../../support/event-loop';
import { unlessMissing } from '../../../support/errors';
import type { Entry } from '../../files/change-set';
import { bytesOf, hashOf } from '../../files/entries';
import { pointsAtPath } from '../../files/on-disk';
import type { ChangeSetSide } from './change-set-side';
import { changesTo, type TouchedRepository } from './touched-repositories';

export const LOOSE_OBJECT = /^objects\/[0-9a-f]{2}\/[0-9a-f]{38}([0-9a-f]{24})?$/;
export const PACK = /^objects\/pack\/[^/]+\.(pack|idx)$/;
export const LFS_OBJECT = /^lfs\/objects\/.*\/[0-9a-f]{64}$/;

/** A loose object that is larger than this is not decompressed. */
const UNPACKED_BYTES = 64 * 1024 * 1024;
const FAN_OUT = 8;
const FIRST_ID = FAN_OUT + 256 * 4;

export const looseName = (id: string): string => `objects/${id.slice(0, 2)}/${id.slice(2)}`;
export const idOfLoose = (name: string): string => name.slice('objects/'.length).replace('/', '');
export const packOf = (name: string): string => name.replace(/\.(pack|idx)$/, '');

/** Returns the id of these bytes, computed with the same hash function as the id `like`. */
export function idOf(like: string, ...pieces: (Buffer | string)[]): string {
  const hash = createHash(like.length === 64 ? 'sha256' : 'sha1');
  for (const piece of pieces) hash.update(piece);
  return hash.digest('hex');
}

/** Decompresses a loose object with its header. Returns undefined unless the entry really is the object `id`. */
export function unpack(id: string, entry: Entry | null): Buffer | undefined {
  try {
    if (entry?.type !== 'file' || entry.size > UNPACKED_BYTES) return undefined;
    const bytes = inflateSync(bytesOf(entry), { maxOutputLength: UNPACKED_BYTES });
    return idOf(id, bytes) === id ? bytes : undefined;
  } catch {
    return undefined;
  }
}

/** Reads the sorted list of ids in a pack's index, which must be of version 2. */
export class PackIndex {
  readonly size: number;
  private readonly hashSize: number;

  constructor(
    name: string,
    private readonly bytes: Buffer = Buffer.alloc(0),
  ) {
    this.hashSize = /[0-9a-f]{64}$/.test(name) ? 32 : 20;
    const isIndex = bytes.length >= FIRST_ID && bytes.toString('hex', 0, FAN_OUT) === 'ff744f6300000002';
    const size = isIndex ? bytes.readUInt32BE(FIRST_ID - 4) : 0;
    this.size = bytes.length >= FIRST_ID + size * (this.hashSize + 8) + 2 * this.hashSize ? size : 0;
  }

  at(position: number): string {
    const start = FIRST_ID + position * this.hashSize;
    return this.bytes.toString('hex', start, start + this.hashSize);
  }

  has(id: string): boolean {
    if (this.size === 0) return false;
    const bucket = FAN_OUT + parseInt(id.slice(0, 2), 16) * 4;
    let low = bucket === FAN_OUT ? 0 : this.bytes.readUInt32BE(bucket - 4);
    let high = Math.min(this.bytes.readUInt32BE(bucket), this.size);
    while (low < high) {
      const middle = (low + high) >>> 1;
      const found = this.at(middle);
      if (found === id) return true;
      if (found < id) low = middle + 1;
      else high = middle;
    }
    return false;
  }

  /** Whether this index belongs to `pack`, judged by the checksum that both contain. */
  fits(pack: Entry | null): boolean {
    if (pack?.type !== 'file' || pack.size < this.hashSize || this.size === 0) return false;
    const expected = this.bytes.subarray(-2 * this.hashSize, -this.hashSize);
    if ('bytes' in pack.content) return pack.content.bytes.subarray(-this.hashSize).equals(expected);
    const file = openSync(pack.content.path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const end = Buffer.alloc(this.hashSize);
      readSync(file, end, 0, end.length, pack.size - end.length);
      return end.equals(expected);
    } finally {
      closeSync(file);
    }
  }
}

export function packIndex(side: ChangeSetSide, folder: string, pack: string): PackIndex {
  return new PackIndex(pack, side.bytes(join(folder, `${pack}.idx`)));
}

/** Whether a change takes away or alters the content of a file. */
export function removesContent(before: Entry | null, after: Entry | null): boolean {
  if (before?.type !== 'file') return false;
  return after?.type !== 'file' || after.size !== before.size || hashOf(after) !== hashOf(before);
}

export interface RemovedObject {
  /** This changed file held the object. */
  path: string;
  /**
   * The object was last written at this time, if that is known. Git retains an unreachable object for two weeks
   * from then.
   */
  written: number | undefined;
}

/** Maps by id the objects that the git folder holds before the change set and not after it. */
export async function findRemovedObjects(touched: TouchedRepository): Promise<Map<string, RemovedObject>> {
  const { folder, before, after } = touched;
  const gone = new Map<string, RemovedObject>();
  const spoilt = [...changesTo(touched, LOOSE_OBJECT), ...changesTo(touched, PACK)].filter(([, change]) =>
    removesContent(change.before, change.after),
  );
  if (spoilt.length === 0) return gone;

  const spoiltPacks = new Map(
    spoilt.filter(([name]) => PACK.test(name)).map(([name, { path }]) => [packOf(name), path]),
  );
  const packs = after
    .list(join(folder, 'objects', 'pack'))
    .filter((name) => name.endsWith('.idx'))
    .map((name) => packOf(`objects/pack/${name}`))
    .filter((pack) => !spoiltPacks.has(pack))
    .flatMap((pack) => {
      const index = packIndex(after, folder, pack);
      return unlessMissing(() => index.fits(after.entry(join(folder, `${pack}.pack`)))) ? [index] : [];
    });
  function remains(id: string): boolean {
    if (packs.some((index) => index.has(id))) return true;
    const path = join(folder, looseName(id));
    return after.isChanged(path) ? unpack(id, after.entry(path)) !== undefined : after.entry(path) !== null;
  }
  function timeOf(path: string): number | undefined {
    const isOriginal = pointsAtPath(path, before.entry(path));
    return isOriginal ? statSync(path, { throwIfNoEntry: false })?.mtimeMs : undefined;
  }

  for (const [name, { path }] of spoilt) {
    await yieldToEventLoop();
    if (LOOSE_OBJECT.test(name) && !remains(idOfLoose(name)))
      gone.set(idOfLoose(name), { path, written: timeOf(path) });
  }
  for (const [pack, path] of spoiltPacks) {
    const index = packIndex(before, folder, pack);
    // Each `git gc` rewrites the pack of unreachable objects, and stores each object's own time in a file beside
    // it.
    const times = before.bytes(join(folder, `${pack}.mtimes`));
    const packed = timeOf(join(folder, `${pack}.pack`));
    for (let position = 0; position < index.size; position++) {
      if (position % 1000 === 0) await yieldToEventLoop();
      const at = 12 + position * 4;
      const written = times && at + 4 <= times.length ? times.readUInt32BE(at) * 1000 : packed;
      if (!remains(index.at(position))) gone.set(index.at(position), { path, written });
    }
  }
  return gone;
}

/** What git holds in the place of a file that LFS stores. The address is a part of the format, and is never visited. */
export const lfsPointerTo = ({ oid, size }: { oid: string; size: number }): string =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`;
