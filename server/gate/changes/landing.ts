// Takes what one command wrote through the gate. The changes are sorted into allowed, asking and denied ones. The
// first two parts are each admitted by themselves, so that allowed changes need not wait for a review. Whatever
// does not land is shelved or, where it is on disk already, put back. A change set that touches git's own files
// is never parted: it lands whole or not at all.
import type { Verdict } from '../../judge/judge';
import { strictest } from '../../policy/decide';
import type { Outcome, TracedDiff } from '../../protocol/trace';
import { type Choice, Proposal } from '../../review/proposal';
import { describeError } from '../../support/errors';
import { filterWithYields, yieldToEventLoop } from '../../support/event-loop';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import type { ShelvedChanges } from '../../workspace/history/history';
import { checkOnDisk, pointsAtPath } from '../../workspace/files/on-disk';
import { isWorkspaceGone, WorkspaceGone } from '../../workspace/paths/moved-workspace';
import { admit } from '../admit';
import { grantScopesOf, headingOf, type Question } from '../ask';
import type { Call } from '../call';
import { changeSetKind } from '../kinds/change-set';
import { explain } from '../ruling';
import { type BusyFiles, describeBusyFiles, findBusyFiles } from './busy-files';
import { describeAlterations, nameList, tracedChanges, tracedDiffs, unlessUnrecorded } from './change-report';
import { ChangeWriter, type FinishedCommand } from './change-writer';
import { describeLostGitWork, examineGit } from './git-changes';
import { listLosses } from './git-history';
import { InPlace } from './in-place/in-place';
import { namesOf } from './in-place/notices';
import { takeBack } from './in-place/take-back';
import { shelve, storeChangeSet } from './shelved';
import {
  findChanges,
  type FoundChanges,
  isByProduct,
  isGitFile,
  sortChanges,
  type SortedChanges,
} from './sort-changes';
import { describeNewWorktree } from './worktrees';
import { withProgress } from '../../support/progress';

interface RefusalOptions {
  /** Set where the changes may hold what agents cannot read, so that the trace must not show their diffs. */
  hidesDiffs?: boolean;
  /** Set where a person said no to them. */
  byPerson?: boolean;
}

export function whyDenied(verdicts: Verdict[]): string {
  const denials = verdicts.filter(({ effect }) => effect === 'deny');
  return `${[...new Set(denials.map(explain))].slice(0, 3).join('; ')}.`;
}

export class Landing {
  /** What the agent must be told. */
  readonly notes: string[] = [];
  /** Whether any change did not land. */
  refused = false;
  /** Whether any landed otherwise than the command wrote it. */
  private altered = false;
  /** Whether any stays on disk though it was not approved. */
  private leftAny = false;
  private sorted: Pick<SortedChanges, 'verdicts' | 'permissionsStamp'> = {
    verdicts: new Map(),
    permissionsStamp: '',
  };
  private busy: BusyFiles = new Map();
  private isAnswered = false;
  private readonly writer: ChangeWriter;

  private constructor(
    /** Where the changes are on disk already, this is the copy of the call that `InPlace` has marked so. */
    readonly call: Call,
    private readonly command: FinishedCommand,
    private readonly found: FoundChanges,
    /** Set where the changes are on disk already. */
    private readonly inPlace: InPlace | undefined,
  ) {
    this.writer = new ChangeWriter(call, found, command.started, inPlace);
    this.notes.push(...(inPlace?.notes ?? []));
  }

  static async of(given: Call, command: FinishedCommand): Promise<Landing> {
    const inPlace = command.landed ? await InPlace.find(given, command.changes, command) : undefined;
    const call = inPlace?.call ?? given;
    const changes = inPlace?.changes ?? command.changes;
    const found = await examineGit(call, findChanges(call, { ...command, changes }), command);
    // What somebody else did with git is no part of the command's work, but lost history is asked about whole.
    if (inPlace && !inPlace.git.isOwn && !found.losses?.length) found.whole = false;
    return new Landing(call, command, found, inPlace);
  }

  get isEmpty(): boolean {
    return this.found.changes.length + this.command.refused.length === 0;
  }

  get outcome(): Outcome {
    if (this.refused && !this.leftAny && !this.writer.landedAny) return 'denied';
    return this.refused || this.altered ? 'modified' : 'executed';
  }

