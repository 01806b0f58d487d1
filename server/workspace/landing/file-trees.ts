// Copies and removes files and whole trees without holding up the daemon. Small steps are synchronous, which is
// several times faster, with a pause now and then. A large file goes to another thread.
import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmdirSync,
  symlinkSync,
  unlinkSync,
  utimesSync,
} from 'node:fs';
import { copyFile, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import { unlessMissing } from '../../support/errors';
import { PERMISSIONS } from '../files/entries';

const LARGE_FILE = 4 * 1024 * 1024;

/** Copies a file, and fails if `to` exists. */
export async function copyContent(from: string, to: string, size: number): Promise<void> {
  const flags = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;
  if (size > LARGE_FILE) await copyFile(from, to, flags);
  else copyFileSync(from, to, flags);
}

/**
 * Copies a tree without replacing anything that is at `to`. FIFOs, sockets and devices have no content and are
 * skipped.
 */
export async function copyTree(from: string, to: string): Promise<void> {
  await yieldToEventLoop();
  const stats = lstatSync(from);
  const there = lstatSync(to, { throwIfNoEntry: false });
  if (there && !(there.isDirectory() && stats.isDirectory())) return;
  if (stats.isSymbolicLink()) {
    symlinkSync(readlinkSync(from, 'buffer'), to);
  } else if (stats.isFile()) {
    await copyContent(from, to, stats.size);
    utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  } else if (stats.isDirectory()) {
    if (!there) mkdirSync(to, 0o700);
    for (const name of readdirSync(from)) await copyTree(join(from, name), join(to, name));
    if (!there) chmodSync(to, stats.mode & PERMISSIONS);
  }
}

/** Removes a tree without following links. Names are read as bytes, since they need not be UTF-8. */
export async function removeTree(path: string | Buffer): Promise<void> {
  await yieldToEventLoop();
  const stats = unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
  if (!stats) return;
  if (stats.isDirectory()) {
    // A deleted tree keeps its modes, and a read-only folder in it cannot be emptied.
    if ((stats.mode & 0o700) !== 0o700) chmodSync(path, 0o700);
    for (const name of unlessMissing(() => readdirSync(path, 'buffer')) ?? [])
      await removeTree(Buffer.concat([Buffer.from(path), Buffer.from('/'), name]));
    unlessMissing(() => rmdirSync(path));
  } else if (stats.size > LARGE_FILE) {
    await unlink(path).catch(() => unlessMissing(() => unlinkSync(path)));
  } else {
    unlessMissing(() => unlinkSync(path));
  }
}
