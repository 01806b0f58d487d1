import { basename, dirname, join } from 'node:path';
import { ifReachable } from '../../sandbox/files';
import { yieldToEventLoop } from '../../support/event-loop';
import type { ChangeSet } from '../../workspace/files/change-set';
import { bytesOf } from '../../workspace/files/entries';
import { listedName } from '../../workspace/paths/spellings';
import { blobId, type Withheld } from './withheld';

/** The largest file that is compared with the hidden versions of its size. */
const COMPARED_BYTES = 64 * 1024 * 1024;

/**
 * The other paths whose rules hold for a command's changes: the hidden file that one is a copy of, and the
 * path as its volume spells it, where that ignores case.
 */
export async function findOtherNames(changes: ChangeSet, withheld: Withheld): Promise<Map<string, string[]>> {
  const folders = new Map<string, string>();
  const spell = (path: string): string => {
    const parent = dirname(path);
    if (parent === path) return path;
    const folder = folders.get(parent) ?? spell(parent);
    folders.set(parent, folder);
    return join(folder, listedName(folder, basename(path)));
  };

  const names = new Map<string, string[]>();
  for (const { path, after } of changes) {
    await yieldToEventLoop();
    const others = [spell(path)];
    const isAlike = after?.type === 'file' && withheld.sizes.has(after.size) && after.size <= COMPARED_BYTES;
    // Below `staged` the content is the real file, which may have gone since.
    const bytes = isAlike ? ifReachable(() => bytesOf(after)) : undefined;
    if (bytes) {
      others.push(withheld.paths.get(blobId(bytes, 40)) ?? withheld.paths.get(blobId(bytes, 64)) ?? path);
    }
    const different = others.filter((other) => other !== path);
    if (different.length > 0) names.set(path, different);
  }
  return names;
}
