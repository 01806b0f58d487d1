// The history is the store of change sets in Airlock's state. It has those that landed, with the content that they
// replaced, for undo. It also has the shelved ones, which wait for a review or were denied and can still be
// applied. Every write to a workspace goes through `History.land`.
import { join } from 'node:path';
import { z } from 'zod';
import type { Reversed } from '../../protocol/changes';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { KeyedMutex } from '../../support/keyed-mutex';
import { logError } from '../../support/log';
import { StoredRecord } from '../../support/stored-record';
import { Blame } from '../blame/blame';
import { pointsAtPath } from '../files/on-disk';
import type { ChangeSet } from '../files/change-set';
import { nameFullDisk } from '../landing/full-disk';
import { cacheHashesForReview } from '../files/hashing';
import { Landings, type LandOptions, type Origin } from './landings';
import { GitLandings } from '../repository/landing/git-landings';
import { requireIntact, withSeals } from './sealed-contents';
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
import { LandingTurns } from '../landing/turns';
import type { Announce } from './announce';
import { hasRoomToShelve, pruneLandings } from './pruning';
import { reversed } from './reversal';
import { applyUndoPlan, planUndo } from './undo';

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

/** A shelved change set waits for a review or did not land. It is retained for a day. */
export interface ShelvedChanges {
  slot: string;
  expires: number;
  changes: ChangeSet;
  note: object;
}

/** Lands change sets and takes them back. Landings that touch the same paths take turns. */
export class History {
  readonly landings: Landings;
  readonly blame: Blame;
  readonly folder: string;
  readonly git: GitLandings;
  private readonly turns = new LandingTurns();
  private readonly personsActions = new KeyedMutex<string>();
  private readonly slotMaker = new SlotMaker();
  /** A call is waiting for the review of each of these shelved slots, so they are neither pruned nor counted. */
  private readonly awaited = new Set<string>();
  private readonly shelvedFolder: string;
  /** This share of the cap has been added since the store was last pruned. */
  private added = 0;

  constructor(
    state: string,
    private readonly cap = CAP,
  ) {
    this.folder = join(state, 'history');
    this.shelvedFolder = join(this.folder, 'held');
    this.git = new GitLandings(this.folder);
    this.landings = new Landings(join(this.folder, 'landed'), this.folder);
    this.blame = new Blame(this.landings);
  }

  /**
   * Runs at the daemon's start. Each landing that a crash interrupted ends wholly applied or wholly rolled back.
   * Returns the calls that were rolled back.
   */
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

  /** Throws `Conflict`, and lands nothing, if a path no longer holds its `before`. */
  async land(changes: ChangeSet, origin: Origin, options: LandOptions = {}): Promise<void> {
    await this.turns.take(origin.workspace, changes, () =>
      this.git.land(changes, { ...origin, ...options }, (due) => this.landings.apply(due, origin, options)),
    );
    await this.countGrowth(changes);
  }

  /** Waits for the landings under way in this workspace, or in all, so that the caller does not see half of one. */
  waitForLandings(workspace?: string): Promise<void> {
    return this.turns.waitForAll(workspace);
  }

  /** Remembers changes that are on disk already, so that they can be undone. */
  async record(changes: ChangeSet, origin: Origin, options: LandOptions = {}): Promise<void> {
    await this.landings.record(changes, origin, options);
    await this.countGrowth(changes);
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
   * Stores a copy of the changes that nothing else can alter. A copy that a call waits for does not count towards
   * the cap, because it is removed with the answer and the command's `disk` limit bounds it.
   */
  async shelve(changes: ChangeSet, note: object, isAwaited = false): Promise<ShelvedChanges> {
    const inPlace = leftInPlace(changes);
    const size = sizeOf(
      changes.flatMap(({ before, after }) => (inPlace.has(before) ? [after] : [before, after])),
    );
    const others = slotsIn(this.shelvedFolder).filter(({ path }) => !this.awaited.has(path));
    if (!isAwaited && !hasRoomToShelve(others, size, this.cap))
      throw new Refusal('there is no room to keep the change set: see `airlock review list --kept`');
    const slot = this.slotMaker.make(this.shelvedFolder, size);
    if (isAwaited) this.awaited.add(slot);
    try {
      const shelved = {
        expires: Date.now() + DAY_MS,
        changes: await withSeals(await copyChanges(changes, slot, inPlace)),
        note,
      };
      await cacheHashesForReview(shelved.changes);
      SHELVED_RECORD.write(recordPathOf(slot), {
        ...shelved,
        changes: await toStored(shelved.changes, slot),
      });
      await this.countGrowth(changes);
      return { ...shelved, slot };
    } catch (error) {
      const named = nameFullDisk(error, this.folder);
      await this.removeShelved({ slot });
      throw named;
    }
  }

  /** Lists the shelved change sets, oldest first. */
  listShelved(): ShelvedChanges[] {
    return slotsIn(this.shelvedFolder).flatMap(({ path: slot }) => {
      const stored = readSlot(slot, SHELVED_RECORD);
      if (!stored) return [];
      const changes = fromStored(stored.changes, slot);
      // A file that was not copied may have been saved since, so its recorded hash is used instead of reading it.
      for (const { path, before } of changes)
        if (before?.type === 'file' && pointsAtPath(path, before)) before.knownHash = before.hash;
      return [{ ...stored, slot, changes }];
    });
  }

  removeShelved({ slot }: Pick<ShelvedChanges, 'slot'>): Promise<void> {
    this.awaited.delete(slot);
    return removeSlot(slot);
  }

  /** Runs a person's actions on a workspace's history one at a time, so that two quick undos take back two calls. */
  runPersonsAction<Result>(workspace: string, work: () => Promise<Result>): Promise<Result> {
    return this.personsActions.runExclusive(workspace, work);
  }

  /** Takes back all that the named call landed, or else the last call. */
  async undo(workspace: string, named: string | undefined, announce: Announce): Promise<Reversed> {
    return applyUndoPlan(this, await planUndo(this, workspace, named), announce);
  }

  /** Removes the contents that were saved for a session. */
  async forget(workspace: string, session: string): Promise<void> {
    for (const landed of this.landings.of(workspace)) {
      if (landed.session === session) await this.landings.remove(this.landings.slotOf(landed));
    }
  }

  /** Shelved change sets are removed only by age. They have their own cap, so they never displace undo data. */
  async prune(): Promise<void> {
    this.added = 0;
    for (const { path, time } of slotsIn(this.shelvedFolder))
      if (time < Date.now() - DAY_MS && !this.awaited.has(path)) await removeSlot(path);
    await pruneLandings(this.landings, this.cap);
  }

  private async countGrowth(changes: ChangeSet): Promise<void> {
    const size = sizeOf(changes.flatMap(({ before, after }) => [before, after]));
    this.added += Math.max(size / this.cap.bytes, 1 / this.cap.sets);
    // What has landed must not be reported as failed because the store could not be tidied.
    if (this.added >= PRUNE_EVERY) await this.prune().catch(logError);
  }
}
