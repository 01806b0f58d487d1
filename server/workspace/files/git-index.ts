// Reads git's index, as gitformat-index(5) describes it, for what it stages. The rest of the file is a cache,
// which any `git status` may rewrite.

export interface IndexEntry {
  /** The name's bytes are read as Latin-1, since a name need not be UTF-8. */
  name: string;
  id: string;
  mode: number;
  /** The flags hold the merge stage and the marks assume-unchanged, skip-worktree and intent-to-add. */
  flags: number;
  /** The working file had this time when git last saw it hold this content. */
  seconds: number;
  nanoseconds: number;
}

/** Reads a file beside the index. A split index has most of its entries in such a file. */
export type ReadShared = (name: string) => Buffer | undefined;

const EXTENDED = 0x4000;
const STAGE = 0x3000;
const NAME_LENGTH = 0xfff;

/** Reads an EWAH bitmap, and returns the positions of its set bits and where it ends. */
function readBitmap(bytes: Buffer, start: number, most: number): { bits: number[]; end: number } {
  const end = start + 8 + bytes.readUInt32BE(start + 4) * 8;
  const bits: number[] = [];
  let position = 0;
  for (let at = start + 8; at < end;) {
    const marker = bytes.readBigUInt64BE(at);
    const run = Number((marker >> 1n) & 0xffffffffn) * 64;
    if (position + run > most + 64) throw new RangeError('the bitmap is longer than the index');
    if (marker & 1n) for (let bit = 0; bit < run; bit++) bits.push(position + bit);
    position += run;
    at += 8;
    for (let words = Number(marker >> 33n); words > 0; words--, at += 8, position += 64) {
      const word = bytes.readBigUInt64BE(at);
      for (let bit = 0; bit < 64; bit++) if ((word >> BigInt(bit)) & 1n) bits.push(position + bit);
    }
  }
  return { bits, end: end + 4 };
}

/** A split index holds what differs from a shared one: which entries went, which were replaced, and new ones. */
function joinSplit(own: IndexEntry[], link: Buffer, hashSize: number, readShared: ReadShared): IndexEntry[] {
  const hash = link.toString('hex', 0, hashSize);
  if (/^0+$/.test(hash)) return own;
  const shared = parse(readShared(`sharedindex.${hash}`) ?? Buffer.alloc(0), hashSize, () => undefined);
  const none = { bits: [], end: 0 };
  const deleted = link.length > hashSize ? readBitmap(link, hashSize, shared.length) : none;
  const replaced = link.length > hashSize ? readBitmap(link, deleted.end, shared.length) : none;
  for (const [index, position] of replaced.bits.entries()) {
    const [old, replacement] = [shared[position], own[index]];
    if (!old || !replacement) throw new RangeError('a replacement has no entry');
    shared[position] = { ...replacement, name: old.name };
  }
  const gone = new Set(deleted.bits);
  const all = shared.filter((_, position) => !gone.has(position)).concat(own.slice(replaced.bits.length));
  const byKey = new Map(all.map((entry) => [`${entry.name}\0${(entry.flags & STAGE) >> 12}`, entry]));
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry);
}

/** Throws a `RangeError` for anything but a whole index whose ids have this size. */
function parse(bytes: Buffer, hashSize: number, readShared: ReadShared): IndexEntry[] {
  const version = bytes.readUInt32BE(4);
  if (bytes.toString('latin1', 0, 4) !== 'DIRC' || version < 2 || version > 4)
    throw new RangeError('no index');
  const entries: IndexEntry[] = [];
  let at = 12;
  for (let left = bytes.readUInt32BE(8); left > 0; left--) {
    const flags = bytes.readUInt16BE(at + 40 + hashSize);
    const more = flags & EXTENDED ? bytes.readUInt16BE(at + 42 + hashSize) : 0;
    let start = at + 42 + hashSize + (flags & EXTENDED ? 2 : 0);
    let prefix = '';
    if (version === 4) {
      // In version 4, a name is the previous name with this many bytes cut off, followed by the stored suffix.
      let cut = bytes.readUInt8(start) & 0x7f;
      while (bytes.readUInt8(start++) & 0x80) cut = (cut + 1) * 128 + (bytes.readUInt8(start) & 0x7f);
      const previous = entries.at(-1)?.name ?? '';
      prefix = previous.slice(0, Math.max(0, previous.length - cut));
    }
    const end = bytes.indexOf(0, start);
    const name = prefix + bytes.toString('latin1', start, end);
    if (end < 0 || Math.min(name.length, NAME_LENGTH) !== (flags & NAME_LENGTH))
      throw new RangeError('no name');
    entries.push({
      name,
      id: bytes.toString('hex', at + 40, at + 40 + hashSize),
      mode: bytes.readUInt32BE(at + 24),
      flags: (flags & ~(EXTENDED | NAME_LENGTH)) | (more << 16),
      seconds: bytes.readUInt32BE(at + 8),
      nanoseconds: bytes.readUInt32BE(at + 12),
    });
    at = version === 4 ? end + 1 : at + ((end - at + 8) & ~7);
  }

  let link: Buffer | undefined;
  while (at < bytes.length - hashSize) {
    const end = at + 8 + bytes.readUInt32BE(at + 4);
    if (bytes.toString('latin1', at, at + 4) === 'link') link = bytes.subarray(at + 8, end);
    at = end;
  }
  if (at !== bytes.length - hashSize) throw new RangeError('it does not end with its checksum');
  return link ? joinSplit(entries, link, hashSize, readShared) : entries;
}

/**
 * Returns the entries in git's order, or null if this is no index. Both SHA-1 and SHA-256 are tried, because the
 * file does not say which it uses.
 */
export function readIndex(bytes: Buffer | undefined, readShared: ReadShared): IndexEntry[] | null {
  for (const hashSize of [20, 32]) {
    try {
      return bytes ? parse(bytes, hashSize, readShared) : null;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
  return null;
}

export function stageTheSame(one: IndexEntry[] | null, other: IndexEntry[] | null): boolean {
  if (!one || one.length !== other?.length) return false;
  return one.every(({ name, id, mode, flags }, index) => {
    const twin = other[index];
    return twin?.name === name && twin.id === id && twin.mode === mode && twin.flags === flags;
  });
}

/** Whether an entry is a file or link with content, and not a submodule, a conflict or an intent to add. */
export function hasContent({ mode, flags }: IndexEntry): boolean {
  return (mode & 0o100000) !== 0 && mode !== 0o160000 && (flags & (STAGE | 0x2000_0000)) === 0;
}
