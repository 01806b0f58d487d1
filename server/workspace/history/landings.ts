// Each change set that lands gets a slot in the store, with the content that it replaced and a record of its
// changes. Writing that record commits the landing: after a crash, a slot with a record is finished, and one
// without is rolled back from its journal.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { mapWithYields } from '../../support/event-loop';
import { unlessMissing } from '../../support/errors';
import { fileNameFor } from '../../support/ids';
import { logError } from '../../support/log';
import { isBeneath } from '../../support/paths';
import { StoredRecord } from '../../support/stored-record';
import { planSteps } from '../landing/steps';
import type { Change, ChangeSet, Entry } from '../files/change-set';
import type { AuthorshipDoubt } from './authorship-doubt';
import { nameFullDisk, requireRoomForUndo } from '../landing/full-disk';
import { applySteps, closeJournal, hasJournal, oldContentPath } from '../landing/journal';
import { LANDING_GUARDS, type LandingGuard, type Release } from '../landing/guards';
import { datedEntry, type Seals, sealsFor } from './sealed-contents';
import { readSlot, recordPathOf, removeSlot, type Slot, SlotMaker, slotsIn } from './slots';
import { copyEntry, fromStored, sizeOf, storedChangesSchema, toStored } from './stored-changes';
import { withWorkspaceFollowed, requireWorkspace } from '../paths/moved-workspace';
import { GIT_INDEX } from '../files/same-git-index';
import { type Progress, withProgress } from '../../support/progress';
import { count } from '../../support/text';

const LANDED_RECORD = new StoredRecord({
  version: 1,
  schema: z.object({
    workspace: z.string(),
    session: z.string(),
    call: z.string(),
    agent: z.string(),
    doubt: z.enum(['unsure', 'unclaimed']).optional(),
    id: z.string(),
    time: z.number(),
    undoes: z.array(z.string()).optional(),
    redoes: z.string().optional(),
    reverts: z.array(z.object({ call: z.string(), paths: z.array(z.string()) })).optional(),
    changes: storedChangesSchema,
  }),
  onDamage: 'refuse',
});

/** By-products have a record of their own, because there can be very many and only undo needs them. */
const BY_PRODUCTS_RECORD = new StoredRecord({
  version: 1,
  schema: z.object({ changes: storedChangesSchema }),
  onDamage: 'refuse',
});

/** Beyond these limits only the old content is stored, and a later edit is detected by the file's time or hash. */
const MOST_COPIED = { files: 1000, bytes: 1024 * 1024 };

/** A record of more changes than this is cached as it is written, since reading it back would hold up the daemon. */
const LARGE_RECORD = 1000;

export interface Origin {
  workspace: string;
  session: string;
  call: string;
  agent: string;
  doubt?: AuthorshipDoubt;
}

/** `paths` are as people see them. */
export interface RevertedCall {
  call: string;
  paths: string[];
}

export interface LandOptions {
  /** These paths are by-products, such as build output, which the Changes view leaves out. */
  quiet?: Set<string>;
  /** The `before` entries that point at their own paths were true at this time. */
  since?: number;
  /** When a person takes changes back, this lists the landings that are undone. It is empty for a revert. */
  undoes?: string[];
  /** A redo names here the undo or revert that it reverses. */
  redoes?: string;
  /** A revert, and each reversal of it, lists the calls of which it covers every change. */
  reverts?: RevertedCall[];
  /** This is set when Airlock itself puts back a write that was refused. */
  isPutBack?: boolean;
  /** This is set where the new content must stay where it is too, and so is copied. */
  keepsContent?: boolean;
}

export interface Landed extends Origin, Pick<LandOptions, 'undoes' | 'redoes' | 'reverts'> {
  id: string;
  time: number;
  /** By-products are not included here. `allChanges` has them. */
  changes: ChangeSet;
}

export class Landings {
  private readonly cache = new Map<string, Landed>();
  /** These slots are being filled, so nothing may remove them. */
  private readonly filling = new Set<string>();
  private readonly slotMaker = new SlotMaker();

  constructor(
    private readonly folder: string,
    /**
     * Content inside this folder is copied into a workspace and never moved there, since the store still needs it.
     */
    private readonly store: string,
    private readonly guards: readonly LandingGuard[] = LANDING_GUARDS,
  ) {}

