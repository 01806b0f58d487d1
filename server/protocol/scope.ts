import { ACTIONS, type Decision, type Scope } from './decision';

/** These stand in a decision for a rule, where the session decided and no policy could change that. */
export const SCOPE_RULE = 'built-in:scope';
export const HALT_RULE = 'built-in:stopped-session';
export const PAUSE_RULE = 'pause';

/** A policy may have a rule named `pause` too, but such a rule has a source. */
export const wasPaused = ({ rule, source }: Pick<Decision, 'rule' | 'source'>): boolean =>
  rule === PAUSE_RULE && source === null;

export function describeScope(scope: Scope): string {
  const parts = ACTIONS.flatMap((action) =>
    scope[action]?.length ? `${action} ${scope[action].join(', ')}` : [],
  );
  return parts.join('; ') || 'nothing';
}

export const describeScopes = (scopes: Scope[]): string =>
  scopes.map(describeScope).join(', and within that ');
