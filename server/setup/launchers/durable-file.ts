import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';

/** Reads a file. Gives undefined where that fails, or where its owner lacks any of the rights in `mode`. */
export function usableContent(path: string, mode: number): Buffer | undefined {
  try {
    const hasRights = process.platform === 'win32' || (statSync(path).mode & mode) === mode;
    return hasRights ? readFileSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Replaces a file that differs, so that a power cut leaves the old one or the new one, and never an empty one. */
export function putDurably(path: string, content: Buffer, mode: number): void {
  if (usableContent(path, mode)?.equals(content)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, content, { mode });
  try {
    const folder = openSync(dirname(path), 'r');
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  } catch {
    // Some systems cannot sync a folder. The content is on disk already, under one name or the other.
  }
}
