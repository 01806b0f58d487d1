// One review of a draft, from its question to what its answer does to the draft. `review.ts` says when one is opened.
import type { Draft } from '../../drafts/draft';
import type { Verdict } from '../../judge/judge';
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { Choice } from '../../review/proposal';
import type { Declined } from '../../review/subject';
import { removeTree } from '../../sandbox/files';
import { describeError } from '../../support/errors';
import { logError } from '../../support/log';
import { oneLine } from '../../support/text';
import type { ChangeSet } from '../../workspace/files/change-set';
import { displayPath } from '../../workspace/files/entries';
import { admit } from '../admit';
import { headingOf, type Question } from '../ask';
import type { Call } from '../call';
import { tracedChanges, tracedDiffs, unlessUnrecorded } from '../changes/change-report';
import { listLosses } from '../changes/git-history';
import { shelve } from '../changes/shelved';
import { draftKind } from '../kinds/draft';
import { readAccount } from '../turns/account';
import { landDraft, type LandedDraft } from './land';
import { keepAsEarlierRound, proposalOf, type Snapshot, withUnknownBases } from './snapshot';

const UNDO = 'Undo puts these files back as they were.';

export interface Ending {
  /** Whether the draft has landed, with what its command did to git. */
  isLanded: boolean;
  /** Set where the files have landed, if only they. */
  isApproved?: boolean;
  isSentBack?: boolean;
  /** What the agent must be told. */
  notes: string[];
}

export const takenOutOf = ({ id }: Draft): Verdict =>
  plainVerdict('write', id, decisionWithoutRule('ask', 'This was taken out of a draft.'));

/** Stores changes of a draft among the shelved ones, and gives whether that worked. */
export async function shelveDrafted(call: Call, draft: Draft, changes: ChangeSet): Promise<boolean> {
  const heading = await headingOf(call, {
    action: 'write',
    target: draft.id,
    decision: takenOutOf(draft),
    scopes: [],
    undo: UNDO,
  });
  return (
    (await shelve(call, heading, changes, { whole: false, stale: withUnknownBases(changes) })).length > 0
  );
}

export class DraftReview {
  private declined: Declined | undefined;
  private readonly remarks: string[] = [];

  /** `command` is the one that brought the review forward, if one did. */
  constructor(
    private readonly call: Call,
    private readonly draft: Draft,
    private readonly snapshot: Snapshot,
    private readonly command: string | undefined,
  ) {}

  async run(): Promise<Ending> {
    const { call, draft, snapshot } = this;
    const input = {
      id: draft.id,
      snapshot,
      question: (decision: Verdict) => this.question(decision),
      land: (choice?: Choice) => this.land(choice ?? { changes: [], altered: [], skipped: [] }),
    };
    try {
      const ruling = await admit(call, draftKind, input);
      if (!ruling.allowed)
        return { isLanded: false, isSentBack: this.declined?.isSentBack, notes: await this.afterDeclined() };
      return {
        isLanded: ruling.hasPending || !snapshot.pending,
        isApproved: true,
        notes: [...ruling.notes, ...this.remarks],
      };
    } catch (error) {
      const note = `the draft did not land, and is kept: ${describeError(error)}.`;
      await call.record(call.outcome('failed', note)).catch(logError);
      return { isLanded: false, notes: [note] };
    } finally {
      await removeTree(snapshot.folder).catch(logError);
    }
  }

  private question(decision: Verdict): Question {
    const { call, draft, snapshot, command } = this;
    const { sessions, since, prompts, closing, round } = draft.record;
    const names = new Set(snapshot.listed.map(({ path }) => displayPath(call.root, path)));
    const { hosts, ...account } = readAccount(call.services, sessions, since, names);
    const then = snapshot.pending
      ? 'What that did with git lands too, unless you change the files.'
      : 'That goes on once this has landed.';
    return {
      action: 'write',
      target: draft.id,
      decision,
      scopes: [],
      proposal: proposalOf(draft, snapshot.listed, snapshot.attached),
      undo: UNDO,
      warnings: [
        ...(command === undefined ? [] : [`The agent is waiting in \`${oneLine(command)}\`. ${then}`]),
        ...snapshot.warnings,
        ...listLosses(snapshot.losses),
      ],
      connections: hosts,
      draft: draft.id,
      turn: { prompts, closing, round, ...account },
      isPatient: command === undefined,
      passOnRemarks: (remarks) => this.remarks.push(remarks),
      declined: (answer) => (this.declined = answer),
    };
  }

  private async land(choice: Choice): Promise<LandedDraft> {
    const { call, draft, snapshot } = this;
    const diffs = await tracedDiffs(call.root, snapshot.listed, choice.changes);
    const landed = await landDraft(call, draft, snapshot, choice, (skipped) =>
      shelveDrafted(call, draft, skipped),
    );
    const altered = new Set(choice.altered.map(({ change }) => change.path));
    const accesses = [
      ...(await tracedChanges(choice.changes, snapshot.verdicts, ({ path }) =>
        altered.has(path) ? 'modified' : 'executed',
      )),
      ...(await tracedChanges(choice.skipped, snapshot.verdicts, () => 'denied')),
    ];
    const outcome = altered.size + choice.skipped.length > 0 ? 'modified' : 'executed';
    const record = async (): Promise<void> => {
      await call.record(
        { type: 'accesses', call: call.id, accesses, diffs },
        call.outcome(outcome, landed.notes.join('\n') || undefined),
      );
      if (draft.sources.length === 0 && snapshot.listed.length > 0) draft.startAfresh();
    };
    return { ...landed, notes: [...landed.notes, ...(await unlessUnrecorded(call, record()))] };
  }

  /** Gives what the agent must be told. */
  private async afterDeclined(): Promise<string[]> {
    const { call, draft, snapshot, declined } = this;
    const { files } = draft;
    if (!declined?.byPerson)
      return this.command === undefined
        ? []
        : [`the draft was not reviewed, and is kept: ${declined?.reason}.`];
    if (declined.isSentBack) {
      // Without it, the next round only lacks its marks.
      await keepAsEarlierRound(draft, snapshot).catch(logError);
      draft.record.round++;
      const request = declined.reason ?? 'Look it over, and improve it.';
      return [
        `the user sent your draft back. Nothing has landed, and your changes are still in it. ${request}`,
      ];
    }
    const why = declined.reason ? `, with this reason: ${declined.reason}` : '.';
    // A no to what a command did with git says nothing about a draft that has no listed file.
    if (snapshot.listed.length === 0 && snapshot.pending) return [`the user said no${why}`];
    if (snapshot.listed.length > 0 && !(await shelveDrafted(call, draft, snapshot.listed)))
      return [`the user said no to your draft${why}`];
    await files.lock.runExclusive(async () => {
      const hasGrown = files.workCount !== snapshot.workCount;
      const gone = files.all.filter(
        ({ path, written }) => !hasGrown || snapshot.written.get(path) === written,
      );
      await files.forget(gone.map(({ path }) => path));
      await files.tidy();
    });
    draft.startAfresh();
    return [`your draft was taken back, and the files are as the user has them again. They said no${why}`];
  }
}
