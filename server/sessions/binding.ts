import type { ProcessFacts } from '../sandbox/processes';

/** What an open session is bound to. Conversations and session tokens appear by the names of their records. */
export interface Binding {
  conversation?: string;
  /** For a visit to a workspace from outside: the name of the conversation that makes it. */
  visitor?: string;
  sessionToken?: string;
  /** The agent's process, with which the session ends. */
  agent?: Pick<ProcessFacts, 'pid' | 'identity'> & { unwatch(): void };
  expiry?: NodeJS.Timeout;
  /** Set once its teardown has begun. Gives what could not be cleaned up. */
  teardown?: Promise<string[]>;
}
