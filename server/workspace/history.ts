import { join } from 'node:path';
import { Refusal } from '../support/errors';
import { newId } from '../support/ids';
import { writeRecord } from '../support/records';
import { planSteps } from './apply-plan';
import type { Change, ChangeSet } from './change-set';
import { displayPath } from './entries';
import { sparingObjects } from './git-files';
import { Conflict } from './held-folder';
import { inEffect, Landings, type LandOptions, type Origin } from './landings';
import { GitLandings } from './repository/git-landings';
import {
  copyChanges,
  fromStored,
  makeSlot,
  readSlot,
  removeSlot,
  sizeOf,
  slotsIn,
  toStored,
} from './stored-changes';
import { Turns } from './turns';

const FORMAT = 1;
const DAY_MS = 24 * 3_600_000;
const CAP = { bytes: 2 * 1024 ** 3, sets: 10_000, age: 30 * DAY_MS };
/** The store is pruned after this share of its cap has been added. */
const PRUNE_EVERY = 1 / 50;

/** Awaited before files are taken back, so that it is on the record first. */
export type Announce = (what: { session: string; call: string | null; paths: string[] }) => Promise<void>;

/** A change set that waits for a review, or did not land. It is kept for a day. */
export interface Held {
  slot: string;
  expires: number;
  changes: ChangeSet;
  note: object;
}

function reversed(changes: ChangeSet): ChangeSet {
  return sparingObjects(changes.map(({ path, before, after }) => ({ path, before: after, after: before })));
}

/** Lands change sets and takes them back. Landings that touch the same paths take turns. */
export class History {
  readonly landings: Landings;
  readonly folder: string;
  readonly git: GitLandings;
  private readonly turns = new Turns();
  private added = 0;

  constructor(
    state: string,
    private readonly cap = CAP,
  ) {
    this.folder = join(state, 'history');
    this.git = new GitLandings(this.folder);
    this.landings = new Landings(join(this.folder, 'landed'), this.folder);
  }

  /** At the daemon's start: what a crash cut short ends wholly applied or wholly not. */
  async recover(): Promise<void> {
    for (const { path } of this.landings.slots().reverse()) {
      try {
        await this.landings.close(path);
      } catch (error) {
        // One workspace that cannot be reached must not stop the daemon. Its journal stays for the next start.
        console.error(error);
      }
    }
    this.git.recover();
    await this.prune();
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
  revert(changes: ChangeSet, origin: Origin, since: number): Promise<void> {
    return this.land(reversed(changes), origin, { since, undoes: [newId('refused')], isPutBack: true });
  }

  /** Stores a copy of the changes that nothing else can alter. */
  async hold(changes: ChangeSet, note: object): Promise<Held> {
    const size = sizeOf(changes.flatMap(({ before, after }) => [before, after]));
    if (size > this.cap.bytes) throw new Refusal('the change set is too large to keep');
    const slot = makeSlot(join(this.folder, 'held'), size);
    try {
      const held = { expires: Date.now() + DAY_MS, changes: await copyChanges(changes, slot), note };
      writeRecord(join(slot, 'record.json'), FORMAT, { ...held, changes: toStored(held.changes, slot) });
      await this.grew(changes);
      return { ...held, slot };
    } catch (error) {
      await removeSlot(slot);
      throw error;
    }
  }

  held(): Held[] {
    return slotsIn(join(this.folder, 'held')).flatMap(({ path: slot }) => {
      const stored = readSlot<Held>(slot, FORMAT);
      return stored ? [{ ...stored, slot, changes: fromStored(stored.changes, slot) }] : [];
    });
  }

  drop({ slot }: Held): Promise<void> {
    return removeSlot(slot);
  }

  /** Takes back all that the named call landed, or else the last call. */
  async undo(
    workspace: string,
    named: string | undefined,
    announce: Announce,
  ): Promise<{ call: string; paths: string[] }> {
    const standing = inEffect(this.landings.of(workspace));
    const parts = standing.filter(({ call }) => call === (named ?? standing.at(-1)?.call));
    const [first] = parts;
    if (!first) throw new Refusal(named ? `${named} has no changes to undo` : 'there is nothing to undo');

    const net = new Map<string, Change>();
    for (const change of parts.flatMap((part) => this.landings.allChanges(part))) {
      const earlier = net.get(change.path);
      net.set(change.path, earlier ? { ...change, before: earlier.before } : change);
    }
    const changes = reversed([...net.values()].sort((a, b) => a.path.length - b.path.length));
    const paths = changes.map(({ path }) => displayPath(workspace, path)).sort();
    const { session, call, agent } = first;
    try {
      await planSteps(changes);
      await announce({ session, call, paths });
      await this.land(
        changes,
        { workspace, session, call, agent },
        { undoes: parts.map(({ id }) => id), quiet: new Set(net.keys()) },
      );
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      const edited = error.paths.map((path) => displayPath(workspace, path));
      throw new Conflict(edited, 'changed after that call, and undoing it would destroy those edits');
    }
    return { call, paths };
  }

  /** Removes the contents that were saved for a session. */
  async forget(workspace: string, session: string): Promise<void> {
    for (const landed of this.landings.of(workspace)) {
      if (landed.session === session) await this.landings.remove(this.landings.slotOf(landed));
    }
  }

  /** Removes what is past its age, and then the oldest until the rest fits. The newest always stays. */
  async prune(): Promise<void> {
    this.added = 0;
    // Each has a cap of its own, so that a large denied change set costs nobody their undo.
    const stores = [
      [slotsIn(join(this.folder, 'held')), DAY_MS],
      [this.landings.slots(), this.cap.age],
    ] as const;
    for (const [slots, age] of stores) {
      let total = 0;
      for (const [newer, { path, time, size }] of slots.sort((a, b) => b.time - a.time).entries()) {
        total += size;
        const fits = newer === 0 || (total <= this.cap.bytes && newer < this.cap.sets);
        if (!fits || time < Date.now() - age) await this.landings.remove(path);
      }
    }
  }

  private async grew(changes: ChangeSet): Promise<void> {
    const size = sizeOf(changes.flatMap(({ before, after }) => [before, after]));
    this.added += Math.max(size / this.cap.bytes, 1 / this.cap.sets);
    // What has landed must not be reported as failed because the store could not be tidied.
    if (this.added >= PRUNE_EVERY) await this.prune().catch(console.error);
  }
}
