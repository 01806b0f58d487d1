// An agent's conversation outlasts its sessions: it is resumed tomorrow, or the daemon restarts. Its record says what
// restricted it last, and each new session starts with those restrictions, so that nothing is lifted by a restart.
import { SESSION_VARIABLE } from '../protocol/transport/endpoint';
import type { SessionIdentity } from '../protocol/trace';
import { Refusal } from '../support/errors';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import type { Binding } from './binding';
import type { Session } from './session';
import { conversationName, type SessionRecords, sessionTokenName } from './session-records';
import { fromNow, haltOf, joinRestrictions, newState, type SessionState } from './state';

/** What this file needs of `Sessions`. */
interface SessionList {
  readonly records: SessionRecords;
  withId(id: string | null): Session | undefined;
  bindingOf(session: Session): Readonly<Binding>;
  newIdentity(given: Pick<SessionIdentity, 'workspace' | 'agent' | 'task' | 'parent'>): SessionIdentity;
  add(state: SessionState, workspace: Workspace, binding: Binding): Promise<Session>;
  announce(session: Session): Promise<void>;
  stopped(state: SessionState): Session;
}

/** A conversation that needs a session. `Nowhere` is `null` where it may find no workspace, and else `never`. */
export interface Arrival<Nowhere> {
  agent: string;
  /** The agent's own id for the conversation. */
  key: string;
  /** Where it reaches into a workspace from outside, `key` names that visit, and this the conversation. */
  visitor?: string;
  /** The name of the session token that it presents. */
  sessionToken: string | undefined;
  /** Whether it may take the session that the token was issued for. */
  claims: boolean;
  /** Where it would work, given the workspace that it was last in; null where no policy governs that. */
  place(last: Workspace | null): Workspace | Nowhere;
}

/** Gives the name of a session token that a hook presents, or refuses one that Airlock did not issue. */
export function nameOfKnownToken(sessions: SessionList, ticket: string): string {
  const name = sessionTokenName(ticket);
  if (sessions.records.token(name)) return name;
  throw new Refusal(
    `${SESSION_VARIABLE} holds no ticket that Airlock knows, and a session's id is not one. The user can start the agent with \`airlock session start -- COMMAND\`.`,
  );
}

/**
 * Gives a conversation that has no open session its next one, with the restrictions of its last one and of its token.
 * Only the first conversation to present a token gets the very session that it was issued for.
 */
export async function openConversation<Nowhere extends null>(
  sessions: SessionList,
  arrival: Arrival<Nowhere>,
): Promise<Session | Nowhere> {
  const { agent } = arrival;
  const conversation = conversationName(agent, arrival.key);
  const record = sessions.records.conversation(conversation);
  const last = record?.state ?? undefined;
  const ticket = arrival.sessionToken ?? record?.ticket;
  const issued = ticket === undefined ? undefined : sessions.records.token(ticket);
  if (issued && last?.scopes.length && last.identity.workspace !== issued.identity.workspace)
    throw new Refusal(`this conversation has a scope in another workspace, ${last.identity.workspace}`);

  const origin = issued ?? last;
  const parent = sessions.withId(origin?.identity.parent ?? null);
  const isOrphan = !parent && !!origin?.identity.parent;
  // A new token is a person's word that the conversation may go on for longer.
  const carried = last && ticket !== record?.ticket ? { ...last, expires: null } : last;
  const visitor = arrival.visitor && conversationName(agent, arrival.visitor);
  const { labels, frozen } = joinRestrictions(visitor ? sessions.records.conversation(visitor)?.state : null);
  const terms = joinRestrictions(
    carried,
    issued,
    parent?.state,
    { labels, frozen },
    isOrphan ? { expires: fromNow(0) } : null,
  );
  if (origin && haltOf(terms)) {
    const state = newState((last ?? origin).identity, terms);
    if (!last) sessions.records.saveConversation(conversation, state, { ticket });
    return sessions.stopped(state);
  }

  const lastPlace = last && !record?.left ? workspaceAt(last.identity.workspace) : null;
  const isTiedToWorkspace = origin && (issued ?? terms.scopes.length > 0);
  const workspace = isTiedToWorkspace ? workspaceAt(origin.identity.workspace) : arrival.place(lastPlace);
  if (workspace === null) return workspace;
  const subagents = { offers: last?.offers ?? [], subagents: last?.subagents ?? [] };
  const known = record && { conversation: record.conversation };

  const unclaimed = arrival.claims && sessions.withId(issued?.identity.session ?? null);
  if (
    unclaimed &&
    !sessions.bindingOf(unclaimed).conversation &&
    unclaimed.state.scopes.length === terms.scopes.length
  ) {
    Object.assign(sessions.bindingOf(unclaimed), { conversation });
    Object.assign(unclaimed.state.identity, { agent }, known);
    Object.assign(unclaimed.state, joinRestrictions(unclaimed.state, terms), subagents);
    await sessions.announce(unclaimed);
    return unclaimed;
  }
  const task = origin?.identity.task ?? null;
  const identity = {
    ...sessions.newIdentity({ workspace: workspace.root, agent, task, parent: parent?.id ?? null }),
    ...known,
  };
  const binding: Binding = { conversation, visitor, sessionToken: issued && ticket };
  return sessions.add({ ...newState(identity, terms), ...subagents }, workspace, binding);
}
