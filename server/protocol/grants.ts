import * as z from 'zod';
import type { GrantScope } from './decision';

/** A person's approval in advance, for every access that its pattern covers. */
export interface Grant extends GrantScope {
  id: string;
  /** The session that it ends with. Null where it holds in all of the repository's worktrees. */
  session: string | null;
  /** The subagent that holds it; null for the agent itself. Neither has the other's grants. */
  holder: string | null;
  approver: string;
  reason: string;
  expires: string | null;
  /** This is set on the lunch switch, which answers reviews of edits and opens nothing else. */
  lunch?: true;
}

const DAY_MS = 24 * 3_600_000;

/** This is in milliseconds. */
export const grantTime = z
  .number()
  .positive()
  .max(36_500 * DAY_MS, 'a grant lasts for at most 100 years');

/** How long a pause or the lunch switch lasts, in milliseconds. */
export const breakTime = z.number().positive().max(DAY_MS, 'it can last for at most 24h');

/** How long an answer is remembered. A time also ends with the session. */
export const lifetime = z.union([z.enum(['session', 'always']), grantTime]);

export const grantReason = z.string().trim().max(1000);
