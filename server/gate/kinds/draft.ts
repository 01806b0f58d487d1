// All that a draft holds, as one call. Its files were judged and counted as they were drafted, so what is left to decide
// is whether a person must see them. `drafts/draft-review.ts` puts the call together, and deals with any answer but a yes.
import type { Verdict } from '../../judge/judge';
import { decisionWithoutRule, strictest } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { TraceEvent } from '../../protocol/trace';
import type { Choice } from '../../review/proposal';
import type { Question } from '../ask';
import { tracedChanges, tracedDiffs } from '../changes/change-report';
import { askingForLosses } from '../changes/git-history';
import type { LandedDraft } from '../drafts/land';
import type { Snapshot } from '../drafts/snapshot';
import type { Kind } from '../kind';

export interface DraftToLand {
  id: string;
  snapshot: Snapshot;
  question(decision: Verdict): Question;
  land(choice: Choice | undefined): Promise<LandedDraft>;
}

const needsPerson = ({ listed, attached, losses }: Snapshot): boolean =>
  listed.length + attached.length + losses.length > 0;

function verdictOn({ id, snapshot }: DraftToLand): Verdict {
  const verdict = (effect: 'allow' | 'ask', reason: string): Verdict =>
    plainVerdict('write', id, decisionWithoutRule(effect, reason));
  if (!needsPerson(snapshot)) return verdict('allow', "It holds only build output and git's own files.");
  const asking = verdict('ask', 'Nothing in a draft lands before its review.');
  const [loss] = snapshot.losses;
  if (loss)
    return { ...askingForLosses(snapshot.losses)({ ...asking, resolved: loss.path }), resolved: null };
  // A rule that asks about one of its files says why, and how much is at risk.
  const ruled = [...snapshot.verdicts.values()].filter(
    ({ effect, rule }) => effect === 'ask' && rule !== null,
  );
  const { rule, source, reason, risk } = ruled.length > 0 ? strictest(ruled) : asking;
  return { ...asking, rule, source, reason, risk };
}

export const draftKind: Kind<DraftToLand, LandedDraft> = {
  judge({ call, inReview }, input) {
    const verdict = verdictOn(input);
    const lunch =
      inReview && verdict.risk !== 'critical' && call.services.repositoryGrants.lunch(call.session.workspace);
    return { verdict: lunch ? { ...verdict, effect: 'allow' } : verdict };
  },

  async events({ call, input: { snapshot } }): Promise<TraceEvent[]> {
    const accesses = await tracedChanges(snapshot.listed, snapshot.verdicts, () => 'pending');
    return [
      { type: 'accesses', call: call.id, accesses, diffs: await tracedDiffs(call.root, snapshot.listed, []) },
    ];
  },

  show: ({ input, judged }) => input.question(judged.verdict),

  amend: ({ input }) => input,

  permit: ({ input }, approval) => input.land(approval?.choice),
};
