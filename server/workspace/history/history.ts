import { join } from 'node:path';
import { z } from 'zod';
import type { Reversed } from '../../protocol/changes';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { KeyedMutex } from '../../support/keyed-mutex';
import { logError } from '../../support/log';
import { StoredRecord } from '../../support/stored-record';
import { isItself } from '../landing/apply-plan';
import type { ChangeSet } from '../change-set';
import { namingFullDisk } from '../full-disk';
import { learnHashesForReview } from '../hashing';
import { Landings, type LandOptions, type Origin } from './landings';
import { GitLandings } from '../repository/git-landings';
import { requireIntact, sealed } from './sealed-contents';
import { readSlot, recordPathOf, removeSlot, SlotMaker, slotsIn } from './slots';
import {
  copyChanges,
  fromStored,
  leftInPlace,
  sizeOf,
  type StoredChanges,
  storedChangesSchema,
  toStored,
} from './stored-changes';
import { Turns } from '../landing/turns';
import type { Announce } from './announce';
import { hasRoomToHold, pruneLandings } from './pruning';
import { reversed } from './reversal';
import { carryOut, planUndo } from './undo';

/** The note belongs to the caller of `shelve`, which checks its fields. */
const SHELVED_RECORD = new StoredRecord<{ expires: number; changes: StoredChanges; note: object }>({
  version: 1,
  schema: z.object({ expires: z.number(), changes: storedChangesSchema, note: z.looseObject({}) }),
  onDamage: 'refuse',
});

const DAY_MS = 24 * 3_600_000;
const CAP = { bytes: 2 * 1024 ** 3, sets: 10_000, age: 30 * DAY_MS };
/** The store is pruned after this share of its cap has been added. */
const PRUNE_EVERY = 1 / 50;

/** A change set that waits for a review, or did not land. It is kept for a day. */
export interface Held {
  slot: string;
  expires: number;
  changes: ChangeSet;
  note: object;
}

/** Lands change sets and takes them back. Landings that touch the same paths take turns. */
export class History {
  readonly landings: Landings;
  readonly folder: string;
  readonly git: GitLandings;
  private readonly turns = new Turns();
  private readonly personsTurns = new KeyedMutex<string>();
  private readonly slotMaker = new SlotMaker();
  /** The held change sets that a call waits on. */
  private readonly awaited = new Set<string>();
  private added = 0;

  constructor(
    state: string,
    private readonly cap = CAP,
  ) {
    this.folder = join(state, 'history');
    this.git = new GitLandings(this.folder);
    this.landings = new Landings(join(this.folder, 'landed'), this.folder);
  }

  /** At the daemon's start: what a crash cut short ends wholly applied or wholly not. Names the calls that were rolled back. */
  async recover(): Promise<Set<string>> {
    const rolledBack = new Set<string>();
    for (const { path } of this.landings.slots().reverse()) {
      try {
        const call = await this.landings.close(path);
        if (call) rolledBack.add(call);
      } catch (error) {
        // One workspace that cannot be reached must not stop the daemon. Its journal stays for the next start.
        logError(error);
      }
    }
    this.git.recover();
    await this.prune();
    return rolledBack;
  }

  /** Throws `Conflict`, and lands nothing, where a path is no longer its `before`. */
  async land(changes: ChangeSet, origin: Origin, options: LandOptions = {}): Promise<void> {
    await this.turns.take(origin.workspace, changes, () =>
      this.git.land(changes, { ...origin, ...options }, (due) => this.landings.apply(due, origin, options)),
    );
    await this.grew(changes);
  }

  /** Waits for the landings that are under way, in this workspace or in all, so as not to see half of one. */
  settled(workspace?: string): Promise<void> {
    return this.turns.settled(workspace);
  }

  /** Remembers changes that are on disk already, so that they can be undone. */
  async record(changes: ChangeSet, origin: Origin, options: LandOptions = {}): Promise<void> {
    await this.landings.record(changes, origin, options);
    await this.grew(changes);
  }

