import { lstatSync } from 'node:fs';
import { strictest } from '../../policy/decide';
import { type Choice, Proposal } from '../../review/proposal';
import { describeError, Refusal, unlessMissing } from '../../support/errors';
import type { Change, ChangeSet } from '../../workspace/change-set';
import { readEntry, sameEntry } from '../../workspace/entries';
import { refuseIfInUse } from '../../workspace/in-use/in-use';
import { isWorkspaceGone, WorkspaceGone } from '../../workspace/whereabouts';
import { ask, headingOf, type Question, whyNot } from '../ask';
import { type BusyFiles, describeBusyFiles, findBusyFiles } from '../changes/busy-files';
import type { Call, Denied, Ruling } from '../call';
import { atLeastAsk } from '../changes/change-access';
import {
  describeAlterations,
  nameList,
  tracedChange,
  tracedDiffs,
  unlessUnrecorded,
} from '../changes/change-report';
import { type ExpectedEdit, recordLanded } from './confirm-edit';
import {
  changeOf,
  contentOf,
  type EditedFile,
  type EditTarget,
  findFiles,
  judgeFiles,
  verdictOfEdit,
} from './edit-files';
import { examineGitEdit, type GitEdit } from './git-edits';
import type { Verdict } from '../../judge/judge';
import { keep } from '../changes/shelved';
import { mayLeadElsewhere } from './temp-paths';

/** A file's bytes on both sides of an edit; null where it does not exist. `path` is as the edit named it. */
export interface Sides {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
}

/** A change of files by the agent's own tool. `Pin` is the form of that tool's arguments. */
export interface Edit<Pin> {
  files: EditTarget[];
  /** The bytes that the tool would leave in each file; null where they cannot be known. May throw a `Refusal`. */
  propose(befores: (Buffer | null)[]): (Buffer | null)[] | null;
  /** Arguments that make the tool write exactly this, which may be only some files; null where there are none. */
  pin(files: Sides[], changedSinceRead: boolean): Pin | null;
  /** Set where the tool, left to itself, would not write what `propose` says. Airlock then writes what has no pin. */
  needsPin?: boolean;
  /** What to tell the agent where the edit needs a review, but its result cannot be known. */
  advice: string;
  /** A reason to ask even where the policy allows it. */
  askBecause?: string;
}

export type EditRuling<Pin> =
  | Denied
  | { allowed: true; by: 'tool'; pin: Pin | null; note?: string; expected: ExpectedEdit }
  /** The tool cannot write the approved bytes, so Airlock has, and the tool must not run. */
  | { allowed: true; by: 'airlock'; written: string; note?: string };

/** One edit on its way through the gate. */
class Editing<Pin> {
  private readonly verdicts: Verdict[];
  private readonly verdict: Verdict;

  constructor(
    private readonly call: Call,
    private readonly edit: Edit<Pin>,
    private readonly files: EditedFile[],
    private readonly proposed: ChangeSet | null,
    private readonly git: GitEdit,
    private readonly busy: BusyFiles,
  ) {
    this.verdicts = judgeFiles(call, files, proposed ?? []).map(git.judge);
    this.verdict = verdictOfEdit(call, files, this.verdicts, edit.askBecause ?? [...busy.values()][0]);
  }

  async settle(): Promise<EditRuling<Pin>> {
    const { call, verdict, proposed } = this;
    if (verdict.effect === 'deny') return call.refuse(verdict);
    const changes = proposed ?? this.files.map(({ path, before }) => ({ path, before, after: before }));
    const accesses = changes.map((change) => tracedChange(change, this.verdictOf(change), 'pending'));
    const diffs = await tracedDiffs(call.root, proposed ?? [], []);
    if (verdict.effect === 'allow') this.carryOut(changes);
    await call.attempt(verdict, { type: 'accesses', call: call.id, accesses, diffs });

    // An agent's tool would make the missing folders.
    if (isWorkspaceGone(call.root)) return call.deny(`${new WorkspaceGone(call.root).message}.`);
    if (verdict.effect === 'allow') return this.allowed(changes);
    if (proposed) return this.reviewed(proposed);
    return call.deny(`this edit needs a review, but its exact result cannot be known. ${this.edit.advice}`);
  }

