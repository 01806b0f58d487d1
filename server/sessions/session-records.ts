import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SessionIdentity } from '../protocol/trace';
import { unlessMissing } from '../support/errors';
import { fileNameFor } from '../support/ids';
import { logError } from '../support/log';
import { readRecord, writeRecord } from '../support/records';
import { joinTerms, newState, type SessionState } from './state';

const FORMAT = 1;
const DAY_MS = 24 * 3_600_000;

/** The daemon's binding of an agent's own id for a conversation. */
export interface Conversation {
  conversation: string;
  /** Of its last session, without grants. */
  state: SessionState | null;
  /** Names the ticket that it was started with. */
  ticket?: string;
  /** Set where its agent or a person ended that session, so that it may go on in another workspace. */
  left?: boolean;
}

export const conversationName = (agent: string, key: string): string => fileNameFor(`${agent}\n${key}`);

export const ticketName = (ticket: string): string => fileNameFor(ticket);

/** What outlives a daemon: conversations, tickets, and the names of sessions that are not yet torn down. */
export class SessionRecords {
  constructor(private readonly state: string) {}

  conversation(name: string): Conversation | undefined {
    const record = readRecord<Conversation>(this.path('conversations', name), FORMAT);
    // Not every record has every field.
    return record?.state
      ? { ...record, state: { ...newState(record.state.identity), ...record.state } }
      : record;
  }

  saveConversation(name: string, state: SessionState, rest: Pick<Conversation, 'ticket' | 'left'>): void {
    const record = { conversation: state.identity.conversation, state: { ...state, grants: [] }, ...rest };
    writeRecord(this.path('conversations', name), FORMAT, record satisfies Conversation);
  }

  /** Gives a conversation the labels and the freeze of one of its visits. */
  tightenConversation(name: string, { identity, labels, frozen }: SessionState): void {
    if (labels.length === 0 && frozen === null) return;
    const { state, ticket, left } = this.conversation(name) ?? { left: true };
    const before = state ?? newState(identity);
    this.saveConversation(name, { ...before, ...joinTerms(before, { labels, frozen }) }, { ticket, left });
  }

  /** Only a hash of the ticket is stored. */
  issueTicket(state: SessionState): string {
    const ticket = randomBytes(24).toString('hex');
    writeRecord(this.path('tickets', ticketName(ticket)), FORMAT, state);
    return ticket;
  }

  /** The session that a ticket was issued for, with the labels and the freeze of all that came after it. */
  ticket(name: string): SessionState | undefined {
    return readRecord<SessionState>(this.path('tickets', name), FORMAT);
  }

  tightenTicket(name: string, { labels, frozen }: SessionState): void {
    const state = this.ticket(name);
    if (state)
      writeRecord(this.path('tickets', name), FORMAT, { ...state, ...joinTerms(state, { labels, frozen }) });
  }

  /** It need only outlive the daemon, not the machine, and every `airlock run` would wait for a sync. */
  markOpen(identity: SessionIdentity): void {
    mkdirSync(join(this.state, 'open-sessions'), { recursive: true, mode: 0o700 });
    const text = JSON.stringify({ identity, format: FORMAT });
    writeFileSync(this.path('open-sessions', identity.session), text, { mode: 0o600 });
  }

  markClosed(session: string): void {
    rmSync(this.path('open-sessions', session), { force: true });
  }

  /** The sessions that an earlier daemon did not tear down. */
  leftOpen(): SessionIdentity[] {
    return this.paths('open-sessions').flatMap((path) => {
      try {
        return readRecord<{ identity: SessionIdentity }>(path, FORMAT)?.identity ?? [];
      } catch (error) {
        logError(error);
        rmSync(path);
        return [];
      }
    });
  }

  /** A conversation that something holds is kept for longer than agents keep theirs. */
  forgetOld(): void {
    for (const path of [...this.paths('conversations'), ...this.paths('tickets')]) {
      const days = (Date.now() - statSync(path).mtimeMs) / DAY_MS;
      if (days > 365 || (days > 30 && !holdsAnything(path))) rmSync(path);
    }
  }

  private path(folder: string, name: string): string {
    return join(this.state, folder, `${name}.json`);
  }

  private paths(folder: string): string[] {
    const names = unlessMissing(() => readdirSync(join(this.state, folder))) ?? [];
    return names.map((name) => join(this.state, folder, name));
  }
}

function holdsAnything(path: string): boolean {
  try {
    const { labels, scopes, expires, frozen } = joinTerms(readRecord<Conversation>(path, FORMAT)?.state);
    return labels.length + scopes.length > 0 || (expires ?? frozen) !== null;
  } catch {
    return false;
  }
}
