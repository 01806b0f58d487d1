import type { Role } from '../../drafts/bases';
import type { Judge, Verdict } from '../../judge/judge';
import { tryLstat } from '../../sandbox/files';
import type { Call } from '../call';
import { isByProduct, isGitFile } from '../changes/sort-changes';

/** Tools put an ignore file of their own in each folder that this rule of the preset covers. */
const CACHES_RULE = 'tool-caches';

/** Says what a write that the policy does not deny is to the draft's review. Whatever would ask is listed. */
export function roleOf(call: Call, judge: Judge, path: string, verdict: Verdict, isCheckout = false): Role {
  if (verdict.effect !== 'allow') return 'source';
  if (isGitFile(call, path)) return 'git';
  if (isCheckout) return 'checkout';
  if (isByProduct(call, path)) return 'installed';
  return verdict.rule === CACHES_RULE || judge.isIgnored(path) ? 'output' : 'source';
}

/**
 * Whether a write goes to the session's draft. A critical one does not, since the agent itself may act on it. Nor does
 * one of a hidden file, of which the agent's own process has nothing to start from.
 */
export function goesToDraft(call: Call, judge: Judge, path: string, { risk }: Verdict): boolean {
  if (!call.session.draft?.files.covers(path) || risk === 'critical') return false;
  return !tryLstat(path) || !judge.plan().hides(path, false);
}

/** Nobody is asked about a write that goes to a draft, since the draft's review will show it. */
export function withoutAsking(verdict: Verdict): Verdict {
  if (verdict.effect !== 'ask' || verdict.risk === 'critical') return verdict;
  return { ...verdict, effect: 'allow', reason: 'It goes to the draft, which is reviewed before it lands.' };
}
