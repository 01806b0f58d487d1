import type { Draft, Gate, Session } from '../gate';
import type { RelayRegistry } from '../mcp/relay-registry';

export type PipeNaming = 'by ticket' | 'by ticket, in /tmp';

export interface HookContext {
  gate: Gate;
  relays: RelayRegistry;
  /** Set where the agent is confined to a draft. */
  draft?: Draft;
  /** Aborts when the agent stops waiting. */
  signal: AbortSignal;
  /** Finds or opens the session of an agent's conversation. Gives null where no policy governs its workspace. */
  sessionFor(agent: string, key: string, cwd: string, target?: string): Promise<Session | null>;
  /** Gives the arguments or the variables of the agent's process. They are known on Linux only. */
  senderWords(file: 'cmdline' | 'environ'): string[];
  /** The hook's variable `AI_AGENT`, in which a product that runs another maker's agent names itself. */
  product: string;
  /** Gives the folders of each editor window whose first folder is this one, if Airlock's extension runs in it. */
  foldersShownWith(folder: string): string[];
  /** The event that the hook line names, if any. */
  event: string | undefined;
  /** The agent and the event of the hook line that brought the message, which tell one installed line from another. */
  line: string;
  /**
   * Serves a ticket's command over named pipes, and returns the value for `airlock run --pipes`. Pipes that are named
   * by their ticket need no such option, so the wrapper stays as it is.
   */
  offerPipes(session: Session, ticket: string, naming?: PipeNaming): Promise<string>;
  /** Gives the absolute path of the installed `airlock` command, after checking that it is undamaged. */
  launcher(): string;
}

/** Turns one agent's hook messages into calls, and the gate's rulings into its replies. */
export interface Adapter {
  /** Gives the reply, or null for no opinion. Throws where it cannot answer. */
  answer(message: unknown, context: HookContext): Promise<object | null>;
  /** Whether a message holds a field or an event that only this agent sends, whichever hook line brought it. */
  hasOwnMark?(message: object, product: string): boolean;
  /** Whether a message that has no agent's mark looks like this agent's. The first match in the list counts. */
  hasOwnShape?(message: object): boolean;
  /** Gives the reply for when `answer` has failed. It must be a denial if `event` can stop a call. */
  failure(event: string | undefined, reason: string): object | null;
}
