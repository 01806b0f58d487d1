import type { Call } from '../gate/call';
import type { Gate } from '../gate/gate';

export interface HookContext {
  gate: Gate;
  /** Aborts when the agent stops waiting. */
  signal: AbortSignal;
  /** The session of an agent's conversation, as `Gate.sessionFor` gives it for the process that sent the message. */
  sessionFor(agent: string, key: string, cwd: string, target?: string): Promise<Call['session'] | null>;
  /** The arguments or the variables of the agent's process. Known on Linux only. */
  senderWords(file: 'cmdline' | 'environ'): string[];
  /** The folders of the editor windows that start with this one, where Airlock's extension runs in them. */
  foldersShownWith(folder: string): string[];
  /** The event that the hook line names, if any. */
  event: string | undefined;
  /** Tells one installed hook line from another. */
  line: string;
  /** Keeps the daemon from giving way to a newer one, until the function that it returns is called. */
  keepDaemon(): () => void;
  /** The absolute path of the installed `airlock` command. */
  launcher(): string;
}

/** Turns one agent's hook messages into calls, and the gate's rulings into its replies. */
export interface Adapter {
  /** The reply, or null for no opinion. Throws where it cannot answer. */
  answer(message: unknown, context: HookContext): Promise<object | null>;
  /** Whether a message can only be this agent's, whatever hook line brought it. */
  recognises?(message: object): boolean;
  /** The reply when `answer` could not be had, which must deny if `event` can stop a call. */
  failure(event: string | undefined, reason: string): object | null;
}
