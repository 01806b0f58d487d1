import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { unlessMissing } from '../support/errors';
import { fileNameFor } from '../support/ids';
import { isBeneath } from '../support/paths';
import { readRecord, writeRecord } from '../support/records';
import { planSteps } from './apply-plan';
import type { Change, ChangeSet, Entry, FileEntry } from './change-set';
import { hashOf } from './entries';
import { applySteps, closeJournal, oldContentPath } from './journal';
import {
  copyEntry,
  fromStored,
  makeSlot,
  readSlot,
  removeSlot,
  sizeOf,
  type Slot,
  slotsIn,
  toStored,
} from './stored-changes';

const FORMAT = 1;
/** Of a larger change set, or file, only the old content is kept. Whether it was edited later is told by its time. */
const MOST_COPIED = { files: 1000, bytes: 1024 * 1024 };

const MOST_HASHED = 64 * 1024 * 1024;

export interface Origin {
  workspace: string;
  session: string;
  call: string;
  agent: string;
}

export interface LandOptions {
  /** Paths to leave out of the net diff. */
  quiet?: Set<string>;
  /** When the `before` entries that point at their own paths were true. */
  since?: number;
  /** Set where a person takes changes back: the landings that this undoes, if it is an undo. */
  undoes?: string[];
}

/** A change set that landed. */
export interface Landed extends Origin, Pick<LandOptions, 'undoes'> {
  id: string;
  time: number;
  /** Without the quiet ones. */
  changes: ChangeSet;
}

/** The change sets that landed, each with the content that it replaced. */
export class Landings {
  private readonly cache = new Map<string, Landed>();

  constructor(
    private readonly folder: string,
    /** Content in here is never moved into a workspace. */
    private readonly store: string,
  ) {}

  /** All or nothing: its record is what commits it. */
  apply(changes: ChangeSet, origin: Origin, options: LandOptions): void {
    const steps = planSteps(changes, options.since);
    if (steps.length === 0) return;
    const due = steps.flatMap((step) => [step, ...step.beneath]);
    this.inSlot(origin, due, (slot) => {
      const copies = this.copyAfters(due, slot, options);
      const isMovable = (path: string): boolean => !isBeneath(this.store, path);
      applySteps(slot, steps, { since: options.since, keepTimes: !options.undoes, isMovable });
      const befores = steps.flatMap((step, index) =>
        [step, ...step.beneath].map(({ path, before }): Entry | null => {
          if (before?.type !== 'file') return before;
          const content = { path: oldContentPath(slot, index) + path.slice(step.path.length) };
          return { type: 'file', mode: before.mode, size: before.size, content };
        }),
      );
      this.write(slot, origin, options, due, befores, copies);
    });
  }

  /** For changes that are on disk already. */
  record(changes: ChangeSet, origin: Origin, options: LandOptions): void {
    this.inSlot(origin, changes, (slot) => {
      const befores = changes.map(({ path, before }, index) =>
        copyEntry(path, before, join(slot, `${index}.before`), true),
      );
      this.write(slot, origin, options, changes, befores, this.copyAfters(changes, slot, options));
    });
  }

  /** Oldest first. */
  of(workspace: string): Landed[] {
    return slotsIn(this.folderOf(workspace)).flatMap(({ path }) => {
      const known = this.cache.get(path);
      if (known) return [known];
      const stored = readSlot<Landed>(path, FORMAT);
      if (!stored) return [];
      const landed = { ...stored, changes: fromStored(stored.changes, path) };
      this.cache.set(path, landed);
      return [landed];
    });
  }

  slotOf({ id, workspace }: Landed): string {
    return join(this.folderOf(workspace), id);
  }

  /** Its changes, the quiet ones too. */
  allChanges(landed: Landed): ChangeSet {
    const slot = this.slotOf(landed);
    const quiet = readRecord<{ changes: ChangeSet }>(join(slot, 'quiet.json'), FORMAT)?.changes ?? [];
    return [...landed.changes, ...fromStored(quiet, slot)];
  }

  slots(): Slot[] {
    return (unlessMissing(() => readdirSync(this.folder)) ?? []).flatMap((name) =>
      slotsIn(join(this.folder, name)),
    );
  }

  remove(slot: string): void {
    this.cache.delete(slot);
    removeSlot(slot);
  }

  /** Finishes what was committed, and takes back what was not. */
  close(slot: string): void {
    const committed = existsSync(join(slot, 'record.json'));
    closeJournal(slot, committed);
    if (!committed) this.remove(slot);
  }

  private folderOf(workspace: string): string {
    return join(this.folder, fileNameFor(workspace));
  }

  private inSlot({ workspace }: Origin, changes: ChangeSet, work: (slot: string) => void): void {
    const copied = changes.length > MOST_COPIED.files ? [] : changes.map(({ after }) => after);
    const slot = makeSlot(
      this.folderOf(workspace),
      sizeOf([...changes.map(({ before }) => before), ...copied]),
    );
    try {
      work(slot);
    } catch (error) {
      this.close(slot);
      throw error;
    }
    try {
      this.close(slot);
    } catch (error) {
      // It has landed. The journal stays, and the next start moves the old content into the store.
      console.error(error);
    }
  }

  private copyAfters(changes: ChangeSet, slot: string, { quiet }: LandOptions): Map<Change, Entry | null> {
    const wanted =
      changes.length > MOST_COPIED.files ? changes.filter(({ path }) => !quiet?.has(path)) : changes;
    const small = wanted.filter(({ after }) => after?.type === 'file' && after.size <= MOST_COPIED.bytes);
    return new Map(
      small
        .slice(0, MOST_COPIED.files)
        .map((change, index) => [
          change,
          copyEntry(change.path, change.after, join(slot, `${index}.after`), false),
        ]),
    );
  }

  private write(
    slot: string,
    origin: Origin,
    { quiet, undoes }: LandOptions,
    changes: ChangeSet,
    befores: (Entry | null)[],
    copies: Map<Change, Entry | null>,
  ): void {
    const time = Date.now();
    // Undoing a later change moves the file's time, so a hash is kept too where that is cheap.
    const dated = (entry: FileEntry, among: number): FileEntry => {
      const isCheap =
        among <= MOST_COPIED.files && entry.size > MOST_COPIED.bytes && entry.size <= MOST_HASHED;
      return { ...entry, asOf: time, hash: isCheap ? hashOf(entry) : undefined };
    };
    const stored = toStored(
      changes.map((change, index) => {
        const { path, after } = change;
        const itself =
          after?.type === 'file' ? dated({ ...after, content: { path } }, changes.length) : after;
        return { path, before: befores[index] ?? null, after: copies.get(change) ?? itself };
      }),
      slot,
    );
    const hushed = stored.filter(({ path }) => quiet?.has(path));
    if (hushed.length > 0) writeRecord(join(slot, 'quiet.json'), FORMAT, { changes: hushed });
    const landed: Landed = {
      ...origin,
      id: basename(slot),
      time,
      undoes,
      changes: stored.filter(({ path }) => !quiet?.has(path)),
    };
    writeRecord(join(slot, 'record.json'), FORMAT, landed);
  }
}

/** The landings that are in effect: neither undone, nor an undo. */
export function inEffect(landings: Landed[]): Landed[] {
  const undone = new Set(landings.flatMap(({ undoes }) => undoes ?? []));
  return landings.filter(({ id, undoes }) => !undone.has(id) && !undoes?.length);
}
