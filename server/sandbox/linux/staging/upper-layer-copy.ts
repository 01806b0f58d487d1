import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  symlinkSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { yieldToEventLoop } from '../../../support/event-loop';
import { ifReachable, tryLstat } from '../../files';
import { descriptorPath, openFolder, isWhiteout, openUntrusted } from '../overlay/open-folders';
import type { OverlayLayers } from '../overlay/layers';

/**
 * The longest path that is copied. It leaves room for one more name in the 4,096 bytes that a path may have.
 */
const DEEPEST_COPIED = 4095 - 256;

export interface Copying {
  layers: OverlayLayers;
  /** How many bytes may still be copied. Below zero, copying has stopped. */
  budget: number;
}

async function copyRegularFile(from: string, to: string, copying: Copying): Promise<void> {
  const descriptor = openUntrusted(from, constants.O_RDONLY);
  if (descriptor === undefined) return;
  try {
    const { size, atimeMs, mtimeMs } = fstatSync(descriptor);
    copying.budget -= size;
    if (copying.budget < 0) return;
    await copyFile(descriptorPath(descriptor), to, constants.COPYFILE_FICLONE);
    lutimesSync(to, atimeMs / 1000, mtimeMs / 1000);
  } finally {
    closeSync(descriptor);
  }
}

/** Copies whatever an upper layer has under one name. */
export async function copyEntryOfUpper(source: string, copy: string, copying: Copying): Promise<void> {
  const stats = tryLstat(source);
  if (!stats || copying.budget < 0) return;
  if (stats.isDirectory()) await copyUpper(source, copy, copying);
  else if (stats.isFile()) await copyRegularFile(source, copy, copying);
  else if (stats.isSymbolicLink()) ifReachable(() => symlinkSync(readlinkSync(source, 'buffer'), copy));
  else if (isWhiteout(stats)) await copying.layers.addWhiteout(copy);
}

/** Copies an upper layer that processes are still writing to, following no link in it. */
export async function copyUpper(from: string, to: string, copying: Copying): Promise<void> {
  const descriptor = ifReachable(() => openFolder(from));
  if (descriptor === undefined) return;
  try {
    mkdirSync(to);
    // Whoever reads the copy refuses a folder this deep, whatever it holds.
    if (Buffer.byteLength(to) > DEEPEST_COPIED) return;
    for (const name of readdirSync(descriptorPath(descriptor))) {
      await yieldToEventLoop();
      await copyEntryOfUpper(`${descriptorPath(descriptor)}/${name}`, `${to}/${name}`, copying);
    }
    chmodSync(to, fstatSync(descriptor).mode & 0o3777);
  } finally {
    closeSync(descriptor);
  }
}
