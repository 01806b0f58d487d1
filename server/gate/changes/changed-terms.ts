// Time passes between a decision and its effect. In it a session may be frozen, a grant revoked or the policy changed.
import { strictest } from '../../policy/decide';
import { findContainers } from '../../review/grouping';
import { Refusal } from '../../support/errors';
import type { ChangeSet } from '../../workspace/change-set';
import { type Call, explain } from '../call';
import { type AdmittedCommand, judgeCommand } from '../kinds/command';
import { grantsFor } from '../controls/grants';
import type { CommandVerdict } from '../../judge/judge';
import { changeJudge, type Found } from './sort-changes';

/** Differs from one moment to the next wherever a person has changed what the call may do. */
export function termsOf(call: Call): string {
  return JSON.stringify([call.halt, call.policy.hash, grantsFor(call).map(({ id }) => id)]);
}

/** Refuses changes that were allowed under other terms than the present ones, and no longer are. */
export function judgeAgain(call: Call, found: Found, allowed: ChangeSet, judgedUnder: string): void {
  if (termsOf(call) === judgedUnder) return;
  const containers = findContainers(allowed);
  const verdicts = allowed.filter((change) => !containers.has(change)).map(changeJudge(call, found));
  const now = verdicts.length > 0 ? strictest(verdicts) : undefined;
  if (now && now.effect !== 'allow') throw new Refusal(`it is no longer allowed: ${explain(now)}`);
}

function asksIn({ parts }: CommandVerdict): string[] {
  return parts.filter(({ effect }) => effect === 'ask').map(({ action, target }) => `${action} ${target}`);
}

/** Why a command that was admitted may no longer start; null where it may. */
export function whyNotNow({ call, text, verdict }: AdmittedCommand): string | null {
  const now = judgeCommand(call, text);
  if (now.effect === 'deny') return `${explain(now)}.`;
  // An approval covers what was asked then, and nothing that a grant had spared the person.
  const approved = new Set(asksIn(verdict));
  const isCovered =
    now.effect === 'allow' || (verdict.effect === 'ask' && asksIn(now).every((one) => approved.has(one)));
  const getsTheSame = now.host === verdict.host && verdict.reveal.every((path) => now.reveal.includes(path));
  return isCovered && getsTheSame && !call.session.ended.aborted
    ? null
    : 'its policy, a grant or its session changed. Send it again.';
}
