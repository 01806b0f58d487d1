// Below level `staged`, and for `host` commands, changes are on disk before they are judged, and anybody may have
// made them. So Airlock takes back only what it must, or what a person tells it to:
//
// - What an editor reported, and what other calls wrote, is no part of the command's changes.
// - A person's no puts the rest back, but for git's work and the files that it holds, unless the command did that.
// - Without a person's answer, only denied and critical paths go back. The rest stays, and the person is told.
import { rankChanges } from '../../../review/grouping';
import { filterWithYields } from '../../../support/event-loop';
import { unlessMissing } from '../../../support/errors';
import { logError } from '../../../support/log';
import { isWithin } from '../../../support/paths';
import { entryOnDisk } from '../../../workspace/files/on-disk';
import type { Change, ChangeSet } from '../../../workspace/files/change-set';
import { sameEntry } from '../../../workspace/files/entries';
import { OthersGitWork } from '../../../workspace/repository/authorship/others-git-work';
import { IgnoredPaths } from '../../../workspace/repository/ignored-paths';
import {
  type KnownWrite,
  withoutKnownWrites,
  type WriteLog,
} from '../../../workspace/checkpoint/known-writes';
import type { Loss } from '../../../workspace/repository/losses/losses';
import type { Call } from '../../call';
import { accessOf } from '../change-access';
import { nameList } from '../change-report';
import { isByProduct, isGitFile } from '../sort-changes';
import { commandsIn, GitWork } from './git-work';
import { notify, notifyUnreviewed } from './notices';

/** The names that a landing uses for a moment. */
const LANDING_TEMP_NAME = /[\\/]\.airlock-[^\\/]*\.(new|old)([\\/]|$)/;

/** What is known of the time in which changes were made in place. */
export interface Circumstances {
  /** The command. */
  text: string;
  started: number;
  log?: WriteLog;
  /** The paths that the command's text says that it writes or deletes. */
  named?: string[];
  /** Set where a process ran beside the person's own work, so that any change is as likely theirs. */
  lingered?: boolean;
  uncopied?: string[];
}

/** Refused changes, by what becomes of them. */
export interface RefusedChanges {
  back: ChangeSet;
  staying: ChangeSet;
}

/** The writes that other calls landed since that time, and the paths among them that were put back. */
function landedSince(call: Call, started: number): { writes: KnownWrite[]; putBack: string[] } {
  const { landings } = call.files.history;
  const meanwhile = landings.of(call.root).filter(({ time }) => time >= started);
  const writes = meanwhile.flatMap((one) =>
    landings
      .allChanges(one)
      .map((change) => ({ kind: 'write' as const, ...change, time: one.time, byEditor: false })),
  );
  const undone = meanwhile.filter(({ undoes }) => undoes?.length).flatMap(({ changes }) => changes);
  return { writes, putBack: undone.map(({ path }) => path) };
}

const isInMemory = ({ before, after }: Change): boolean =>
  [before, after].every((entry) => entry?.type !== 'file' || 'bytes' in entry.content);

/** One command's changes that are on disk already. */
export class InPlace {
  readonly git: GitWork;

  private constructor(
    /** This copy of the call is marked as having written, so that a freeze does not stop the judging of its changes. */
    readonly call: Call,
    private readonly circumstances: Circumstances,
    /** Without what is known to be somebody else's. */
    readonly changes: ChangeSet,
    private readonly entangled: Set<string>,
    /** For the agent. */
    readonly notes: string[],
    othersGitWork: OthersGitWork,
  ) {
    const { text, lingered } = circumstances;
    this.git = new GitWork(changes, call.session.workspace.gitFolder, lingered ? '' : text, othersGitWork);
  }

  static async find(given: Call, found: ChangeSet, circumstances: Circumstances): Promise<InPlace> {
    const call = given.knowing({ hasWritten: true });
    const { history, knownWrites } = call.files;
    const { log, started, uncopied = [] } = circumstances;
    await knownWrites.saves.reported(found);
    await history.waitForLandings(call.root);
    const landed = landedSince(call, started);
    const writes = [...(log?.take() ?? []), ...landed.writes].sort((a, b) => a.time - b.time);
    const lasting = await filterWithYields(
      found,
      ({ path }) => !LANDING_TEMP_NAME.test(path) || entryOnDisk(path) !== null,
    );
    const { changes, entangled } = await withoutKnownWrites(lasting, writes);
    // Another session's checkpoint sees these too, and they must not be asked about twice.
    const claimed = changes.filter(isInMemory).map((change) => ({ kind: 'write' as const, ...change }));
    if (log) knownWrites.add(claimed, log);

    const notes =
      landed.putBack.length > 0 && !circumstances.lingered
        ? [`${nameList(call.root, landed.putBack)} was put back for another call while this command ran.`]
        : [];
    const othersGitWork = await OthersGitWork.find(changes, {
      commands: () => (circumstances.lingered ? [] : commandsIn(circumstances.text)),
      started,
      workspace: call.root,
      scratch: history.git.scratch,
    });
    const inPlace = new InPlace(call, circumstances, changes, entangled, notes, othersGitWork);
    const known = new Set(writes.map(({ path }) => path));
    const lost = inPlace.worthTellingOf(uncopied.filter((path) => !known.has(path)));
    if (lost.length > 0) {
      const message = `${nameList(call.root, lost)} changed while an agent's process ran, and is too large to review or put back.`;
      await notify(call, 'unreviewed-writes', message);
    }
    return inPlace;
  }

