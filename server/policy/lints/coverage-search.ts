// Finds a rule that covers all of a pattern. It makes up a few accesses at the far ends of what the pattern matches,
// and asks the engine which rules match them all. Where very many rules overlap, it gives up and finds none.
import { type Action, isFileAction } from '../../protocol/decision';
import { countAlternatives } from '../matching/path-pattern';
import { RuleSet } from '../matching/rule-set';
import { getOrCreate } from '../matching/wildcard';
import type { Policy } from '../policy';
import { type Access, type Match, restricts, type Rule } from '../rule';
import { extremesOf, mayOverlap } from './overlap';

/** The search makes at most this many matches and comparisons for a whole layer. */
export const MAX_WORK = 200_000;

/** Counts patterns, with each alternative in braces as one. */
export const weightOf = (patterns: string[]): number =>
  patterns.reduce((sum, text) => sum + countAlternatives(text), 0);

export class CoverageSearch {
  /** This is set once a question went unanswered. From then on, finding no rule proves nothing. */
  gaveUp = false;
  /** The rule that was being checked when the search first gave up. */
  stoppedAt: Rule | undefined;
  private workLeft = MAX_WORK;
  /** Several lints ask about the same pattern. */
  private readonly knownExtremes = new Map<string, Access[]>();
  private readonly knownMatches = new Map<Access, Match[]>();

  constructor(private readonly policy: Policy) {}

  ruleCovering(
    action: Action,
    text: string,
    counts: (match: Match) => boolean,
    isRestriction = false,
  ): Rule | undefined {
    const [first, ...rest] = this.mayGoOn() ? this.extremes(action, text, isRestriction) : [];
    const rules = first ? this.matching(first).filter(counts) : [];
    if (rules.length === 0) return undefined;
    const others = rest.map(
      (access) =>
        new Set(
          this.matching(access)
            .filter(counts)
            .map(({ rule }) => rule),
        ),
    );
    return rules
      .map(({ rule }) => rule)
      .find(
        (rule) => others.every((matching) => matching.has(rule)) && this.leavesNothingOut(rule, action, text),
      );
  }

  /** Returns whether a rule's exceptions take out all that one of its own targets matches. */
  isExcepted(rule: Rule, action: Action, text: string): boolean {
    if (rule.except?.includes(text)) return true;
    // No made-up access has the method or the arguments.
    if (rule.methods ?? rule.args) return false;
    const accesses = this.mayGoOn() ? this.extremes(action, text, restricts(rule)) : [];
    const isOut = (access: Access): boolean => this.matching(access).every((match) => match.rule !== rule);
    if (accesses.length === 0 || !accesses.every(isOut) || this.gaveUp) return false;
    const whole = new RuleSet([{ ...rule, except: [] }], this.policy.site);
    return accesses.every((access) => whole.matches(access).length > 0);
  }

  private extremes(action: Action, text: string, isRestriction: boolean): Access[] {
    return getOrCreate(this.knownExtremes, `${action} ${isRestriction} ${text}`, () =>
      extremesOf(action, text, this.policy.site, isRestriction),
    );
  }

  private mayGoOn(): boolean {
    this.gaveUp = this.workLeft <= 0;
    return !this.gaveUp;
  }

  private matching(access: Access): Match[] {
    const matches = this.mayGoOn()
      ? getOrCreate(this.knownMatches, access, () => this.policy.pool.rules.matches(access))
      : [];
    this.workLeft -= matches.length;
    return matches;
  }

  private leavesNothingOut({ origin, except = [] }: Rule, action: Action, text: string): boolean {
    // A preset's exceptions at any depth are not meant for what lies beneath a file such as `.env`.
    if (origin === 'preset' && isFileAction(action) && !/[*?]/.test(text.replace(/\*\*\/|\/\*+$/g, '')))
      return true;
    if (this.workLeft > 0) this.workLeft -= weightOf(except) * weightOf([text]);
    return this.mayGoOn() && !except.some((other) => mayOverlap(action, text, other, this.policy.site));
  }
}
