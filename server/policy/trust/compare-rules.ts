// Compares the rules of two versions of a layer. Patterns count as the same only where their text is, so
// that in doubt a change is taken to loosen.
import { ACTIONS } from '../../protocol/decision';
import type { Rule } from '../rule';
import { keysWhere } from '../rule-keys';
import { getOrCreate } from '../matching/wildcard';

const BINDING_KEYS = keysWhere(({ restricts }) => restricts === 'agent');
const EXACT_KEYS = keysWhere(({ compared }) => compared === 'exactly');
const PATTERN_KEYS = keysWhere(({ compared }) => compared === 'as patterns');

/** Returns whether the rule does nothing but allow, so that a policy without it is no looser. */
export function onlyAllows(rule: Rule): boolean {
  return rule.effect === 'allow' && !BINDING_KEYS.some((key) => rule[key]);
}

/** Returns all that a rule says beside its patterns and its wording, as a text to compare. */
export function termsOf(rule: Rule): string {
  return JSON.stringify([rule.origin, rule.untrusted, EXACT_KEYS.map((key) => rule[key])]);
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
      getOrCreate(this.byTerms, termsOf(rule), () => []).push(rule);
      this.exact.add(meaningOf(rule));
    }
  }

  /** Returns whether one of these rules says the same as the given rule, about at least the same targets. */
  cover(rule: Rule): boolean {
    if (this.exact.has(meaningOf(rule))) return true;
    return this.byTerms.get(termsOf(rule))?.some((own) => spans(own, rule)) ?? false;
  }
}

function meaningOf(rule: Rule): string {
  return JSON.stringify([termsOf(rule), PATTERN_KEYS.map((key) => rule[key])]);
}
