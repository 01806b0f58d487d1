// A drafted file's base is what the workspace held when the draft first changed it. A review's diff starts from it, and
// so does a merge with the user's later saves. Bases are stored in numbered batches, a later one over an earlier.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { removeTree } from '../sandbox/files';
import { mapWithYields } from '../support/event-loop';
import { StoredRecord } from '../support/stored-record';
import type { Change, Entry } from '../workspace/files/change-set';
import { REAL_FILES } from '../workspace/files/file-view';
import { isOnDisk, pointsAtPath } from '../workspace/files/on-disk';
import {
  copyChanges,
  fromStored,
  leftInPlace,
  storedChangesSchema,
  toStored,
} from '../workspace/history/stored-changes';

/**
 * What a drafted file is to a review:
 *
 * - `source` is listed.
 * - `git` is one of git's own files, and `checkout` a working file whose content git accounts for, as after a switch.
 * - `output` is what a build wrote, and `installed` what an install did.
 * - `landed` is in the workspace already, and stays only while a command that saw it in the draft is running.
 */
const ROLES = ['source', 'git', 'checkout', 'output', 'installed', 'landed'] as const;
export type Role = (typeof ROLES)[number];

export interface Base {
  path: string;
  base: Entry | null;
  role: Role;
  /** The number of the batch that records it. */
  batch: number;
}

const BATCH_RECORD = new StoredRecord({
  version: 1,
  schema: z.object({ changes: storedChangesSchema, roles: z.array(z.enum(ROLES)) }),
  onDamage: 'refuse',
});

/** Nothing is ever merged into these, so a copy of what they replace would serve nothing. */
const needsNoCopy = (role: Role): boolean => role === 'installed' || role === 'landed';

export class Bases {
  private last = 0;

  constructor(private readonly folder: string) {}

  read(): Map<string, Base> {
    const bases = new Map<string, Base>();
    for (const batch of this.batches()) {
      this.last = batch;
      const slot = this.slotOf(batch);
      // A batch without its record was cut short, before anything was drafted on it.
      const { changes = [], roles = [] } = BATCH_RECORD.read(join(slot, 'bases.json')) ?? {};
      for (const [index, { path, before }] of fromStored(changes, slot).entries())
        bases.set(path, { path, base: before, role: roles[index] ?? 'source', batch });
    }
    return bases;
  }

  /**
   * Stores bases, and gives them as they are stored. One that points at the user's own file was true at `since`. If that
   * file has been saved since, its base is unknown, which a review shows as a conflict.
   */
  async add(given: Omit<Base, 'batch'>[], since: number): Promise<Base[]> {
    if (given.length === 0) return [];
    const batch = ++this.last;
    const slot = this.slotOf(batch);
    mkdirSync(slot, { recursive: true, mode: 0o700 });
    const changes = given.map(({ path, base }): Change => {
      const isUndated = base?.type === 'file' && pointsAtPath(path, base) && base.asOf === undefined;
      return { path, before: isUndated ? { ...base, asOf: since } : base, after: null };
    });
    const wanted = changes.filter((_, index) => !needsNoCopy(given[index]?.role ?? 'source'));
    const tooLarge = leftInPlace(wanted);
    const copied = new Set(wanted.map(({ before }) => before).filter((before) => !tooLarge.has(before)));
    const inPlace = changes.filter(({ path, before }) => pointsAtPath(path, before) && !copied.has(before));
    const copies = await copyChanges(changes, slot, new Set(inPlace.map(({ before }) => before)));
    const stored = await mapWithYields(copies, (copy, index): Change => {
      const original = changes[index]?.before ?? null;
      const isOutdated =
        copied.has(original) && pointsAtPath(copy.path, original) && !isOnDisk(copy.path, original);
      return isOutdated ? { ...copy, before: null } : copy;
    });
    const roles = given.map(({ role }) => role);
    BATCH_RECORD.write(join(slot, 'bases.json'), { changes: await toStored(stored, slot), roles });
    return stored.map(({ path, before }, index) => ({
      path,
      base: before,
      role: roles[index] ?? 'source',
      batch,
    }));
  }

  /** Removes the batches that none of `bases` needs. */
  async keepOnly(bases: Iterable<Base>): Promise<void> {
    const needed = new Set([...bases].map(({ batch }) => batch));
    for (const batch of this.batches()) if (!needed.has(batch)) await removeTree(this.slotOf(batch));
  }

  private batches(): number[] {
    return REAL_FILES.list(this.folder)
      .map(Number)
      .sort((a, b) => a - b);
  }

  private slotOf(batch: number): string {
    return join(this.folder, String(batch));
  }
}
