import { appendFileSync, closeSync, mkdirSync, openSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const PACK_BYTES = 8 * 1024 * 1024;

interface Pack {
  path: string;
  size: number;
  copies: number;
}

export interface Copy {
  pack: Pack;
  offset: number;
  size: number;
}

/** Stores copies of files, many to a pack, because creating a file costs far more than filling it. */
export class CheckpointStore {
  /** This many bytes are on disk. */
  used = 0;
  private open: Pack | undefined;
  private packs = 0;

  constructor(private readonly folder: string) {}

  add(bytes: Buffer): Copy {
    if (!this.open || this.open.size + bytes.length > PACK_BYTES) {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      this.open = { path: join(this.folder, `pack-${this.packs++}`), size: 0, copies: 0 };
    }
    const pack = this.open;
    // If the write fails halfway, nothing more may be added to this pack, since the offsets would be wrong.
    this.open = undefined;
    appendFileSync(pack.path, bytes, { mode: 0o600 });
    this.open = pack;
    const copy = { pack, offset: pack.size, size: bytes.length };
    pack.size += bytes.length;
    pack.copies++;
    this.used += bytes.length;
    return copy;
  }

  read({ pack, offset, size }: Copy): Buffer {
    const bytes = Buffer.allocUnsafe(size);
    const file = openSync(pack.path, 'r');
    try {
      if (readSync(file, bytes, 0, size, offset) < size) throw new Error(`${pack.path} was cut short`);
      return bytes;
    } finally {
      closeSync(file);
    }
  }

  drop({ pack }: Copy): void {
    if (--pack.copies > 0) return;
    if (pack === this.open) this.startNewPack();
    rmSync(pack.path, { force: true });
    this.used -= pack.size;
  }

  /** Later copies go to a new pack, so that files which change often free their room together. */
  startNewPack(): void {
    this.open = undefined;
  }
}
