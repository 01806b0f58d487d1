// Describes the git history that a change set would destroy, and makes such a change ask. No grant answers that.

import type { Decision } from '../../protocol/decision';
import { Refusal } from '../../support/errors';
import { count, oneLine } from '../../support/text';
import type { ChangeSet } from '../../workspace/files/change-set';
import { findLosses, type Loss } from '../../workspace/repository/losses/losses';
import type { Call } from '../call';
import type { Verdict } from '../../judge/judge';

const RULE = 'built-in:git-history';
const MAX_LISTED = 20;
const NAMED_IN_REASON = 3;

export function lossesOf({ files: { history }, origin }: Call, changes: ChangeSet): Promise<Loss[]> {
  const { scratch, origins } = history.git;
  return findLosses(changes, origin, { landings: history.landings, scratch, keepers: origins.keepers });
}

function describe({ kind, id, subject, ref }: Loss): string {
  const text = oneLine(subject, 72);
  if (kind === 'lock') return `the lock ${text}, which another git may be using`;
  if (kind === 'damaged file') return `git's file ${text}, which git could no longer read`;
  if (kind === 'unknown') return `history that could not be checked (${text})`;
  const where = oneLine(ref.replace(/refs\/(heads|tags)\//, ''), 80);
  return [kind, id.slice(0, 7), text && `"${text}"`, `(${where})`].filter(Boolean).join(' ');
}

/** Gives a review one warning for each loss that its reason has no room to name. */
export function listLosses(losses: Loss[] = []): string[] {
  if (losses.length <= NAMED_IN_REASON) return [];
  const lines = losses
    .slice(NAMED_IN_REASON, MAX_LISTED)
    .map((loss) => `It also destroys ${describe(loss)}.`);
  return losses.length > MAX_LISTED
    ? [...lines, `It also destroys ${count(losses.length - MAX_LISTED, 'other')}.`]
    : lines;
}

function reasonFor(losses: Loss[]): string {
  const more = losses.length - NAMED_IN_REASON;
  const named = losses.slice(0, NAMED_IN_REASON).map(describe).join(', ');
  return `This destroys ${named}${more > 0 ? ` and ${more.toLocaleString('en')} more` : ''}.`;
}

/** Gives a function that turns the verdict on a path into `ask`, if a change of that path loses history. */
export function askingForLosses(losses: Loss[] = []): (verdict: Verdict) => Verdict {
  const paths = new Set(losses.map(({ path }) => path));
  const reason = reasonFor(losses);
  return (verdict) =>
    verdict.effect !== 'deny' && paths.has(verdict.resolved ?? '')
      ? {
          ...verdict,
          effect: 'ask',
          risk: 'critical',
          rule: RULE,
          source: null,
          reason,
          grantable: false,
          grant: null,
        }
      : verdict;
}

/** While a review waited, the user may have removed the other ref that kept a commit. */
export async function checkNoMoreIsLost(call: Call, changes: ChangeSet, shown: Loss[] = []): Promise<void> {
  const known = new Set(shown.map(({ id }) => id));
  const more = (await lossesOf(call, changes)).filter(({ id }) => !known.has(id));
  if (more.length > 0)
    throw new Error(
      `the repository changed meanwhile. ${reasonFor(more).slice(0, -1)}, which nobody was shown`,
    );
}

/** A shelved change set is applied long after it was judged, and may destroy history that it did not then. */
export async function checkShelvedLosesNothing(
  call: Call,
  changes: ChangeSet,
  { rule }: Pick<Decision, 'rule'>,
): Promise<void> {
  const losses = rule === RULE ? [] : await lossesOf(call, changes);
  if (losses.length > 0)
    throw new Refusal(`${reasonFor(losses)} Its review did not say so: have the agent run the command again`);
}
