import type { Gate } from '../gate/gate';

export interface HookContext {
  gate: Gate;
  /** Aborts when the agent stops waiting. */
  signal: AbortSignal;
  /** The absolute path of the installed `airlock` command. */
  launcher(): string;
}

/** Turns one agent's hook messages into calls, and the gate's rulings into its replies. */
export interface Adapter {
  /** The reply, or null for no opinion. Throws where it cannot answer. */
  answer(message: unknown, context: HookContext): Promise<object | null>;
  /** The reply when `answer` could not be had, which must deny if `event` can stop a call. */
  failure(event: string | undefined, reason: string): object | null;
}
