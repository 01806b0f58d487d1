// A review that is always approved teaches people to approve unread. So where the preset's default would ask about one
// of these kinds of change, it is allowed. Every rule that asks or denies still does, and so does a default that
// denies. The gate says which of a command's changes are of these kinds; an agent's own edit never is.
import type { Decision } from '../protocol/decision';
import { BUILT_IN_PREFIX } from './built-in';
import { type Access, isFileAccess, type Routine, type Rule } from './rule';

/** The preset's rule that lets git write its own files. */
export const GIT_BOOKKEEPING_RULE = 'git-bookkeeping';
export const GIT_CONTENT_RULE = `${BUILT_IN_PREFIX}git-content`;

/** Each kind comes with one rule of the preset, so that a policy which disables that rule is asked again. */
const KINDS: Record<Routine, { comesWith: string; reason: string }> = {
  'git-content': {
    comesWith: GIT_BOOKKEEPING_RULE,
    reason: 'Git holds what this replaces, and the new content is known already.',
  },
  'git-records': { comesWith: GIT_BOOKKEEPING_RULE, reason: 'Git writes this for every submodule.' },
  'by-products': { comesWith: 'build-output', reason: 'This is a by-product that git ignores.' },
};

/** Lists the kinds that a policy with these trusted rules does not ask about. */
export function routinesOf(rules: Rule[]): Routine[] {
  const names = new Set(rules.filter(({ origin }) => origin === 'preset').map(({ name }) => name));
  return (Object.keys(KINDS) as Routine[]).filter((kind) => names.has(KINDS[kind].comesWith));
}

/** Gives the decision that takes the place of a default that does not deny, if the access is of one of these kinds. */
export function decisionOfRoutine(routines: Routine[], access: Access): Decision | undefined {
  const kind = isFileAccess(access) ? access.routine?.() : undefined;
  if (!kind || !routines.includes(kind)) return undefined;
  if (kind === 'by-products' && isFileAccess(access) && access.ignored() !== true) return undefined;
  return {
    effect: 'allow',
    rule: BUILT_IN_PREFIX + kind,
    source: null,
    reason: KINDS[kind].reason,
    risk: 'low',
  };
}