  /** Applies all of the changes or none of them. */
  apply(changes: ChangeSet, origin: Origin, options: LandOptions): Promise<void> {
    const title = `${(options.undoes ?? options.redoes) ? 'Restoring' : 'Landing'} ${count(changes.length, 'path')}`;
    return withProgress(origin.workspace, title, (progress) =>
      this.applyCounting(changes, origin, options, progress),
    );
  }

  private async applyCounting(
    changes: ChangeSet,
    origin: Origin,
    options: LandOptions,
    progress: Progress,
  ): Promise<void> {
    requireWorkspace(origin.workspace);
    const planned = Date.now();
    const steps = await planSteps(changes, options.since);
    if (steps.length === 0) return;
    const due = steps.flatMap((step) => [step, ...step.beneath]);
    // Each path is sealed, made ready and put in place.
    progress.total = 3 * due.length;
    const releases: (Release | undefined)[] = [];
    try {
      await withWorkspaceFollowed(origin.workspace, (whereNow) =>
        this.inSlot(origin, due, whereNow, async (slot) => {
          requireRoomForUndo(this.store, origin.workspace, due);
          const copies = await this.copyAfters(due, slot, options);
          const isByPerson = Boolean(options.undoes ?? options.redoes);
          const seals = await sealsFor(due, {
            quiet: options.quiet,
            replacing: true,
            thorough: isByPerson,
            progress,
          });
          const storeOld = await applySteps(slot, steps, {
            call: origin.call,
            planned,
            progress,
            since: options.since,
            preservesTimes: !isByPerson,
            isMovable: (path) => !options.keepsContent && !isBeneath(this.store, path),
            beforeCommit: async () => {
              for (const guard of this.guards)
                releases.unshift(await guard({ changes: due, origin, options }));
            },
          });
          const befores = steps.flatMap((step, index) =>
            [step, ...step.beneath].map(({ path, before }): Entry | null => {
              if (before?.type !== 'file') return before;
              const content = { path: oldContentPath(slot, index) + path.slice(step.path.length) };
              return { type: 'file', mode: before.mode, size: before.size, content };
            }),
          );
          await this.writeRecords(slot, origin, options, due, befores, copies, seals, storeOld);
        }),
      );
    } finally {
      // A guard that fails to release does not alter whether the changes landed.
      for (const release of releases)
        await Promise.resolve()
          .then(release)
          .catch((error: unknown) => logError(error, origin.call));
    }
  }

  /** Records changes that are on disk already, so that they can be undone. */
  record(changes: ChangeSet, origin: Origin, options: LandOptions): Promise<void> {
    const title = `Saving ${count(changes.length, 'path')} for undo`;
    return withProgress(origin.workspace, title, (progress) =>
      this.inSlot(origin, changes, undefined, async (slot) => {
        progress.total = 2 * changes.length;
        const befores = await mapWithYields(changes, ({ path, before }, index) => {
          progress.done++;
          return copyEntry(path, before, join(slot, `${index}.before`), true);
        });
        await this.writeRecords(
          slot,
          origin,
          options,
          changes,
          befores,
          await this.copyAfters(changes, slot, options),
          await sealsFor(changes, { quiet: options.quiet, progress }),
        );
      }),
    );
  }

  /** Lists a workspace's landings, oldest first. */
  of(workspace: string): Landed[] {
    return slotsIn(this.folderOf(workspace)).flatMap(({ path }) => this.at(path) ?? []);
  }

  at(slot: string): Landed | undefined {
    // A slot that is being filled is not read, because its old content may not have reached the store yet.
    if (this.cache.has(slot) || this.filling.has(slot)) return this.cache.get(slot);
    const stored = readSlot(slot, LANDED_RECORD);
    if (stored) this.cache.set(slot, { ...stored, changes: fromStored(stored.changes, slot) });
    return this.cache.get(slot);
  }

  slotOf({ id, workspace }: Landed): string {
    return join(this.folderOf(workspace), id);
  }

  /** Returns a landing's changes together with its by-products. */
  allChanges(landed: Landed): ChangeSet {
    const slot = this.slotOf(landed);
    const quiet = BY_PRODUCTS_RECORD.read(join(slot, 'quiet.json'))?.changes ?? [];
    return [...landed.changes, ...fromStored(quiet, slot)];
  }

  slots(): Slot[] {
    return (unlessMissing(() => readdirSync(this.folder)) ?? []).flatMap((name) =>
      slotsIn(join(this.folder, name)).filter(({ path }) => !this.filling.has(path)),
    );
  }

