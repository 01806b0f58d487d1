// An agent says when it delegates, and later calls come with a subagent's id, but nothing links the two. Each allowed
// delegation is therefore noted as an offer, and a subagent's first call is matched with the offers that are open.
import { joinScopes } from '../policy/scope';
import type { Delegation } from '../protocol/trace';
import { newId } from '../support/ids';
import { fromNow, hasPassed, type Offer, type SessionState, type Subagent } from './state';

/** How long a subagent or a child session lasts, unless its parent expires sooner. */
export const DELEGATION_MS = 4 * 3_600_000;
const MAX_REMEMBERED = 500;

/** `by` is the subagent that delegates, if it is not the agent itself. */
export function addOffer(
  state: SessionState,
  made: Pick<Offer, 'call' | 'kind' | 'prompt' | 'scopes'>,
  by: Delegation | undefined,
): void {
  const offer = {
    ...made,
    parent: by?.id ?? state.identity.session,
    scopes: joinScopes(by?.scopes ?? [], made.scopes),
    expires: by?.expires ?? fromNow(DELEGATION_MS),
    taken: false,
  };
  state.offers = [...state.offers.filter(({ expires }) => !hasPassed(expires)), offer].slice(-MAX_REMEMBERED);
}

/**
 * Gives a new subagent its identity. It is confined by every delegation that it could have come of: those of its
 * kind or, where there is none, all that are open. So an offer stays until all of its kind are taken.
 */
export function bindSubagent(
  state: SessionState,
  { id: key, kind }: { id: string; kind: string },
  prompt: string | null,
): Subagent {
  const open = state.offers.filter(({ expires }) => !hasPassed(expires));
  const ofKind = open.filter((offer) => offer.kind.toLowerCase() === kind.toLowerCase());
  const possible = ofKind.length > 0 ? ofKind : open;
  // An older one may belong to a subagent that never made a call.
  const likeliest = ofKind.findLast(({ taken }) => !taken);
  if (likeliest) likeliest.taken = true;
  if (ofKind.every(({ taken }) => taken)) state.offers = open.filter((offer) => !ofKind.includes(offer));

  const itsPrompt = likeliest ? likeliest.prompt : prompt;
  const { expires } = state;
  const own = likeliest?.expires ?? fromNow(DELEGATION_MS);
  const delegation = {
    id: newId('subagent'),
    kind,
    parent: likeliest?.parent ?? state.identity.session,
    calls: possible.filter((offer) => offer.prompt === itsPrompt).map(({ call }) => call),
    scopes: joinScopes(...possible.map(({ scopes }) => scopes)),
    expires: expires !== null && expires < own ? expires : own,
  };
  const subagent = { key, prompt: itsPrompt, delegation };
  state.subagents = [...state.subagents, subagent].slice(-MAX_REMEMBERED);
  return subagent;
}