  /** What a person must know before they answer. */
  get warnings(): string[] {
    return [
      'These changes are on disk already, because this command could not be staged. Deny puts them back, and keeps a copy.',
      this.changes.some(({ path }) => this.mayBeYours(path) && !this.git.has(path)) &&
        'A file marked "may be yours" changed while the command ran, but the command does not name it.',
      this.entangled.size > 0 &&
        `Someone else changed the same lines of ${nameList(this.call.root, [...this.entangled])}, so Deny leaves that.`,
      !this.git.isOwn &&
        'Git was used meanwhile, perhaps by you. Deny leaves its commits, and the files in them.',
    ].filter((warning) => warning !== false);
  }

  mayBeYours(path: string): boolean {
    const { named = [] } = this.circumstances;
    return this.entangled.has(path) || !named.some((outer) => isWithin(outer, path));
  }

  /** Whether the policy lets no such change stay without a person's approval. */
  private needsApproval(changes: ChangeSet): (change: Change) => boolean {
    // A broken policy denies everything, which says nothing about any path.
    const isBroken = Boolean(this.call.policy.broken);
    const judge = this.call.judge();
    judge.prefetch(changes.map(({ path }) => path));
    return (change) => {
      if (isBroken) return false;
      const { effect, risk } = judge.access(accessOf(change));
      return effect === 'deny' || (effect === 'ask' && risk === 'critical');
    };
  }

  /** Decides which refused changes go back. `byPerson` is set where a person said no to them. */
  part(refused: ChangeSet, byPerson: boolean, losses: Loss[] = []): RefusedChanges {
    const { call, git } = this;
    const changes = refused.filter((change) => !this.wasReported(change));
    const isGuarded = this.needsApproval(changes);
    const committed = byPerson ? git.committed(changes, call.root, call.home) : new Set();
    const gitBack = new Set(git.toPutBack(changes, byPerson, losses).map(({ path }) => path));
    const ranks = rankChanges(changes, (change) => {
      const { path } = change;
      if (git.has(path)) return Number(gitBack.has(path));
      const isMixed = this.entangled.has(path) || (committed.has(path) && this.mayBeYours(path));
      return Number((byPerson && !isMixed) || isGuarded(change));
    });
    const back = new Set([
      ...gitBack,
      ...changes.filter((change) => ranks.get(change)).map(({ path }) => path),
    ]);
    return {
      back: this.changes.filter(({ path }) => back.has(path)),
      staying: changes.filter(({ path }) => !back.has(path)),
    };
  }

  /** Remembers changes that a person or the policy allowed, for Undo. Returns those that count as the agent's. */
  async record(changes: ChangeSet, quiet: Set<string>, isReviewed: boolean): Promise<ChangeSet> {
    const { call, circumstances } = this;
    const recordable = this.recordable(changes);
    const committed = this.git.committed(recordable, call.root, call.home);
    const isUnclaimed = ({ path }: Change): boolean =>
      ((circumstances.lingered === true && !isReviewed) || committed.has(path)) && this.mayBeYours(path);
    const ranks = rankChanges(recordable, (change) => Number(isUnclaimed(change)));
    const own = recordable.filter((change) => !ranks.get(change));
    const isUnsure = own.some(({ path }) => this.mayBeYours(path) && !quiet.has(path));
    const origin = { ...call.origin, ...(isUnsure && { doubt: 'unsure' as const }) };
    if (own.length > 0) await call.files.history.record(own, origin, { quiet });
    const unclaimed = recordable.filter((change) => ranks.get(change));
    const told = new Set(isReviewed ? [] : this.worthTellingOf(unclaimed.map(({ path }) => path)));
    await this.leave(
      unclaimed,
      unclaimed.filter(({ path }) => told.has(path)),
    );
    return own;
  }

  /** Leaves changes on disk as nobody's. Only an undo that names the call takes them back. */
  async leave(changes: ChangeSet, told = changes): Promise<void> {
    const { call } = this;
    const recordable = this.recordable(changes).filter(({ path }) => !this.git.has(path));
    const quiet = new Set(
      recordable.map(({ path }) => path).filter((path) => this.mayBeYours(path) || isByProduct(call, path)),
    );
    const origin = { ...call.origin, doubt: 'unclaimed' as const };
    let canUndo = recordable.length > 0;
    try {
      if (canUndo) await call.files.history.record(recordable, origin, { quiet });
    } catch (error) {
      // The person must hear of the changes even where the store is full.
      logError(error, call.id);
      canUndo = false;
    }
    if (told.length > 0) await notifyUnreviewed(call, told, canUndo);
  }

  /** Puts nothing back, but tells the person of changes that the policy would not have let stay. */
  async reportGuarded(): Promise<void> {
    await this.leave(this.changes.filter(this.needsApproval(this.changes)));
  }

  /** Undo must take back neither the person's lines nor their commits. */
  private recordable(changes: ChangeSet): ChangeSet {
    const { git, entangled } = this;
    return changes.filter(
      (change) =>
        !entangled.has(change.path) &&
        !this.wasReported(change) &&
        (!git.has(change.path) || git.undoable.has(change.path)),
    );
  }

  /** An editor's report can arrive just after the command has ended. */
  private wasReported({ path, after }: Change): boolean {
    return (this.circumstances.log?.writes ?? []).some((write) => {
      if (!write.byEditor) return false;
      if (write.kind === 'write')
        return write.path === path && unlessMissing(() => sameEntry(write.after, after));
      return after
        ? write.to !== null && isWithin(write.to, path) && this.mayBeYours(path)
        : isWithin(write.path, path);
    });
  }

  /** A server writes its caches and logs all day, and nobody wants to hear of those. */
  private worthTellingOf(paths: string[]): string[] {
    const { call } = this;
    const ignored = new IgnoredPaths(call.root, call.home);
    ignored.expect(paths);
    return paths.filter(
      (path) => !isGitFile(call, path) && !ignored.has(path, entryOnDisk(path)?.type === 'folder'),
    );
  }
}
