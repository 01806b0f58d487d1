// Git believes that an object is what its name says. An agent may write objects unreviewed, so it could put any
// content under the name of a commit of the user's. This checks what agents have written, but only once a change
// would go unreviewed on git's word, since checking a pack takes as long as fetching it.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createInflate } from 'node:zlib';
import type { Entry } from '../../files/change-set';
import type { ObjectInspector } from '../reading/object-inspector';
import { idOfLoose, LOOSE_OBJECT, PACK, packOf } from '../reading/objects';
import { changesTo, type TouchedRepository } from '../reading/touched-repositories';

const BORROWED_STORES = /^objects\/info\/alternates$/;
const OBJECT_FILES = [LOOSE_OBJECT, PACK, BORROWED_STORES];

const writtenBy = (touched: TouchedRepository): string[] =>
  OBJECT_FILES.flatMap((pattern) => changesTo(touched, pattern)).map(([name]) => name);

async function holdsObject(entry: Entry, id: string): Promise<boolean> {
  if (entry.type !== 'file') return false;
  const hash = createHash(id.length === 64 ? 'sha256' : 'sha1');
  const packed = 'bytes' in entry.content ? [entry.content.bytes] : createReadStream(entry.content.path);
  return pipeline(packed, createInflate(), hash).then(
    () => hash.digest('hex') === id,
    () => false,
  );
}

async function isGenuine(touched: TouchedRepository, git: ObjectInspector, name: string): Promise<boolean> {
  const entry = touched.after.entry(join(touched.folder, name));
  if (!entry) return true;
  if (LOOSE_OBJECT.test(name)) return holdsObject(entry, idOfLoose(name));
  // Nothing is known about the objects of a store that an agent has named.
  return PACK.test(name) && entry.type === 'file' && git.isSoundPack(packOf(name));
}

export class WrittenObjects {
  /** By git folder: the files that agents have written and that have not been found genuine since. */
  private readonly unchecked = new Map<string, Set<string>>();

  /** Call it for each change set of an agent's that lands. */
  note(touched: TouchedRepository): void {
    const names = this.unchecked.get(touched.folder) ?? new Set();
    for (const name of writtenBy(touched)) {
      if (touched.changes.get(name)?.after) names.add(name);
      else names.delete(name);
    }
    this.unchecked.set(touched.folder, names);
  }

  /** Whether each object that agents have written, in this change set too, is what its name says. */
  async areGenuine(touched: TouchedRepository, git: ObjectInspector): Promise<boolean> {
    const landed = this.unchecked.get(touched.folder) ?? new Set();
    const checkedPacks = new Set<string>();
    for (const name of new Set([...landed, ...writtenBy(touched)])) {
      if (!checkedPacks.has(packOf(name)) && !(await isGenuine(touched, git, name))) return false;
      if (PACK.test(name) && touched.after.entry(join(touched.folder, name))) checkedPacks.add(packOf(name));
      // This change set may never land, and what is on disk has then not been looked at.
      if (!touched.changes.has(name)) landed.delete(name);
    }
    return true;
  }
}
