// A kind is one sort of thing that an agent can ask for: an access, a tool, a command, an edit, a command's changes
// or a connection. It says how that is judged, shown, amended and permitted, and nothing about the order of those
// steps. `admit.ts` has the order. To add a kind, write one object of this type; `kinds/tool.ts` is a short example.
import type { Verdict } from '../judge/judge';
import type { TraceEvent } from '../protocol/trace';
import type { Declined, Approved } from '../review/subject';
import type { Question } from './ask';
import type { Call } from './call';
import type { Judging } from './judging';

/** Stops a call for a reason of its kind's own. The agent is told exactly these words. */
export class Obstacle {
  constructor(readonly why: string) {}
}

export interface Judged {
  /** The verdict on the call as a whole. */
  verdict: Verdict;
  /** For a denial that no other route would meet: the words for the agent, in place of the rule's. */
  denial?: string;
}

/** One call at one step of its way: what it asks for, and what the policy last said of that. */
export interface Case<Input, Judgement extends Judged = Judged> {
  call: Call;
  input: Input;
  judged: Judgement;
}

export interface Kind<Input, Permit extends object, Judgement extends Judged = Judged> {
  /**
   * Set where this happens during a call that is in the trace already, as a command's changes and connections do.
   * `admit` then neither opens nor ends that call's entry, and a denial's reason is only the cause.
   */
  isPartOfCall?: boolean;

  /**
   * Says what the policy makes of the input now. It is called again after each wait, so it must have no effect.
   * It passes each access that would count against a limit, or give a label, to `judging.tally`.
   */
  judge(judging: Judging, input: Input): Judgement;

  /** Gives the events that must be in the trace before anything else happens. */
  events?(current: Case<Input, Judgement>): TraceEvent[] | Promise<TraceEvent[]>;

  /** Words the review. */
  show(current: Case<Input, Judgement>): Question | Obstacle;

  /** Gives the input as a person approved it. */
  amend(current: Case<Input, Judgement>, approval: Approved): Input;

  /**
   * Lets the call go ahead, and says how. After an approval it runs while nobody else can answer the review:
   * a `Refusal` that it throws leaves the review open, and any other error denies it.
   */
  permit(
    current: Case<Input, Judgement>,
    approval?: Approved,
  ): Permit | Obstacle | Promise<Permit | Obstacle>;

  /** Runs when a review has ended without an approval. Gives further sentences for the agent. */
  declined?(current: Case<Input, Judgement>): Promise<string[]>;

  /**
   * For a kind of which many may wait for the same answer. It either calls `open` or joins a review that is open.
   * Each that waited is then admitted anew with its amended input, so that each is judged and counted by itself.
   */
  shareReview?(
    current: Case<Input, Judgement>,
    open: (asker: Call) => Promise<Approved | Declined>,
  ): Promise<Approved | Declined>;
}

/** A kind that no agent waits for: a person approves it unasked, so it has no review to word and nothing to amend. */
export type ApprovedKind<Input, Permit extends object, Judgement extends Judged = Judged> = Pick<
  Kind<Input, Permit, Judgement>,
  'judge' | 'permit'
>;
