import { SESSION_VARIABLE } from '../protocol/endpoint';
import { Refusal } from '../support/errors';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import type { Session } from './session';
import { conversationName, ticketName } from './session-records';
import type { Sessions } from './sessions';
import { fromNow, haltOf, joinTerms, newState } from './state';

export interface Arrival<Nowhere> {
  agent: string;
  /** The agent's own id for the conversation. */
  key: string;
  /** Where it reaches into a workspace from outside, `key` names that visit, and this the conversation. */
  visitor?: string;
  /** The name of the ticket that it presents. */
  ticket: string | undefined;
  /** Whether it may take the session that the ticket was issued for. */
  claims: boolean;
  /** Where it would work, given the workspace that it was last in; null where no policy governs that. */
  place(last: Workspace | null): Workspace | Nowhere;
}

/** The name of a ticket that a hook presents. */
export function knownTicket(sessions: Sessions, ticket: string): string {
  const name = ticketName(ticket);
  if (sessions.records.ticket(name)) return name;
  throw new Refusal(
    `${SESSION_VARIABLE} holds no ticket that Airlock knows, and a session's id is not one. The user can start the agent with \`airlock session start -- COMMAND\`.`,
  );
}

/**
 * Gives a conversation that has no open session its next one, under all that held its last one and its ticket.
 * Only the first conversation to present a ticket gets the very session that it was issued for.
 */
export async function openConversation<Nowhere extends null>(
  sessions: Sessions,
  arrival: Arrival<Nowhere>,
): Promise<Session | Nowhere> {
  const { agent } = arrival;
  const conversation = conversationName(agent, arrival.key);
  const record = sessions.records.conversation(conversation);
  const last = record?.state ?? undefined;
  const ticket = arrival.ticket ?? record?.ticket;
  const issued = ticket === undefined ? undefined : sessions.records.ticket(ticket);
  if (issued && last?.scopes.length && last.identity.workspace !== issued.identity.workspace)
    throw new Refusal(`this conversation has a scope in another workspace, ${last.identity.workspace}`);

  const origin = issued ?? last;
  const parent = sessions.withId(origin?.identity.parent ?? null);
  const isOrphan = !parent && !!origin?.identity.parent;
  // A new ticket is a person's word that the conversation may go on for longer.
  const carried = last && ticket !== record?.ticket ? { ...last, expires: null } : last;
  const visitor = arrival.visitor && conversationName(agent, arrival.visitor);
  const { labels, frozen } = joinTerms(visitor ? sessions.records.conversation(visitor)?.state : null);
  const terms = joinTerms(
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
  const isHeld = origin && (issued ?? terms.scopes.length > 0);
  const workspace = isHeld ? workspaceAt(origin.identity.workspace) : arrival.place(lastPlace);
  if (workspace === null) return workspace;
  const subagents = { offers: last?.offers ?? [], subagents: last?.subagents ?? [] };
  const known = record && { conversation: record.conversation };

  const waiting = arrival.claims && sessions.withId(issued?.identity.session ?? null);
  if (
    waiting &&
    !sessions.bindingOf(waiting).conversation &&
    waiting.state.scopes.length === terms.scopes.length
  ) {
    Object.assign(sessions.bindingOf(waiting), { conversation });
    Object.assign(waiting.state.identity, { agent }, known);
    Object.assign(waiting.state, joinTerms(waiting.state, terms), subagents);
    await sessions.announce(waiting);
    return waiting;
  }
  const task = origin?.identity.task ?? null;
  const identity = {
    ...sessions.newIdentity({ workspace: workspace.root, agent, task, parent: parent?.id ?? null }),
    ...known,
  };
  const binding = { conversation, visitor, ticket: issued && ticket };
  return sessions.add({ ...newState(identity, terms), ...subagents }, workspace, binding);
}