  private async allowed(changes: ChangeSet): Promise<EditRuling<Pin>> {
    const { call, edit, proposed } = this;
    const mustBeExact = edit.needsPin || this.mayLeadElsewhere || this.git.needsLocks;
    if (!proposed && mustBeExact)
      return call.deny(`this edit's exact result cannot be known. ${edit.advice}`);
    // Recording took a moment. A pin to an older base would overwrite what was saved in it.
    const isCurrent = this.files.every(({ path, before }) => sameEntry(readEntry(path), before));
    const pin = proposed && isCurrent ? this.pin(proposed) : null;
    if (pin !== null || !mustBeExact) return this.byTool(changes, pin);
    if (!isCurrent) return call.deny('the file has just changed. Read it again.');
    try {
      await call.services.history.land(changes, call.origin);
    } catch (error) {
      return call.deny(`nothing was written: ${describeError(error)}.`);
    }
    return this.byAirlock(changes);
  }

  private async reviewed(proposed: ChangeSet): Promise<EditRuling<Pin>> {
    const { call, edit, files, verdict, git } = this;
    let pin: Pin | null = null;
    const asking = this.verdicts.filter(({ effect }) => effect === 'ask');
    const question: Question = {
      action: verdict.action,
      target: verdict.target,
      decision: verdict,
      scopes: verdict.grantable ? asking.map(({ grantable, grant }) => (grantable ? grant : null)) : [null],
      proposal: new Proposal(call.root, proposed),
      warnings: [...git.warnings, ...describeBusyFiles(this.busy)],
      undo: `Undo puts ${files.length > 1 ? 'these files back as they were' : 'the file back as it was'}.`,
      judge(yes) {
        const now = strictest(judgeFiles(call, files, yes?.choice.changes ?? proposed).map(git.judge));
        return edit.askBecause ? atLeastAsk(now, edit.askBecause) : now;
      },
      carryOut: async ({ choice }) => {
        const changes = withEffect(choice.changes);
        await refuseIfInUse(call.root, changes);
        const moved = changes.find(({ path, before }) => !sameEntry(readEntry(path), before));
        if (moved) throw new Refusal(`${nameList(call.root, [moved.path])} has just changed: look again`);
        if (changes.length === 0) return;
        pin = this.pin(changes);
        if (pin === null) await call.services.history.land(changes, call.origin);
      },
    };
    const answer = await ask(call, question);
    const left = 'choice' in answer ? answer.choice.skipped : proposed;
    if (left.length > 0) await keep(call, await headingOf(call, question), left, { whole: false, stale: [] });
    if (!('choice' in answer)) return call.deny([whyNot(answer), ...describeBusyFiles(this.busy)].join(' '));
    return this.approved(answer.choice, pin);
  }

  private async approved({ changes, altered, skipped }: Choice, pin: Pin | null): Promise<EditRuling<Pin>> {
    const { call } = this;
    const names = (some: ChangeSet): string =>
      nameList(
        call.root,
        some.map(({ path }) => path),
      );
    if (changes.length === 0) return call.deny(`the user skipped ${names(skipped)}.`);
    const landing = withEffect(changes);
    if (landing.length === 0 && altered.length > 0)
      return call.deny(`the user took all of your change out, so ${names(changes)} stays as it is.`);

    this.carryOut(changes);
    const notes = describeAlterations(call.root, altered);
    if (skipped.length > 0) {
      notes.push(`${names(skipped)} did not land: the user left it out.`);
      const accesses = skipped.map((change) => tracedChange(change, this.verdictOf(change), 'denied'));
      const recording = call.record({ type: 'accesses', call: call.id, accesses });
      await (pin === null ? unlessUnrecorded(recording) : recording);
    }
    const note = notes.length > 0 ? `Airlock: ${notes.join('\n')}` : undefined;
    return pin === null ? this.byAirlock(changes, note) : this.byTool(changes, pin, note);
  }