  /** Puts back changes that are on disk but were refused, unless they have changed `since`. */
  async revert(changes: ChangeSet, origin: Origin, since: number): Promise<void> {
    await requireIntact(
      origin.workspace,
      changes.map((change) => ({ ...change, after: null })),
    );
    return this.land(reversed(changes), origin, { since, undoes: [newId('refused')], isPutBack: true });
  }

  /**
   * Stores a copy of the changes that nothing else can alter. One that a call waits on is outside the cap: it goes
   * with its answer, and the command's `disk` limit bounds it.
   */
  async hold(changes: ChangeSet, note: object, isAwaited = false): Promise<Held> {
    const inPlace = leftInPlace(changes);
    const size = sizeOf(
      changes.flatMap(({ before, after }) => (inPlace.has(before) ? [after] : [before, after])),
    );
    const kept = slotsIn(join(this.folder, 'held')).filter(({ path }) => !this.awaited.has(path));
    if (!isAwaited && !hasRoomToHold(kept, size, this.cap))
      throw new Refusal('there is no room to keep the change set: see `airlock review list --kept`');
    const slot = this.slotMaker.make(join(this.folder, 'held'), size);
    if (isAwaited) this.awaited.add(slot);
    try {
      const held = {
        expires: Date.now() + DAY_MS,
        changes: await sealed(await copyChanges(changes, slot, inPlace)),
        note,
      };
      await learnHashesForReview(held.changes);
      SHELVED_RECORD.write(recordPathOf(slot), { ...held, changes: await toStored(held.changes, slot) });
      await this.grew(changes);
      return { ...held, slot };
    } catch (error) {
      const named = namingFullDisk(error, this.folder);
      await this.drop({ slot });
      throw named;
    }
  }

  held(): Held[] {
    return slotsIn(join(this.folder, 'held')).flatMap(({ path: slot }) => {
      const stored = readSlot(slot, SHELVED_RECORD);
      if (!stored) return [];
      const changes = fromStored(stored.changes, slot);
      // A file that was left in its place may have been saved since, and no longer tells what it was.
      for (const { path, before } of changes)
        if (before?.type === 'file' && isItself(path, before)) before.knownHash = before.hash;
      return [{ ...stored, slot, changes }];
    });
  }

  drop({ slot }: Pick<Held, 'slot'>): Promise<void> {
    this.awaited.delete(slot);
    return removeSlot(slot);
  }

  /** What people do to a workspace's history happens one at a time, so that two quick undos take back two calls. */
  personsTurn<Result>(workspace: string, work: () => Promise<Result>): Promise<Result> {
    return this.personsTurns.runExclusive(workspace, work);
  }

  /** Takes back all that the named call landed, or else the last call. */
  async undo(workspace: string, named: string | undefined, announce: Announce): Promise<Reversed> {
    return carryOut(this, await planUndo(this, workspace, named), announce);
  }

  /** Removes the contents that were saved for a session. */
  async forget(workspace: string, session: string): Promise<void> {
    for (const landed of this.landings.of(workspace)) {
      if (landed.session === session) await this.landings.remove(this.landings.slotOf(landed));
    }
  }

  /** Kept change sets go only by their age. They have a cap of their own, so that they cost nobody their undo. */
  async prune(): Promise<void> {
    this.added = 0;
    for (const { path, time } of slotsIn(join(this.folder, 'held')))
      if (time < Date.now() - DAY_MS && !this.awaited.has(path)) await removeSlot(path);
    await pruneLandings(this.landings, this.cap);
  }

  private async grew(changes: ChangeSet): Promise<void> {
    const size = sizeOf(changes.flatMap(({ before, after }) => [before, after]));
    this.added += Math.max(size / this.cap.bytes, 1 / this.cap.sets);
    // What has landed must not be reported as failed because the store could not be tidied.
    if (this.added >= PRUNE_EVERY) await this.prune().catch(logError);
  }
}
