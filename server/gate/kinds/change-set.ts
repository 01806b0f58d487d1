// One part of what a command wrote: either the changes that the policy allows, or those that ask.
// `changes/landing.ts` sorts a command's changes into those parts, and deals with whatever does not land.
import type { Verdict } from '../../judge/judge';
import { strictest, decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { TracedDiff, TraceEvent } from '../../protocol/trace';
import { findContainers } from '../../review/grouping';
import type { Choice } from '../../review/proposal';
import type { ChangeSet } from '../../workspace/files/change-set';
import type { Question } from '../ask';
import { tracedChanges } from '../changes/change-report';
import { changeJudge, type FoundChanges, type SortedChanges } from '../changes/sort-changes';
import type { Judging } from '../judging';
import type { Kind } from '../kind';
import { explain } from '../ruling';

export interface ChangeSetPart {
  changes: ChangeSet;
  /** All of the command's changes, and how they were first judged. */
  found: FoundChanges;
  sorted: Pick<SortedChanges, 'verdicts' | 'permissionsStamp'>;
  /** Whether this is the part that asks. */
  asks: boolean;
  /** Is applied to each verdict that is made anew. */
  adjust?(verdict: Verdict): Verdict;
  /** The diffs that are recorded before a person sees them. */
  diffs: TracedDiff[];
  question(): Question;
  /** Lands the changes, or what a person chose of them. Gives the diffs of what landed. */
  land(choice: Choice | undefined): Promise<TracedDiff[]>;
}

export interface LandedPart {
  choice: Choice | undefined;
  diffs: TracedDiff[];
}

function judgeChanges(judging: Judging, part: ChangeSetPart): Verdict[] {
  const { changes, found, sorted, asks } = part;
  const containers = findContainers(changes);
  // A hundred thousand changes take too long to judge twice, so a first verdict stands while it cannot be outdated.
  // It also stands for what is about to be reviewed, and for what is on disk already.
  const isFinal = !judging.inReview && (asks || found.landed);
  const isCurrent = !judging.inReview && sorted.permissionsStamp === judging.call.permissionsStamp;
  let judgeAnew: ReturnType<typeof changeJudge> | undefined;
  return changes
    .filter((change) => !containers.has(change))
    .flatMap((change) => {
      const first = sorted.verdicts.get(change.path);
      // Without a first verdict it is a folder that only holds changes of another part.
      if (!first) return [];
      if (isFinal || (isCurrent && first.limitKeys.length === 0)) return judging.tally(first);
      judgeAnew ??= changeJudge(judging, found);
      const verdict = judgeAnew(change);
      return judging.tally(part.adjust?.(verdict) ?? verdict);
    });
}

export const changeSetKind: Kind<ChangeSetPart, LandedPart> = {
  isPartOfCall: true,

  judge(judging, part) {
    const verdicts = judgeChanges(judging, part);
    const ofNothing = plainVerdict(
      'run',
      part.found.text,
      decisionWithoutRule(part.asks ? 'ask' : 'allow', ''),
    );
    const verdict = verdicts.length > 0 ? strictest(verdicts) : ofNothing;
    if (part.asks) {
      // A change can be sorted among those that ask only because it depends on one of them.
      const isFirstAllowed = !judging.inReview && verdict.effect === 'allow';
      return { verdict: isFirstAllowed ? { ...verdict, effect: 'ask' } : verdict };
    }
    if (verdict.effect === 'allow') return { verdict };
    // Part of the command's work may have been shelved by now, so it is too late to sort these among those that ask.
    return {
      verdict: { ...verdict, effect: 'deny' },
      denial: `it is no longer allowed: ${explain(verdict)}.`,
    };
  },

  async events({ call, input: { changes, found, sorted, asks, diffs }, judged }): Promise<TraceEvent[]> {
    if (judged.verdict.effect === 'deny' || (found.landed && !asks)) return [];
    const accesses = await tracedChanges(changes, sorted.verdicts, () => 'pending');
    return [{ type: 'accesses', call: call.id, accesses, diffs }];
  },

  show: ({ input }) => input.question(),

  amend: ({ input }, { choice }) => ({ ...input, changes: choice.changes }),

  permit: async ({ input }, approval) => ({
    choice: approval?.choice,
    diffs: await input.land(approval?.choice),
  }),
};
