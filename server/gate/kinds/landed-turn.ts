// The edits of a turn that have landed already, as one call. Nothing is left for the policy to decide, so it always asks.
// `turns/landed-review.ts` puts the call together, and deals with the answer.
import type { Verdict } from '../../judge/judge';
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { Choice } from '../../review/proposal';
import type { Question } from '../ask';
import type { Kind } from '../kind';

export interface LandedTurn {
  /** Names its files. */
  target: string;
  question(decision: Verdict): Question;
  /** Gives what the agent must be told. */
  settle(choice: Choice): Promise<string[]>;
}

const ASKING = decisionWithoutRule('ask', 'These edits have landed, and nobody has looked at them yet.');

export const landedTurnKind: Kind<LandedTurn, { notes: string[] }> = {
  judge: (_judging, { target }) => ({ verdict: plainVerdict('write', target, ASKING) }),

  show: ({ input, judged }) => input.question(judged.verdict),

  amend: ({ input }) => input,

  permit: async ({ input }, approval) => ({ notes: approval ? await input.settle(approval.choice) : [] }),
};
