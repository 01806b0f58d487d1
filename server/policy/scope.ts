import { ACTIONS, type Decision, type FileAction, type Scope } from '../protocol/decision';
import { describeScope, SCOPE_RULE } from '../protocol/scope';
import { type Access, isFileAccess, type Rule } from './rule';
import { RuleSet } from './matching/rule-set';
import { isInside, type Site } from './site';

/** Joins lists of scopes, and drops those that repeat. */
export function joinScopes(...lists: Scope[][]): Scope[] {
  const meaning = (scope: Scope): string => JSON.stringify(ACTIONS.map((action) => scope[action] ?? []));
  return [...new Map(lists.flat().map((scope) => [meaning(scope), scope])).values()];
}

/** The scopes that bind one asker. An access must be inside each. */
export class Scopes {
  private readonly all: { scope: Scope; rules: RuleSet }[];

  constructor(
    scopes: Scope[],
    private readonly site: Site,
  ) {
    // Whether a name may lead to a private address is for the policy to say.
    const rule = { name: SCOPE_RULE, key: SCOPE_RULE, source: null, private: true };
    const ruleOf = (scope: Scope): Rule => ({ ...scope, ...rule, origin: 'grant', effect: 'allow' });
    this.all = scopes.map((scope) => ({ scope, rules: new RuleSet([ruleOf(scope)], site) }));
  }

  get ruleSets(): RuleSet[] {
    return this.all.map(({ rules }) => rules);
  }

  /** Returns a denial if the access is outside any of the scopes. */
  refusal(access: Access): Decision | null {
    const left = this.all.find(({ rules }) => !this.isInScope(rules, access));
    if (!left) return null;
    const shown = describeScope(left.scope).replace(/(?<=^.{400}).+/s, '…');
    const reason = `This is outside the scope of this task, which is: ${shown}.`;
    return { effect: 'deny', rule: SCOPE_RULE, source: null, reason, risk: 'medium' };
  }

  /** Returns whether the path and all beneath it are inside every scope. */
  cover(action: FileAction, path: string): boolean {
    return this.all.every(({ rules }) => rules.paths.hits(path, action, 'covering').length > 0);
  }

  /** Returns whether the path is inside every scope or, for a folder, something beneath it could be. */
  reach(action: FileAction, path: string, isFolder: boolean): boolean {
    return this.all.every(
      ({ rules: { paths } }) =>
        paths.hits(path, action, 'covering').length > 0 ||
        (isFolder && paths.hits(path, action, 'beneath').length > 0),
    );
  }

  private isInScope(rules: RuleSet, access: Access): boolean {
    if (rules.matches(access).some(({ guessed, loose }) => !guessed && !loose)) return true;
    // A folder on the way can be listed and searched. Each file in it is judged by itself.
    const isListing = isFileAccess(access) && access.action === 'read' && access.isFolder;
    return (
      isListing &&
      isInside(this.site, access.path) &&
      rules.paths.hits(access.path, 'read', 'beneath').length > 0
    );
  }
}
