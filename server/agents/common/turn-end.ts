import type { HookContext } from '../adapter';

/** What an agent's hook says as a turn ends. */
interface EndedTurn {
  agent: string;
  /** The agent's id for the conversation. */
  key: string;
  cwd: string;
  /** The model's last words. */
  closing: string | null | undefined;
  /** The agent's word for the decision that makes it go on. */
  goOn: string;
}

/** Answers the hook that an agent runs as its turn ends, once the turn's review has been answered or nobody is there. */
export async function answerTurnEnd(
  { agent, key, cwd, closing, goOn }: EndedTurn,
  context: HookContext,
): Promise<object | null> {
  const { gate, signal, draft } = context;
  // A draft outlasts its sessions. Any other conversation that has none has changed nothing.
  const session = draft ? await context.sessionFor(agent, key, cwd) : gate.findSession(agent, key);
  if (!session || (session.confinedAgent && !draft)) return null;
  const { goOn: reason, message } = await gate.turnEnded(session, closing ?? undefined, signal);
  if (reason) return { decision: goOn, reason };
  return message ? { systemMessage: message } : null;
}
