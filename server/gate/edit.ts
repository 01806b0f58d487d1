import { lstatSync } from 'node:fs';
import { Proposal } from '../review/proposal';
import { Refusal, unlessMissing } from '../support/errors';
import type { Change, Entry } from '../workspace/change-set';
import { bytesOf, fileEntry, readEntry, sameEntry } from '../workspace/entries';
import { throughHeldFolder } from '../workspace/held-folder';
import type { Owner } from '../workspace/materialise';
import { ask, headingOf, type Question, whyNot } from './ask';
import type { Call, Denied } from './call';
import { accessOf, atLeastAsk, UNSAVED } from './change-access';
import { describeAlterations, tracedChange, tracedDiffs } from './change-report';
import type { Verdict } from './judge';
import { keep } from './kept';
import { canBeSwapped } from './temp-paths';

/** A write of one file by the agent's own tool. `Pin` is the form of that tool's arguments. */
export interface Edit<Pin> {
  path: string;
  /** The bytes that the tool would write; null where they cannot be known. */
  propose(before: Buffer | null): Buffer | null;
  /** Arguments that make the tool write exactly `after`; null where there are none. */
  pin(before: Buffer | null, after: Buffer, changedSinceRead: boolean): Pin | null;
  /** What to tell the agent where the edit needs a review, but its result cannot be known. */
  advice: string;
  /** A reason to ask even where the policy allows it. */
  askBecause?: string;
}

/** An edit that the agent's tool is about to make. */
export interface ExpectedEdit {
  call: Call;
  verdict: Verdict;
  /** `after` is null where the result is not known. */
  change: Change;
  proposed: Change | null;
  pinned: boolean;
  /** Whether the session made the file, and nobody else has changed it. */
  owned: boolean;
  owner: Owner | undefined;
  note: string | undefined;
}

export type EditRuling<Pin> =
  | Denied
  | { allowed: true; by: 'tool'; pin: Pin | null; note?: string; expected: ExpectedEdit }
  /** The tool cannot write the approved bytes, so Airlock has, and the tool must not run. */
  | { allowed: true; by: 'airlock'; note: string };

const NEW_FILE_MODE = 0o666 & ~process.umask();

function contentOf(entry: Entry | null): Buffer | null {
  return entry?.type === 'file' ? bytesOf(entry) : null;
}

