// Compares the rules of two versions of a layer. Patterns count as the same only where their text is, so
// that in doubt a change is taken to loosen.
import { ACTIONS } from '../../protocol/decision';
import type { Rule } from '../rule';
import { obtain } from '../matching/wildcard';

/** Whether it does nothing but allow, so that a policy without it is no looser. */
export function onlyAllows({ effect, limit, label, scope }: Rule): boolean {
  return effect === 'allow' && !limit && !label && !scope;
}

/** All that a rule says beside its patterns and its wording. A key that is new to the format is part of it. */
function termsOf(rule: Rule): string {
  const ignored: string[] = [...ACTIONS, 'except', 'name', 'reason', 'source', 'key'];
  const terms = Object.entries(rule).filter(([key]) => !ignored.includes(key));
  return JSON.stringify(terms.toSorted(([one], [other]) => one.localeCompare(other)));
}

function includesAll(all: string[] = [], some: string[] = []): boolean {
  if (!some.slice(0, 1).every((pattern) => all.includes(pattern))) return false;
  const known = new Set(all);
  return some.every((pattern) => known.has(pattern));
}

function spans(wide: Rule, narrow: Rule): boolean {
  return (
    ACTIONS.every((action) => includesAll(wide[action], narrow[action])) &&
    includesAll(narrow.except, wide.except)
  );
}

/** The rules of one version. */
export class ComparedRules {
  private readonly byTerms = new Map<string, Rule[]>();
  private readonly exact = new Set<string>();

  constructor(rules: Rule[]) {
    for (const rule of rules) {
      obtain(this.byTerms, termsOf(rule), () => []).push(rule);
      this.exact.add(meaningOf(rule));
    }
  }

  /** Whether one of them says the same as this rule, about at least as much. */
  cover(rule: Rule): boolean {
    if (this.exact.has(meaningOf(rule))) return true;
    return this.byTerms.get(termsOf(rule))?.some((own) => spans(own, rule)) ?? false;
  }
}

function meaningOf(rule: Rule): string {
  return JSON.stringify([termsOf(rule), ACTIONS.map((action) => rule[action]), rule.except]);
}