  /** Resolves once each change has landed, was shelved or was put back. */
  async admitAll(): Promise<void> {
    const { call, command, found } = this;
    const { changes, stale, whole } = found;
    for (const { path, why } of command.refused)
      this.noteRefusal(`${nameList(call.root, [path])} did not land: ${why}`);
    if (changes.length === 0) return;
    if (found.landed && isWorkspaceGone(call.root)) {
      // Nothing is put back, but a person who makes the folder again can undo this.
      await call.files.history.record(changes, call.origin);
      return this.noteRefusal(`${new WorkspaceGone(call.root).message} while the command ran.`);
    }

    if (!found.landed) this.busy = await findBusyFiles(call.root, changes);
    const sorted = (this.sorted = await sortChanges(call, found, this.busy));
    const { allow: allowed, ask: asking, deny: denied } = sorted;
    await command.movable;
    await yieldToEventLoop();
    if (!this.inPlace && whole && denied.length + command.refused.length + stale.length > 0) {
      const changed = `${nameList(call.root, stale)} changed while the command ran.`;
      const cause =
        stale.length > 0
          ? changed
          : denied.length > 0
            ? whyDenied(this.verdictsOf(denied))
            : 'Part of it is refused.';
      const why = `a change set that touches git's own files lands whole or not at all. ${cause}`;
      return this.refuse(changes, why, { hidesDiffs: true });
    }
    await this.refuse(denied, whyDenied(this.verdictsOf(denied)), { hidesDiffs: true });
    const reviewsAll = whole && asking.length > 0;
    if (!reviewsAll) await withProgress(call.root, 'Landing the changes', () => this.admitAllowed(allowed));
    const isDenied = new Set(denied);
    const toReview = reviewsAll ? changes.filter((change) => !isDenied.has(change)) : asking;
    if (command.asksOnlyCritical && !this.verdictsOf(asking).some(({ risk }) => risk === 'critical'))
      await this.leaveOnDisk(toReview, 'nobody was asked.', {});
    else if (toReview.length > 0) await this.reviewStoredCopy(toReview, allowed);
  }

  private async admitAllowed(changes: ChangeSet): Promise<void> {
    if (changes.length === 0) return;
    const { call, found, sorted } = this;
    const diffs = await this.diffs(changes, changes);
    const land = async (): Promise<TracedDiff[]> => {
      await this.writer.landAllowed(changes);
      return diffs;
    };
    const part = {
      changes,
      found,
      sorted,
      asks: false,
      diffs: [],
      question: () => this.question(changes),
      land,
    };
    const ruling = await admit(call, changeSetKind, part).catch(
      (error: unknown) => ({ allowed: false, reason: `${describeError(error)}.` }) as const,
    );
    if (!ruling.allowed) return this.refuse(changes, ruling.reason);
    this.notes.push(
      ...(await unlessUnrecorded(
        call,
        this.trace(changes, () => 'executed', ruling.diffs),
      )),
    );
  }

  /** The review is of a stored copy, so that what a person sees cannot change, and a crash does not lose it. */
  private async reviewStoredCopy(changes: ChangeSet, allowed: ChangeSet): Promise<void> {
    const { landed } = this.command;
    let stored: ShelvedChanges | undefined;
    try {
      const heading = await headingOf(this.call, this.question(changes));
      await this.noteSavedFiles(changes);
      const { whole, stale } = this.found;
      const handling = { whole, stale, putBack: landed, onDisk: landed };
      stored = await storeChangeSet(this.call, heading, changes, handling, true);
      // Copying a large change set takes a while.
      await this.noteSavedFiles(changes);
      await this.admitAsking(stored.changes, allowed);
    } catch (error) {
      if (this.isAnswered) throw error;
      await this.refuse(stored?.changes ?? changes, `${describeError(error)}.`);
    } finally {
      const { root, files } = this.call;
      await withProgress(root, 'Tidying up', async () => stored && files.history.removeShelved(stored));
    }
  }

  private async admitAsking(changes: ChangeSet, allowed: ChangeSet): Promise<void> {
    const { call, found, sorted } = this;
    const paths = allowed.map(({ path }) => path);
    const proposal = new Proposal(call.root, changes, {
      whole: found.whole,
      landed: found.landed,
      unlisted: new Set(paths.filter((path) => isByProduct(call, path) || isGitFile(call, path))),
      stale: new Set(found.stale),
      mayBeYours: (path) => this.inPlace?.mayBeYours(path) ?? false,
    });
    const land = async (choice: Choice | undefined): Promise<TracedDiff[]> => {
      const diffs = await this.diffs(changes, choice?.changes ?? []);
      if (choice) await this.writer.landChoice(choice);
      return diffs;
    };
    const question = (): Question => ({
      ...this.question(changes),
      proposal,
      // They go out with the command's own output, since its session may make no further call.
      passOnRemarks: (remarks) => this.notes.push(remarks),
    });
    const diffs = await this.diffs(changes, []);
    const ruling = await admit(call, changeSetKind, {
      changes,
      found,
      sorted,
      asks: true,
      diffs,
      question,
      land,
    });
    this.isAnswered = true;
    if (!ruling.allowed) {
      const why = [ruling.reason, ...describeBusyFiles(this.busy)].join(' ');
      return this.refuse(changes, why, { byPerson: ruling.byPerson });
    }

    const { changes: chosen = [], altered = [], skipped = [] } = ruling.choice ?? {};
    const modified = new Set(altered.map(({ change }) => change));
    const traced = this.trace(
      chosen,
      (change) => (modified.has(change) ? 'modified' : 'executed'),
      ruling.diffs,
    );
    this.notes.push(...(await unlessUnrecorded(call, traced)), ...describeAlterations(call.root, altered));
    this.altered ||= altered.length > 0;
    await this.refuse(skipped, 'the user left it out.', { hidesDiffs: true, byPerson: true });
  }