export async function gateEdit<Pin>(call: Call, edit: Edit<Pin>): Promise<EditRuling<Pin>> {
  const request = { action: 'write', target: edit.path, cwd: call.request.cwd } as const;
  const byPath = call.judge().access(request);
  const path = byPath.resolved;
  if (byPath.effect === 'deny' || path === null) return call.refuse(byPath);

  const before = unlessMissing(() => throughHeldFolder(path, readEntry)) ?? null;
  if (before && before.type !== 'file')
    return call.refuse({ ...byPath, effect: 'deny', reason: 'it is not a file' });
  const bytes = edit.propose(contentOf(before));
  const proposed = bytes && { path, before, after: fileEntry(bytes, before?.mode ?? NEW_FILE_MODE) };
  const judge = (change: Change | null): Verdict => {
    const verdict = call
      .judge()
      .access({ ...request, contents: change ? accessOf(change).contents : undefined });
    return verdict.resolved === path
      ? verdict
      : { ...verdict, effect: 'deny', reason: 'the path now leads elsewhere' };
  };

  let verdict = judge(proposed);
  const unsaved = call.services.reviews.reviewers.isUnsaved(path);
  const askBecause = unsaved ? UNSAVED : edit.askBecause;
  if (askBecause) verdict = atLeastAsk(verdict, askBecause);
  if (verdict.effect === 'deny') return call.refuse(verdict);

  const expect = (change: Change, pin: Pin | null, note?: string): EditRuling<Pin> => {
    const owned = !change.before || call.session.owns(path);
    const owner = lstatSync(path, { throwIfNoEntry: false });
    const expected = { call, verdict, change, proposed, pinned: pin !== null, owned, owner, note };
    return { allowed: true, by: 'tool', pin, note, expected };
  };
  const change = proposed ?? { path, before, after: null };
  const access = tracedChange({ ...change, after: change.after ?? before }, verdict, 'pending');
  const diffs = proposed ? tracedDiffs(call.root, [proposed], []) : [];
  if (verdict.effect === 'allow') call.session.carryOut(verdict);
  await call.attempt(verdict, { type: 'accesses', call: call.id, accesses: [access], diffs });

  if (verdict.effect === 'allow' && canBeSwapped(call, edit.path, path)) {
    if (!proposed) return call.deny(`this edit's exact result cannot be known. ${edit.advice}`);
    call.services.history.land([proposed], call.origin);
    return writtenByAirlock({ call, verdict, proposed, note: undefined }, proposed);
  }
  if (verdict.effect === 'allow') {
    // Recording took a moment. A pin to an older base would overwrite what was saved in it.
    const current = sameEntry(readEntry(path), before);
    return expect(change, bytes && current ? edit.pin(contentOf(before), bytes, false) : null);
  }
  if (!proposed)
    return call.deny(`this edit needs a review, but its exact result cannot be known. ${edit.advice}`);

  let pin: Pin | null = null;
  const question: Question = {
    action: 'write',
    target: verdict.target,
    decision: verdict,
    scopes: [verdict.grantable ? verdict.grant : null],
    proposal: new Proposal(call.root, [proposed]),
    undo: 'Undo puts the file back as it was.',
    judge(yes) {
      const now = judge(yes?.choice.changes[0] ?? proposed);
      return edit.askBecause ? atLeastAsk(now, edit.askBecause) : now;
    },
    carryOut({
      choice: {
        changes: [chosen],
      },
    }) {
      if (!chosen || sameEntry(chosen.before, chosen.after)) return;
      if (!sameEntry(readEntry(path), chosen.before))
        throw new Refusal(`${verdict.target} has just changed: look again`);
      const after = contentOf(chosen.after);
      pin =
        !after || canBeSwapped(call, edit.path, path)
          ? null
          : edit.pin(contentOf(chosen.before), after, !sameEntry(chosen.before, before));
      if (pin === null) call.services.history.land([chosen], call.origin);
    },
  };
  const answer = await ask(call, question);
  const chosen = 'choice' in answer ? answer.choice.changes[0] : undefined;
  if (!('choice' in answer) || !chosen) {
    keep(call, await headingOf(call, question), [proposed], { whole: false, stale: [] });
    return call.deny('choice' in answer ? 'the user skipped this file.' : whyNot(answer));
  }

  const alterations = describeAlterations(call.root, answer.choice.altered);
  if (sameEntry(chosen.before, chosen.after) && alterations.length > 0) {
    return call.deny(`the user took all of your change out, so ${verdict.target} stays as it is.`);
  }
  call.session.carryOut(verdict);
  const note = alterations.length > 0 ? `Airlock: ${alterations.join('\n')}` : undefined;
  return pin === null
    ? writtenByAirlock({ call, verdict, proposed, note }, chosen)
    : expect(chosen, pin, note);
}

type Landed = Pick<ExpectedEdit, 'call' | 'verdict' | 'proposed' | 'note'>;

async function writtenByAirlock(edit: Landed, change: Change): Promise<EditRuling<never>> {
  if (!change.before) edit.call.session.own([change.path]);
  await recordLanded(edit, change);
  const done = `Not an error: this change was accepted, and Airlock has written it to ${edit.verdict.target} itself, because this tool could not have done so exactly. Do not repeat it. Read the file before you edit it again.`;
  return { allowed: true, by: 'airlock', note: edit.note ? `${done}\n${edit.note}` : done };
}

export async function recordLanded({ call, verdict, proposed, note }: Landed, landed: Change): Promise<void> {
  const outcome = note ? 'modified' : 'executed';
  const accesses = [tracedChange(landed, verdict, outcome)];
  const diffs = tracedDiffs(call.root, [proposed ?? landed], [landed]);
  call.services.filesChanged(call.root);
  await call.record({ type: 'accesses', call: call.id, accesses, diffs }, call.outcome(outcome, note));
}