  async remove(slot: string): Promise<void> {
    // A slot with an open journal stays, because the unfinished rollback needs its content.
    if (hasJournal(slot)) return;
    this.cache.delete(slot);
    await removeSlot(slot);
  }

  /** Finishes a committed landing, or rolls back an uncommitted one and returns its call. */
  async close(slot: string, whereNow?: (path: string) => string): Promise<string | undefined> {
    const committed = existsSync(recordPathOf(slot));
    const call = await closeJournal(slot, committed, whereNow);
    if (committed) return undefined;
    await this.remove(slot);
    return call;
  }

  private folderOf(workspace: string): string {
    return join(this.folder, fileNameFor(workspace));
  }

  private async inSlot(
    { workspace, call }: Origin,
    changes: ChangeSet,
    whereNow: ((path: string) => string) | undefined,
    work: (slot: string) => Promise<void>,
  ): Promise<void> {
    const copied = changes
      .map(({ after }) => after)
      .filter((after) => after?.type !== 'file' || after.size <= MOST_COPIED.bytes)
      .slice(0, MOST_COPIED.files);
    const slot = this.slotMaker.make(
      this.folderOf(workspace),
      sizeOf([...changes.map(({ before }) => before), ...copied]),
    );
    this.filling.add(slot);
    try {
      await work(slot);
    } catch (error) {
      if (whereNow) requireWorkspace(workspace);
      throw nameFullDisk(error, this.store, workspace);
    } finally {
      // The outcome is decided by now. If closing fails, the journal stays and the daemon's next start finishes it.
      await this.close(slot, whereNow).catch((error: unknown) => logError(error, call));
      this.filling.delete(slot);
    }
  }

  private async copyAfters(
    changes: ChangeSet,
    slot: string,
    { quiet }: LandOptions,
  ): Promise<Map<Change, Entry | null>> {
    const wanted =
      changes.length > MOST_COPIED.files ? changes.filter(({ path }) => !quiet?.has(path)) : changes;
    const small = wanted.filter(({ after }) => after?.type === 'file' && after.size <= MOST_COPIED.bytes);
    // Only a copy can tell a refresh of git's index from a change to it.
    const copied = new Set([
      ...small.slice(0, MOST_COPIED.files),
      ...changes.filter(({ path }) => GIT_INDEX.test(path)),
    ]);
    const copies = new Map<Change, Entry | null>();
    for (const [index, change] of [...copied].entries())
      copies.set(change, await copyEntry(change.path, change.after, join(slot, `${index}.after`), false));
    return copies;
  }

  private async writeRecords(
    slot: string,
    origin: Origin,
    { quiet, undoes, redoes, reverts }: LandOptions,
    changes: ChangeSet,
    befores: (Entry | null)[],
    copies: Map<Change, Entry | null>,
    seals: Seals,
    storeOld?: () => Promise<void>,
  ): Promise<void> {
    const time = Date.now();
    const stored = await toStored(
      await mapWithYields(changes, (change, index) => {
        const [before, copy] = [befores[index] ?? null, copies.get(change)];
        const seal = seals.get(change.after);
        return {
          path: change.path,
          before: before && { ...before, ...seals.get(change.before) },
          after: copy ? { ...copy, ...seal } : datedEntry(change, seal, time),
        };
      }),
      slot,
    );
    await storeOld?.();
    const byProducts = stored.filter(({ path }) => quiet?.has(path));
    if (byProducts.length > 0) BY_PRODUCTS_RECORD.write(join(slot, 'quiet.json'), { changes: byProducts });
    const record = {
      ...origin,
      id: basename(slot),
      time,
      undoes,
      redoes,
      reverts,
      changes: stored.filter(({ path }) => !quiet?.has(path)),
    };
    LANDED_RECORD.write(recordPathOf(slot), record);
    if (record.changes.length > LARGE_RECORD)
      this.cache.set(slot, { ...record, changes: fromStored(record.changes, slot) });
  }
}

/** Returns the ids of the landings that are undone. A rewind that is itself undone no longer undoes any. */
export function undoneIn(landings: Landed[]): Set<string> {
  const undone = new Set<string>();
  for (const { id, undoes = [] } of landings.toReversed())
    if (!undone.has(id)) for (const other of undoes) undone.add(other);
  return undone;
}

/** Returns the landings that are still in effect, leaving out undos and what they undid. */
export function inEffect(landings: Landed[]): Landed[] {
  const undone = undoneIn(landings);
  return landings.filter(({ id, undoes }) => !undone.has(id) && !undoes?.length);
}
