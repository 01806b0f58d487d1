import type { Verdict } from '../judge/judge';
import type { Decision } from '../protocol/decision';
import type { Outcome, TracedAccess } from '../protocol/trace';
import type { UnheardNews } from '../sessions/news';

export const NO_OTHER_ROUTE = 'Another tool or route will be refused too; ask the user if you need it.';

export interface Denied {
  allowed: false;
  /** The words for the agent. */
  reason: string;
  news: UnheardNews;
  /** For a part of a call, whose denial its caller records: the last verdict on it. */
  verdict?: Verdict;
  /** Set where a review ended without an approval: whether a person said no. */
  byPerson?: boolean;
}

/** `Permit` says how the call goes ahead, and differs by its kind. `note` is for the agent. */
export type Allowed<Permit = object> = { allowed: true; note?: string; news: UnheardNews } & Permit;

/** What the gate answers. Either way it carries the news that the agent has yet to hear. */
export type Ruling<Permit = object> = Denied | Allowed<Permit>;

/** A decision's reason, with where to find its rule and with no full stop. */
export function explain({ reason, rule, source }: Decision): string {
  const origin = [rule && `rule ${rule}`, source].filter(Boolean).join(', ');
  const clause = reason.replace(/\.$/, '');
  return origin ? `${clause} (${origin})` : clause;
}

export function tracedAccess(verdict: Verdict, outcome: Outcome): TracedAccess {
  const { action, target, effect, rule, source, reason } = verdict;
  return { action, target, effect, outcome, rule, source, ...(effect !== 'allow' && { reason }) };
}
