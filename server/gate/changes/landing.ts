import { strictest } from '../../policy/decide';
import type { Outcome, TracedDiff } from '../../protocol/trace';
import { findContainers } from '../../review/grouping';
import { type Choice, Proposal } from '../../review/proposal';
import type { CommandResult } from '../../sandbox/sandbox';
import { filterWithYields } from '../../support/event-loop';
import { describeError } from '../../support/errors';
import type { Change, ChangeSet } from '../../workspace/change-set';
import { checkOnDisk, isItself } from '../../workspace/landing/apply-plan';
import type { Held } from '../../workspace/history/history';
import { Conflict } from '../../workspace/paths/held-folder';
import type { FirstIndexes } from '../../workspace/repository/first-indexes';
import { isWorkspaceGone, WorkspaceGone } from '../../workspace/whereabouts';
import { ask, headingOf, type Question, whyNot } from '../ask';
import { type BusyFiles, describeBusyFiles, findBusyFiles } from './busy-files';
import { type Call, explain } from '../call';
import { describeAlterations, nameList, tracedChange, tracedDiffs, unlessUnrecorded } from './change-report';
import { examineGit } from './git-changes';
import { checkNoMoreIsLost, listLosses } from './git-history';
import { type Circumstances, InPlace } from './in-place/in-place';
import { namesOf } from './in-place/notices';
import { takeBack } from './in-place/take-back';
import type { Verdict } from '../../judge/judge';
import { judgeAgain, termsOf } from './changed-terms';
import { hold, keep } from './shelved';
import { BY_PRODUCT, changeJudge, findChanges, type Found, isGitFile, sortChanges } from './sort-changes';

export interface Finished extends Omit<CommandResult, 'release'>, Circumstances {
  indexes?: FirstIndexes;
  connections: string[];
  /** Whether a review ends once the caller has stopped waiting. */
  withdraws?: boolean;
  /** Of changes that are on disk already, only critical ones are put before a person. */
  asksOnlyCritical?: boolean;
}

/** Takes one command's change set through the gate, and collects what the agent must be told. */
export class Landing {
  readonly notes: string[] = [];
  /** Whether any change did not land. */
  refused = false;
  /** Whether any landed otherwise than the command wrote it. */
  private altered = false;
  private landedAny = false;
  private verdicts = new Map<string, Verdict>();
  private busy: BusyFiles = new Map();
  private isAnswered = false;
  private readonly ended = Date.now();

  private constructor(
    private readonly call: Call,
    private readonly command: Finished,
    private readonly found: Found,
    /** Set where the changes are on disk already. */
    private readonly inPlace: InPlace | undefined,
  ) {
    this.notes.push(...(inPlace?.notes ?? []));
  }

  static async of(call: Call, command: Finished): Promise<Landing> {
    const inPlace = command.landed ? await InPlace.find(call, command.changes, command) : undefined;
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
    if (this.refused && !this.landedAny) return 'denied';
    return this.refused || this.altered ? 'modified' : 'executed';
  }

  async settle(): Promise<void> {
    const { changes, stale } = this.found;
    const { refused } = this.command;
    for (const { path, why } of refused)
      this.tell(`${nameList(this.call.root, [path])} did not land: ${why}`);
    if (changes.length === 0) return;
    if (this.found.landed && isWorkspaceGone(this.call.root)) {
      // Nothing is put back, but a person who makes the folder again can undo this.
      await this.call.services.history.record(changes, this.call.origin);
      return this.tell(`${new WorkspaceGone(this.call.root).message} while the command ran.`);
    }

    if (!this.found.landed) this.busy = await findBusyFiles(this.call.root, changes);
    const judgedUnder = termsOf(this.call);
    const sorted = await sortChanges(this.call, this.found, this.busy);
    const { verdicts, allow: allowed, ask: asked, deny: denied } = sorted;
    this.verdicts = verdicts;
    await this.command.movable;
    if (!this.inPlace && this.found.whole && (denied.length > 0 || refused.length > 0 || stale.length > 0)) {
      const changed = `${nameList(this.call.root, stale)} changed while the command ran.`;
      const cause =
        stale.length > 0 ? changed : denied.length > 0 ? this.whyDenied(denied) : 'Part of it is refused.';
      return this.refuse(
        changes,
        `a change set that touches git's own files lands whole or not at all. ${cause}`,
        false,
      );
    }
    await this.refuse(denied, this.whyDenied(denied), false);
    const together = this.found.whole && asked.length > 0;
    if (!together) await this.landAllowed(allowed, judgedUnder);
    const isDenied = new Set(denied);
    const due = together ? changes.filter((change) => !isDenied.has(change)) : asked;
    if (this.command.asksOnlyCritical && !this.verdictsOf(asked).some(({ risk }) => risk === 'critical'))
      await this.leave(due, 'nobody was asked.', false);
    else if (due.length > 0) await this.reviewHeld(due, allowed);
  }

