// Takes what one command wrote in a draft through the gate. What the policy allows or would ask about goes to the draft.
// The rest is dealt with as outside a draft: a denied write is refused, a critical one asks at once, and one outside the
// workspace lands by its own rule. A command that moves a branch brings the draft's review forward.
import type { Draft } from '../../drafts/draft';
import { byPath, type DraftWrite } from '../../drafts/draft-files';
import type { Verdict } from '../../judge/judge';
import { strictest } from '../../policy/decide';
import type { Outcome, TracedDiff } from '../../protocol/trace';
import { describeError } from '../../support/errors';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import { DiskFull } from '../../workspace/landing/full-disk';
import { admit } from '../admit';
import { headingOf, type Question } from '../ask';
import type { Call } from '../call';
import { nameList, tracedChanges, tracedDiffs, unlessUnrecorded } from '../changes/change-report';
import type { FinishedCommand } from '../changes/change-writer';
import { namesOf } from '../changes/in-place/notices';
import { Landing, whyDenied } from '../changes/landing';
import { shelve } from '../changes/shelved';
import { isByProduct, isGitFile } from '../changes/sort-changes';
import { changeSetKind } from '../kinds/change-set';
import { reviewBefore } from './review';
import { withoutAsking } from './roles';
import { needsReviewNow, type SortedWrites, sortWrites } from './sort-writes';

export class DraftedWrites {
  /** What the agent must be told. */
  readonly notes: string[] = [];
  /** Whether any change reached neither the draft nor the workspace. */
  refused = false;
  readonly refusedPaths = new Set<string>();
  /** Set where there was no room for the changes. */
  failure: DiskFull | undefined;
  private keptAny = false;
  private sorted!: SortedWrites;

  constructor(
    readonly call: Call,
    private readonly draft: Draft,
    private readonly command: FinishedCommand,
  ) {}

  get isEmpty(): boolean {
    return this.command.changes.length + this.command.refused.length === 0;
  }

  get outcome(): Outcome {
    return this.refused ? (this.keptAny ? 'modified' : 'denied') : 'executed';
  }

  async admitAll(): Promise<void> {
    const { call, command } = this;
    const { files } = this.draft;
    for (const { path, why } of command.refused)
      this.noteRefusal(`${nameList(call.root, [path])} was not kept: ${why}`);
    if (command.changes.length + (command.touched?.length ?? 0) === 0) return;
    const sorted = (this.sorted = await sortWrites(call, files, command));
    const { found, drafted, atOnce, denied, roles } = sorted;
    await command.movable;
    const why = denied.length > 0 ? whyDenied(this.verdictsOf(denied)) : 'Part of it is refused.';
    if (found.whole && denied.length + command.refused.length > 0)
      return this.refuse(
        found.changes,
        `a change set that touches git's own files is kept whole or not at all. ${why}`,
      );
    await this.refuse(denied, why);

    if (await needsReviewNow(call, files, sorted)) {
      const isOfGit = ({ path }: Change): boolean =>
        roles.get(path) === 'git' || roles.get(path) === 'checkout';
      if (await this.admitDrafted(drafted.filter((change) => !isOfGit(change))))
        await this.bringForward([...atOnce, ...drafted.filter(isOfGit)].sort(byPath));
    } else if ((await this.landAtOnce(atOnce)) || !found.whole) await this.admitDrafted(drafted);
    else await this.refuse(drafted, "it goes with changes to git's own files that did not land.");
  }

  /** Gives whether all of it landed. */
  private async landAtOnce(changes: ChangeSet): Promise<boolean> {
    const { call, command } = this;
    const { files } = this.draft;
    const asking = call.with({ askBecause: 'This cannot wait in the draft, since an agent may act on it.' });
    const parts = [
      { call, part: changes.filter(({ path }) => !files.covers(path)) },
      { call: asking, part: changes.filter(({ path }) => files.covers(path)) },
    ];
    let isLanded = true;
    for (const { call: one, part } of parts.filter(({ part: some }) => some.length > 0)) {
      const real = part.filter(({ path, after }) => after ?? files.at(path)?.base !== null);
      const landing = await Landing.of(one, { ...command, changes: real, refused: [] });
      await landing.admitAll();
      this.notes.push(...landing.notes);
      this.refused ||= landing.refused;
      this.keptAny ||= landing.outcome !== 'denied';
      isLanded &&= !landing.refused;
      if (!landing.refused) await files.lock.runExclusive(() => files.forget(part.map(({ path }) => path)));
    }
    return isLanded;
  }

