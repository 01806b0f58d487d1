import { sep } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import type { ChangeSet } from '../../files/change-set';
import {
  idOfLoose,
  LFS_OBJECT,
  LOOSE_OBJECT,
  PACK,
  type PackIndex,
  packIndex,
  packOf,
} from '../reading/objects';
import type { TouchedRepository } from '../reading/touched-repositories';

export type IsOwn = (id: string) => boolean;

export interface SessionInWorkspace {
  workspace: string;
  session: string;
}

interface LandingRecord {
  session: string;
  undoes?: string[];
}

/**
 * Only this part of the undo history is needed here. It is not imported, because the history depends on this
 * folder.
 */
export interface LandingRecords {
  of(workspace: string): LandingRecord[];
  allChanges(landed: LandingRecord): ChangeSet;
}

/** Tells which objects of a git folder a session made or fetched itself, from the record of what it landed. */
export async function findOwnObjects(
  landings: LandingRecords,
  { workspace, session }: SessionInWorkspace,
  { folder, before }: TouchedRepository,
): Promise<IsOwn> {
  const ids = new Set<string>();
  const packs: PackIndex[] = [];
  for (const landed of landings.of(workspace)) {
    if (landed.session !== session || landed.undoes) continue;
    await yieldToEventLoop();
    const all = landings.allChanges(landed);
    // A landing that deleted objects is skipped, because packing, unpacking and moving all write objects that
    // existed before.
    if (
      all.some(
        ({ path, after }) => !after && /[\\/]objects[\\/](pack[\\/].*\.pack|\w\w[\\/]\w{38,})$/.test(path),
      )
    )
      continue;
    const changes = all
      .filter(({ path }) => path.startsWith(folder + sep))
      .map((change) => ({ ...change, name: change.path.slice(folder.length + 1).replaceAll(sep, '/') }));
    const hasFetched = changes.some(
      ({ name, before }) => name === 'FETCH_HEAD' || (name === 'HEAD' && !before),
    );
    for (const { name, before: old } of changes) {
      if (old) continue;
      if (LOOSE_OBJECT.test(name)) ids.add(idOfLoose(name));
      else if (LFS_OBJECT.test(name)) ids.add(name.slice(-64));
      else if (hasFetched && PACK.test(name) && name.endsWith('.idx'))
        packs.push(packIndex(before, folder, packOf(name)));
    }
  }
  return (id) => ids.has(id) || packs.some((index) => index.has(id));
}
