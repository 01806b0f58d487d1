import type { Judge, Verdict } from '../judge/judge';
import type { Assumptions, Call } from './call';

export interface JudgingOptions {
  /** Set where a review of the call is open, or was just approved. */
  inReview?: boolean;
  grants?: Assumptions['grants'];
  /** The keys of limits against which the session has counted this very call already, one for each use. */
  counted?: string[];
}

/**
 * One judgement of a call, at one moment. A call may make many accesses, and each must see the earlier ones in
 * its rule's limit. This tallies them without touching the session, which counts them only if the call goes ahead.
 */
export class Judging {
  readonly inReview: boolean;
  /** Whether the call has not been judged before. */
  readonly isFirst: boolean;
  private readonly labels = new Set<string>();
  private readonly limitKeys: string[] = [];
  private readonly usesByKey = new Map<string, number>();
  private madeJudge: Judge | undefined;

  constructor(
    readonly call: Call,
    private readonly options: JudgingOptions = {},
  ) {
    this.inReview = options.inReview ?? false;
    this.isFirst = !this.inReview && options.counted === undefined;
    for (const key of options.counted ?? []) this.adjust(key, -1);
  }

  get judge(): Judge {
    return (this.madeJudge ??= this.call.judge(this.options.grants, this.usesByKey));
  }

  /** All that the session must count if the call goes ahead. */
  get uses(): { labels: string[]; limitKeys: string[] } {
    return { labels: [...this.labels], limitKeys: this.limitKeys };
  }

  /** Notes one access that the call would make, and gives its verdict back. */
  tally<Given extends Verdict>(verdict: Given): Given {
    if (verdict.effect === 'deny') return verdict;
    for (const label of verdict.labels) this.labels.add(label);
    for (const key of verdict.limitKeys) {
      this.limitKeys.push(key);
      this.adjust(key, 1);
    }
    return verdict;
  }

  private adjust(key: string, by: number): void {
    this.usesByKey.set(key, (this.usesByKey.get(key) ?? 0) + by);
  }
}

/** Makes an allowed access ask, for a reason that no grant removes. */
export function atLeastAsk(verdict: Verdict, reason: string): Verdict {
  return verdict.effect === 'allow' ? { ...verdict, effect: 'ask', reason, grantable: false } : verdict;
}

/** Turns a verdict into a denial that no rule made. */
export function deniedWithoutRule<Given extends Verdict>(verdict: Given, reason: string): Given {
  return { ...verdict, effect: 'deny', rule: null, source: null, reason };
}