  /** Gives whether the changes are in the draft. */
  private async admitDrafted(changes: ChangeSet): Promise<boolean> {
    const { call, command } = this;
    const { files } = this.draft;
    const { found, permissionsStamp } = this.sorted;
    const stale = new Set(found.stale);
    // A file that was only touched keeps its new time, or a build in the draft would never be up to date.
    const touched = (this.refused ? [] : (command.touched ?? [])).filter(
      ({ path }) => files.covers(path) && !isGitFile(call, path),
    );
    if (changes.length + touched.length === 0) return true;
    const writes = [
      ...this.writesOf(changes).map((write) => (stale.has(write.path) ? { ...write, before: null } : write)),
      ...touched.map((change): DraftWrite => ({ ...change, role: files.at(change.path)?.role ?? 'output' })),
    ];
    // The trace says what this command did, so its diffs start from the draft and not from the workspace.
    const diffs = await files.lock.runExclusive(() => {
      const own = changes.flatMap((change) => {
        const drafted = files.at(change.path);
        return isByProduct(call, change.path)
          ? []
          : { ...change, before: drafted ? drafted.after : change.before };
      });
      return tracedDiffs(call.root, own, own);
    });
    const verdicts = new Map(
      [...this.sorted.verdicts].map(([path, verdict]) => [path, withoutAsking(verdict)]),
    );
    const part = {
      changes,
      found,
      sorted: { verdicts, permissionsStamp },
      asks: false,
      adjust: withoutAsking,
      diffs: [],
      question: () => this.question(),
      land: () => files.lock.runExclusive(() => files.write(writes, command.started)).then(() => diffs),
    };
    const ruling = await admit(call, changeSetKind, part).catch((error: unknown) => {
      if (error instanceof DiskFull) this.failure = error;
      return { allowed: false, reason: `${describeError(error)}.` } as const;
    });
    if (!ruling.allowed) {
      // After a failure half way, some of the content has been moved, and so cannot be shelved.
      await this.refuse(changes, ruling.reason, { isShelved: false });
      return false;
    }
    this.keptAny = true;
    call.session.own(changes.flatMap(({ path, before }) => (before || isByProduct(call, path) ? [] : path)));
    await this.trace(changes, 'executed', verdicts, diffs);
    return true;
  }

  private async bringForward(changes: ChangeSet): Promise<void> {
    const { call, command, draft } = this;
    const pending = { writes: this.writesOf(changes), started: command.started };
    const { isLanded, notes } = await reviewBefore(call, draft, command.text, {
      pending,
      outlivesCaller: !command.withdraws,
    });
    this.notes.push(...notes);
    this.refused ||= !isLanded;
    this.keptAny ||= isLanded;
    await this.trace(changes, isLanded ? 'executed' : 'denied');
  }

  private async refuse(changes: ChangeSet, why: string, { isShelved = true } = {}): Promise<void> {
    if (changes.length === 0) return;
    const { call, sorted } = this;
    this.noteRefusal(`${namesOf(call, changes)} was not kept: ${why}`);
    for (const { path } of changes) this.refusedPaths.add(path);
    await this.trace(changes, 'denied');
    const listed = changes.filter(({ path, after }) => after && sorted.roles.get(path) === 'source');
    if (isShelved && listed.length > 0)
      await shelve(call, await headingOf(call, this.question()), listed, {
        whole: false,
        stale: sorted.found.stale,
      });
  }

  private async trace(
    changes: ChangeSet,
    outcome: Outcome,
    verdicts = this.sorted.verdicts,
    diffs?: TracedDiff[],
  ): Promise<void> {
    const { call } = this;
    const accesses = await tracedChanges(changes, verdicts, () => outcome);
    this.notes.push(
      ...(await unlessUnrecorded(call, call.record({ type: 'accesses', call: call.id, accesses, diffs }))),
    );
  }

  private question(): Question {
    const decision = strictest([...this.sorted.verdicts.values()]);
    return {
      action: 'run',
      target: this.command.text,
      decision,
      scopes: [],
      undo: 'Undo puts these files back as they were.',
    };
  }

  private writesOf(changes: ChangeSet): DraftWrite[] {
    return changes.map((change) => ({ ...change, role: this.sorted.roles.get(change.path) ?? 'source' }));
  }

  private verdictsOf(changes: ChangeSet): Verdict[] {
    return changes.flatMap(({ path }) => this.sorted.verdicts.get(path) ?? []);
  }

  private noteRefusal(note: string): void {
    this.refused = true;
    this.notes.push(note);
  }
}