  private get mayLeadElsewhere(): boolean {
    return this.files.some(({ target, path }) => mayLeadElsewhere(this.call, target.path, path));
  }

  private indexOf({ path }: Change): number {
    return this.files.findIndex((file) => file.path === path);
  }

  private verdictOf(change: Change): Verdict {
    return this.files.length === 1 ? this.verdict : (this.verdicts[this.indexOf(change)] ?? this.verdict);
  }

  private carryOut(changes: ChangeSet): void {
    for (const change of changes) this.call.session.recordUse(this.verdictOf(change));
  }

  private pin(changes: ChangeSet): Pin | null {
    if (this.mayLeadElsewhere || this.git.needsLocks || changes.some(({ before }) => before?.type === 'link'))
      return null;
    const found = changes.map((change) => ({ change, file: this.files[this.indexOf(change)] }));
    const sides = found.map(({ change, file }) => ({
      path: file?.target.path ?? change.path,
      before: contentOf(change.before),
      after: contentOf(change.after),
    }));
    return this.edit.pin(
      sides,
      found.some(({ change, file }) => !sameEntry(change.before, file?.before ?? null)),
    );
  }

  private expecting(changes: ChangeSet, pinned: boolean, note: string | undefined): ExpectedEdit {
    const { call, proposed, verdict } = this;
    const files = changes.map((change) => ({
      change,
      verdict: this.verdictOf(change),
      owned: !change.before || call.session.owns(change.path),
      owner: unlessMissing(() => lstatSync(change.path)),
    }));
    return { call, files, proposed, pinned, reviewed: verdict.effect === 'ask', note };
  }

  private byTool(changes: ChangeSet, pin: Pin | null, note?: string): EditRuling<Pin> {
    return { allowed: true, by: 'tool', pin, note, expected: this.expecting(changes, pin !== null, note) };
  }

  private async byAirlock(changes: ChangeSet, note?: string): Promise<EditRuling<Pin>> {
    const { call } = this;
    call.session.own(changes.filter(({ before }) => !before).map(({ path }) => path));
    await unlessUnrecorded(recordLanded(this.expecting(changes, true, note)));
    return {
      allowed: true,
      by: 'airlock',
      written: nameList(
        call.root,
        changes.map(({ path }) => path),
      ),
      note,
    };
  }
}

function withEffect(changes: ChangeSet): ChangeSet {
  return changes.filter(({ before, after }) => !sameEntry(before, after));
}

/** Where any file is denied, all are; where any asks, all are reviewed together. */
export async function gateEdit<Pin>(call: Call, edit: Edit<Pin>): Promise<EditRuling<Pin>> {
  const files = findFiles(call, edit.files);
  if (!Array.isArray(files)) return call.refuse(files);
  let afters: (Buffer | null)[] | null;
  try {
    const missing = files.find(({ target, before }) => target.action === 'delete' && !before);
    if (missing) throw new Refusal(`there is no such file as ${nameList(call.root, [missing.path])}`);
    afters = edit.propose(files.map(({ before }) => contentOf(before)));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const reason = `Nothing was changed: ${error.message}`;
    await call.attempt(strictest(judgeFiles(call, files, [])), call.outcome('failed', reason));
    return { allowed: false, reason };
  }
  const proposed = afters && files.map((file, index) => changeOf(file, afters[index] ?? null));
  const touched = files.map(({ path, before }) => ({ path, before, after: null }));
  const git = await examineGitEdit(call, files, proposed);
  return new Editing(call, edit, files, proposed, git, await findBusyFiles(call.root, touched)).settle();
}

/** An edit that Airlock itself writes. */
export function gateOwnEdit(
  call: Call,
  edit: Pick<Edit<never>, 'files' | 'propose' | 'askBecause'>,
): Promise<Ruling> {
  return gateEdit(call, { ...edit, pin: () => null, needsPin: true, advice: '' });
}