  /** Reviews a stored copy, so that what a person sees cannot change, and a crash does not lose it. */
  private async reviewHeld(changes: ChangeSet, allowed: ChangeSet): Promise<void> {
    const { landed } = this.command;
    let held: Held | undefined;
    try {
      const heading = await headingOf(this.call, this.question(changes));
      await this.noteSaved(changes);
      const { whole, stale } = this.found;
      held = await hold(this.call, heading, changes, { whole, stale, putBack: landed, onDisk: landed }, true);
      // Copying a large change set takes a while.
      await this.noteSaved(changes);
      await this.review(held.changes, new Set(allowed.map(({ path }) => path)));
    } catch (error) {
      if (this.isAnswered) throw error;
      await this.refuse(held?.changes ?? changes, `${describeError(error)}.`);
    } finally {
      if (held) await this.call.services.history.drop(held);
    }
  }

  /** A file that was saved since the command ended is no longer what the change was made from. */
  private async noteSaved(changes: ChangeSet): Promise<void> {
    const { landed, started } = this.command;
    const saved = await filterWithYields(
      landed ? [] : changes,
      async ({ path, before }) => isItself(path, before) && !(await checkOnDisk(path, before, started)),
    );
    this.found.stale = [...new Set(this.found.stale.concat(saved.map(({ path }) => path)))];
  }

  private verdictsOf(changes: ChangeSet): Verdict[] {
    return changes.flatMap(({ path }) => this.verdicts.get(path) ?? []);
  }

  /** Made before anything lands, since landing moves the files that they are read from. */
  private diffs(proposed: ChangeSet, landed: ChangeSet): Promise<TracedDiff[]> {
    return tracedDiffs(
      this.call.root,
      proposed.filter(({ path }) => !BY_PRODUCT.test(path)),
      landed,
    );
  }

  private trace(
    changes: ChangeSet,
    outcome: (change: Change) => Outcome,
    diffs: TracedDiff[] = [],
  ): Promise<void> {
    const accesses = changes.flatMap((change) => {
      const verdict = this.verdicts.get(change.path);
      return verdict ? [tracedChange(change, verdict, outcome(change))] : [];
    });
    return this.call.record({ type: 'accesses', call: this.call.id, accesses, diffs });
  }

  private tell(note: string): void {
    this.refused = true;
    this.notes.push(note);
  }

  private whyDenied(denied: ChangeSet): string {
    const reasons = new Set(
      this.verdictsOf(denied)
        .filter(({ effect }) => effect === 'deny')
        .map(explain),
    );
    return `${[...reasons].slice(0, 3).join('; ')}.`;
  }

  /**
   * Sees to it that these changes are not on disk, but for those that may be the person's own. `diffs` is off where
   * they may hold what agents cannot read.
   */
  private async refuse(changes: ChangeSet, why: string, diffs = true, byPerson = false): Promise<void> {
    if (changes.length === 0) return;
    const { inPlace, call, found } = this;
    if (inPlace) return this.takeBack(inPlace, changes, why, diffs, byPerson);
    this.tell(`${namesOf(call, changes)} did not land: ${why}`);
    const heading = await headingOf(call, this.question(changes));
    const shownDiffs = await this.diffs(diffs ? changes : [], []).catch(() => []);
    const kept = keep(call, heading, changes, { whole: found.whole, stale: found.stale });
    await this.trace(changes, () => 'denied', shownDiffs).finally(() => kept);
  }

  private async takeBack(
    inPlace: InPlace,
    changes: ChangeSet,
    why: string,
    diffs: boolean,
    byPerson: boolean,
  ): Promise<void> {
    const { call, found } = this;
    const heading = await headingOf(call, this.question(changes));
    const record = async (back: ChangeSet): Promise<void> =>
      this.trace(back, () => 'denied', await this.diffs(diffs ? back : [], []).catch(() => []));
    const { notes, staying } = await takeBack(call, inPlace, changes, {
      heading,
      why,
      byPerson,
      losses: found.losses,
      since: this.ended,
      record,
    });
    for (const note of notes) this.tell(note);
    await this.leave(staying, why, byPerson, diffs);
  }

  /** For changes that are on disk, were not approved, and stay. */
  private async leave(changes: ChangeSet, why: string, isKnown: boolean, diffs = true): Promise<void> {
    if (changes.length === 0) return;
    this.tell(
      `${namesOf(this.call, changes)} was not approved, and stays because it may be the user's own work: ${why}`,
    );
    this.landedAny = true;
    await this.inPlace?.leave(changes, isKnown ? [] : changes);
    this.call.services.filesChanged(this.call.root);
    await this.trace(changes, () => 'executed', await this.diffs(diffs ? changes : [], changes));
  }

