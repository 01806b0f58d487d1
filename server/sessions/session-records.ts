// What outlives a daemon: conversations, session tokens, and the names of sessions that are not yet torn down.
// A session token lets an agent join a session that a person has started. On disk, and to users, it is a "ticket".
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { identitySchema } from '../protocol/session-messages';
import type { SessionIdentity } from '../protocol/trace';
import { unlessMissing } from '../support/errors';
import { fileNameFor } from '../support/ids';
import { logError } from '../support/log';
import { StoredRecord } from '../support/stored-record';
import { sessionStateSchema } from './schemas';
import { joinRestrictions, newState, type SessionState } from './state';

const OPEN_SESSION_FORMAT = 1;
const DAY_MS = 24 * 3_600_000;

/** What the daemon remembers of an agent's conversation. */
export interface Conversation {
  /** Airlock's own id for it. */
  conversation: string;
  /** The state of its last session, without grants. */
  state: SessionState | null;
  /** The name of the session token that it was started with. */
  ticket?: string;
  /** Set where its agent or a person ended that session, so that it may go on in another workspace. */
  left?: boolean;
}

// These two restrict an agent. To forget a damaged one would lift a freeze, a scope or a label.
const conversationRecord = new StoredRecord<Conversation>({
  version: 1,
  schema: z.object({
    conversation: z.string(),
    state: sessionStateSchema.nullable(),
    ticket: z.string().optional(),
    left: z.boolean().optional(),
  }),
  onDamage: 'refuse',
});
const tokenRecord = new StoredRecord({ version: 1, schema: sessionStateSchema, onDamage: 'refuse' });

const openSessionRecord = new StoredRecord({
  version: OPEN_SESSION_FORMAT,
  schema: z.object({ identity: identitySchema }),
  onDamage: 'refuse',
});

export const conversationName = (agent: string, key: string): string => fileNameFor(`${agent}\n${key}`);

export const sessionTokenName = (token: string): string => fileNameFor(token);

export class SessionRecords {
  constructor(private readonly state: string) {}

  conversation(name: string): Conversation | undefined {
    return conversationRecord.read(this.path('conversations', name));
  }

  saveConversation(name: string, state: SessionState, rest: Pick<Conversation, 'ticket' | 'left'>): void {
    const record = { conversation: state.identity.conversation, state: { ...state, grants: [] }, ...rest };
    conversationRecord.write(this.path('conversations', name), record);
  }

  /** Gives a conversation the labels and the freeze of one of its visits. */
  tightenConversation(name: string, { identity, labels, frozen }: SessionState): void {
    if (labels.length === 0 && frozen === null) return;
    const { state, ticket, left } = this.conversation(name) ?? { left: true };
    const before = state ?? newState(identity);
    this.saveConversation(
      name,
      { ...before, ...joinRestrictions(before, { labels, frozen }) },
      { ticket, left },
    );
  }

  /** Only a hash of the token is stored. */
  issueToken(state: SessionState): string {
    const token = randomBytes(24).toString('hex');
    tokenRecord.write(this.path('tickets', sessionTokenName(token)), state);
    return token;
  }

  /** The session that a token was issued for, with the labels and the freeze of all that came after it. */
  token(name: string): SessionState | undefined {
    return tokenRecord.read(this.path('tickets', name));
  }

  tightenToken(name: string, { labels, frozen }: SessionState): void {
    const state = this.token(name);
    if (state)
      tokenRecord.write(this.path('tickets', name), {
        ...state,
        ...joinRestrictions(state, { labels, frozen }),
      });
  }

  /** This record is not synced to disk. It need only outlive the daemon, and every `airlock run` would wait for a sync. */
  markOpen(identity: SessionIdentity): void {
    mkdirSync(join(this.state, 'open-sessions'), { recursive: true, mode: 0o700 });
    const text = JSON.stringify({ identity, format: OPEN_SESSION_FORMAT });
    writeFileSync(this.path('open-sessions', identity.session), text, { mode: 0o600 });
  }

  markClosed(session: string): void {
    rmSync(this.path('open-sessions', session), { force: true });
  }

  /** The sessions that an earlier daemon did not tear down. */
  leftOpen(): SessionIdentity[] {
    return this.paths('open-sessions').flatMap((path) => {
      try {
        return openSessionRecord.read(path)?.identity ?? [];
      } catch (error) {
        logError(error);
        rmSync(path);
        return [];
      }
    });
  }

  /** A conversation that is restricted in any way is remembered for longer than agents remember theirs. */
  forgetOld(): void {
    const daysOld = (path: string): number => (Date.now() - statSync(path).mtimeMs) / DAY_MS;
    for (const path of this.paths('tickets')) if (daysOld(path) > 30) rmSync(path);
    for (const path of this.paths('conversations')) {
      const days = daysOld(path);
      if (days > 365 || (days > 30 && !isRestricted(path))) rmSync(path);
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

function isRestricted(path: string): boolean {
  try {
    const { labels, scopes, expires, frozen } = joinRestrictions(conversationRecord.read(path)?.state);
    return labels.length + scopes.length > 0 || (expires ?? frozen) !== null;
  } catch {
    return false;
  }
}
