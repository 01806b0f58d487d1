import type { Gate, Session } from '../gate';
import type { RelayRegistry } from '../mcp/relay-registry';

export interface HookContext {
  gate: Gate;
  relays: RelayRegistry;
  /** Aborts when the agent stops waiting. */
  signal: AbortSignal;
  /** The session of an agent's conversation, as `Gate.sessionFor` gives it for the process that sent the message. */
  sessionFor(agent: string, key: string, cwd: string, target?: string): Promise<Session | null>;
  /** The arguments or the variables of the agent's process. Known on Linux only. */
  senderWords(file: 'cmdline' | 'environ'): string[];
  /** The folders of the editor windows that start with this one, where Airlock's extension runs in them. */
  foldersShownWith(folder: string): string[];
  /** The event that the hook line names, if any. */
  event: string | undefined;
  /** Tells one installed hook line from another. */
  line: string;
  /** Serves a ticket's command over named pipes, and returns the value for `airlock run --pipes`. */
  offerPipes(session: Session, ticket: string): Promise<string>;
  /** The absolute path of the installed `airlock` command. */
  launcher(): string;
}

/** Turns one agent's hook messages into calls, and the gate's rulings into its replies. */
export interface Adapter {
  /** The reply, or null for no opinion. Throws where it cannot answer. */
  answer(message: unknown, context: HookContext): Promise<object | null>;
  /** Whether a message holds a field or an event that only this agent sends, whichever hook line brought it. */
  hasOwnMark?(message: object): boolean;
  /** Whether a message that has no agent's mark looks like this agent's. The first match in the list counts. */
  hasOwnShape?(message: object): boolean;
  /** The reply when `answer` could not be had, which must deny if `event` can stop a call. */
  failure(event: string | undefined, reason: string): object | null;
}