  private async land(changes: ChangeSet, onDisk: boolean, isReviewed = true): Promise<void> {
    if (changes.length === 0) return;
    const { session, services, origin } = this.call;
    const quiet = new Set(changes.map(({ path }) => path).filter((path) => BY_PRODUCT.test(path)));
    const owned = changes.filter(({ path, before }) => !quiet.has(path) && (!before || session.owns(path)));
    const agents = new Set(onDisk ? await this.inPlace?.record(changes, quiet, isReviewed) : changes);
    if (!onDisk) await services.history.land(changes, origin, { quiet, since: this.command.started });
    this.landedAny = true;
    session.own(owned.filter((change) => agents.has(change)).map(({ path }) => path));
    services.filesChanged(origin.workspace);
  }

  private async landAllowed(allowed: ChangeSet, judgedUnder: string): Promise<void> {
    if (allowed.length === 0) return;
    const diffs = await this.diffs(allowed, allowed);
    if (!this.command.landed) await this.trace(allowed, () => 'pending');
    try {
      if (!this.inPlace) judgeAgain(this.call, this.found, allowed, judgedUnder);
      await this.land(allowed, this.command.landed, false);
    } catch (error) {
      return this.refuse(allowed, `${describeError(error)}.`);
    }
    this.notes.push(...(await unlessUnrecorded(this.trace(allowed, () => 'executed', diffs))));
  }

  private question(changes: ChangeSet): Question {
    const { text, connections } = this.command;
    const verdicts = this.verdictsOf(changes);
    const asking = verdicts.filter(({ effect }) => effect === 'ask');
    const containers = findContainers(changes);
    const warnings = [
      ...listLosses(this.found.losses),
      ...(this.inPlace?.warnings ?? []),
      this.found.whole && "They land together with changes to git's own files, or not at all.",
      ...describeBusyFiles(this.busy),
    ];
    return {
      action: 'run',
      target: text,
      decision: strictest(verdicts.length > 0 ? verdicts : [...this.verdicts.values()]),
      scopes: asking.map(({ grantable, grant }) => (grantable ? grant : null)),
      undo: 'Undo puts these files back as they were.',
      warnings: warnings.filter((warning) => warning !== false),
      connections,
      survives: !this.command.withdraws,
      judge: (yes) => {
        const judge = changeJudge(this.call, this.found);
        const judged = (yes?.choice.changes ?? changes).filter((change) => !containers.has(change));
        return strictest(judged.length > 0 ? judged.map(judge) : asking);
      },
    };
  }

  private async review(changes: ChangeSet, allowed: Set<string>): Promise<void> {
    const { landed, stale } = this.found;
    const unlisted = new Set(
      [...allowed].filter((path) => BY_PRODUCT.test(path) || isGitFile(this.call, path)),
    );
    const proposal = new Proposal(this.call.root, changes, {
      whole: this.found.whole,
      landed,
      unlisted,
      stale: new Set(stale),
      mayBeYours: (path) => this.inPlace?.mayBeYours(path) ?? false,
    });
    await this.trace(changes, () => 'pending', await this.diffs(changes, []));
    let diffs: TracedDiff[] = [];
    const answer = await ask(this.call, {
      ...this.question(changes),
      proposal,
      carryOut: async ({ choice }) => {
        diffs = await this.diffs(changes, choice.changes);
        await this.landChoice(choice);
      },
    });
    this.isAnswered = true;
    if (!('choice' in answer))
      return this.refuse(
        changes,
        [whyNot(answer), ...describeBusyFiles(this.busy)].join(' '),
        true,
        answer.byPerson,
      );

    const { changes: chosen, altered, skipped } = answer.choice;
    const modified = new Set(altered.map(({ change }) => change));
    for (const verdict of this.verdictsOf(chosen))
      if (verdict.effect === 'ask') this.call.session.recordUse(verdict);
    const traced = this.trace(chosen, (change) => (modified.has(change) ? 'modified' : 'executed'), diffs);
    this.notes.push(...(await unlessUnrecorded(traced)));
    this.altered ||= altered.length > 0;
    this.notes.push(...describeAlterations(this.call.root, altered));
    await this.refuse(skipped, 'the user left it out.', false, true);
  }

  private async landChoice({ changes, altered }: Choice): Promise<void> {
    try {
      if (!this.command.landed) await checkNoMoreIsLost(this.call, changes, this.found.losses);
      if (!this.command.landed) return await this.land(changes, false);
      // What the person replaced is put back first, so that their version lands as any other would.
      const replaced = new Set(altered.map(({ change }) => change));
      await this.call.services.history.revert(
        altered.map(({ proposed }) => proposed),
        this.call.origin,
        this.ended,
      );
      await this.land(
        changes.filter((change) => !replaced.has(change)),
        true,
      );
      await this.land([...replaced], false);
    } catch (error) {
      // Any other conflict is merged and shown again.
      throw this.found.whole && error instanceof Conflict ? new Error(error.message) : error;
    }
  }
}
