import { joinScopes } from '../policy/scope';
import type { Scope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import type { Delegation, SessionIdentity } from '../protocol/trace';

/** A delegation that was allowed. No agent says which of its subagents came of it. */
export interface Offer {
  call: string;
  kind: string;
  prompt: string | null;
  parent: string;
  scopes: Scope[];
  expires: string;
  taken: boolean;
}

export interface Subagent {
  /** The agent's own id for it. */
  key: string;
  prompt: string | null;
  delegation: Delegation;
}

/** The restrictions on a session. A conversation takes them along into its next session. */
export interface Restrictions {
  labels: string[];
  /** An access must be inside each of these. */
  scopes: Scope[];
  expires: string | null;
  /** Why it was frozen. */
  frozen: string | null;
}

export interface SessionState extends Restrictions {
  identity: SessionIdentity;
  grants: Grant[];
  offers: Offer[];
  subagents: Subagent[];
}

/** The strictest of all these terms. */
export function joinRestrictions(...given: (Partial<Restrictions> | null | undefined)[]): Restrictions {
  const all = given.flatMap((terms) => terms ?? []);
  return {
    labels: [...new Set(all.flatMap(({ labels = [] }) => labels))],
    scopes: joinScopes(...all.map(({ scopes = [] }) => scopes)),
    expires: all.flatMap(({ expires }) => expires ?? []).sort()[0] ?? null,
    frozen: all.find(({ frozen }) => frozen)?.frozen ?? null,
  };
}

export function newState(identity: SessionIdentity, terms = joinRestrictions()): SessionState {
  return { identity, ...terms, grants: [], offers: [], subagents: [] };
}

export const fromNow = (milliseconds: number): string => new Date(Date.now() + milliseconds).toISOString();

export const hasPassed = (time: string | null): boolean => time !== null && Date.parse(time) <= Date.now();

/** Why nothing may be done under these terms, for the agent. */
export function haltOf({ frozen, expires }: Restrictions): string | null {
  if (frozen) return `This session is frozen, because ${frozen}. Stop, and tell the user.`;
  return hasPassed(expires) ? 'This session has expired. Only the user can start a new one.' : null;
}
