import { joinScopes } from '../policy/scope';
import type { Scope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import type { SessionIdentity } from '../protocol/trace';
import type { Offer, Subagent } from './subagents';

/** What holds a session. A conversation takes it along into its next one. */
export interface Terms {
  labels: string[];
  /** An access must be inside each. */
  scopes: Scope[];
  expires: string | null;
  /** Why it was frozen. */
  frozen: string | null;
}

export interface SessionState extends Terms {
  identity: SessionIdentity;
  grants: Grant[];
  offers: Offer[];
  subagents: Subagent[];
}

/** The strictest of all these terms. */
export function joinTerms(...given: (Partial<Terms> | null | undefined)[]): Terms {
  const all = given.flatMap((terms) => terms ?? []);
  return {
    labels: [...new Set(all.flatMap(({ labels = [] }) => labels))],
    scopes: joinScopes(...all.map(({ scopes = [] }) => scopes)),
    expires: all.flatMap(({ expires }) => expires ?? []).sort()[0] ?? null,
    frozen: all.find(({ frozen }) => frozen)?.frozen ?? null,
  };
}

export function newState(identity: SessionIdentity, terms = joinTerms()): SessionState {
  return { identity, ...terms, grants: [], offers: [], subagents: [] };
}

export const fromNow = (milliseconds: number): string => new Date(Date.now() + milliseconds).toISOString();

export const hasPassed = (time: string | null): boolean => time !== null && Date.parse(time) <= Date.now();

/** Why nothing may be done under these terms, for the agent. */
export function haltOf({ frozen, expires }: Terms): string | null {
  if (frozen) return `This session is frozen, because ${frozen}. Stop, and tell the user.`;
  return hasPassed(expires) ? 'This session has expired. Only the user can start a new one.' : null;
}