  /** A file that was saved since the command ended is no longer what the change was made from. */
  private async noteSavedFiles(changes: ChangeSet): Promise<void> {
    const { landed, started } = this.command;
    const saved = await filterWithYields(
      landed ? [] : changes,
      async ({ path, before }) => pointsAtPath(path, before) && !(await checkOnDisk(path, before, started)),
    );
    this.found.stale = [...new Set(this.found.stale.concat(saved.map(({ path }) => path)))];
  }

  private question(changes: ChangeSet): Question {
    const { text, connections, withdraws } = this.command;
    const verdicts = this.verdictsOf(changes);
    const warnings = [
      ...this.call.newWorktrees.map(describeNewWorktree),
      ...listLosses(this.found.losses),
      ...(this.inPlace?.warnings ?? []),
      this.found.whole && "They land together with changes to git's own files, or not at all.",
      ...describeBusyFiles(this.busy),
    ];
    return {
      action: 'run',
      target: text,
      decision: strictest(verdicts.length > 0 ? verdicts : [...this.sorted.verdicts.values()]),
      scopes: grantScopesOf(verdicts),
      undo: 'Undo puts these files back as they were.',
      warnings: warnings.filter((warning) => warning !== false),
      connections,
      outlivesCaller: !withdraws,
    };
  }

  /** Sees to it that these changes are not on disk, but for those that may be the person's own. */
  private async refuse(changes: ChangeSet, why: string, options: RefusalOptions = {}): Promise<void> {
    if (changes.length === 0) return;
    const { inPlace, call, found } = this;
    const heading = await headingOf(call, this.question(changes));
    const diffsOf = (some: ChangeSet): Promise<TracedDiff[]> =>
      this.diffs(options.hidesDiffs ? [] : some, []).catch(() => []);
    if (!inPlace) {
      this.noteRefusal(`${namesOf(call, changes)} did not land: ${why}`);
      this.notes.push(...describeLostGitWork(call, changes));
      const diffs = await diffsOf(changes);
      const shelving = shelve(call, heading, changes, { whole: found.whole, stale: found.stale });
      return this.trace(changes, () => 'denied', diffs).finally(() => shelving);
    }
    const { notes, staying } = await takeBack(call, inPlace, changes, {
      heading,
      why,
      byPerson: options.byPerson ?? false,
      losses: found.losses,
      since: this.writer.commandEnded,
      record: async (back) => this.trace(back, () => 'denied', await diffsOf(back)),
    });
    for (const note of notes) this.noteRefusal(note);
    await this.leaveOnDisk(staying, why, options);
  }

  /** For changes that are on disk, were not approved, and stay. A person who has not seen them is told. */
  private async leaveOnDisk(
    changes: ChangeSet,
    why: string,
    { byPerson, hidesDiffs }: RefusalOptions,
  ): Promise<void> {
    if (changes.length === 0) return;
    this.noteRefusal(
      `${namesOf(this.call, changes)} was not approved, and stays because it may be the user's own work: ${why}`,
    );
    this.leftAny = true;
    await this.inPlace?.leave(changes, byPerson ? [] : changes);
    this.call.files.announceChange(changes);
    await this.trace(changes, () => 'executed', await this.diffs(hidesDiffs ? [] : changes, changes));
  }

  private verdictsOf(changes: ChangeSet): Verdict[] {
    return changes.flatMap(({ path }) => this.sorted.verdicts.get(path) ?? []);
  }

  /** Call it before anything lands, since landing moves the files that diffs are read from. */
  private diffs(proposed: ChangeSet, landed: ChangeSet): Promise<TracedDiff[]> {
    const shown = proposed.filter(({ path }) => !isByProduct(this.call, path));
    return tracedDiffs(this.call.root, shown, landed);
  }

  private async trace(
    changes: ChangeSet,
    outcomeOf: (change: Change) => Outcome,
    diffs: TracedDiff[],
  ): Promise<void> {
    const accesses = await tracedChanges(changes, this.sorted.verdicts, outcomeOf);
    return this.call.record({ type: 'accesses', call: this.call.id, accesses, diffs });
  }

  private noteRefusal(note: string): void {
    this.refused = true;
    this.notes.push(note);
  }
}
