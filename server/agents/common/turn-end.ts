import { type Session, watchForInterruption } from '../../gate';
import { fromAirlock } from '../../support/text';
import type { HookContext } from '../adapter';

/** What an agent's hook says as a turn ends. */
interface EndedTurn {
  agent: string;
  /** The agent's id for the conversation. */
  key: string;
  cwd: string;
  /** The model's last words. */
  closing: string | null | undefined;
  /** Words the reply that makes the agent go on. */
  goOn: (reason: string) => object;
  /** For an agent that leaves its hook running when the person interrupts it. */
  isInterrupted?: (since: number) => boolean;
}

/** How most agents are made to go on. */
export const blockStop = (reason: string): object => ({ decision: 'block', reason });

/** Answers the hook that an agent runs as its turn ends, once the turn's review has been answered or nobody is there. */
export async function answerTurnEnd(
  { agent, key, cwd, closing, goOn, isInterrupted }: EndedTurn,
  context: HookContext,
): Promise<object | null> {
  const { gate, signal, draft } = context;
  // A draft outlasts its sessions. Any other conversation that has none has changed nothing.
  const session = draft ? await context.sessionFor(agent, key, cwd) : gate.findSession(agent, key);
  if (!session || (session.confinedAgent && !draft)) return null;
  const interruption = new AbortController();
  const ending = gate.turnEnded(
    session,
    closing ?? undefined,
    AbortSignal.any([signal, interruption.signal]),
  );
  if (isInterrupted) watchForInterruption(isInterrupted, interruption, ending);
  const { goOn: notes, message } = await ending;
  if (notes?.length) return goOn(notes.map(fromAirlock).join('\n'));
  return message ? { systemMessage: message } : null;
}

/**
 * Starts a turn, and gives what people have answered since the last one ended, such as the comments of a late Send Back.
 * It is only for an agent whose prompt hook can add to what the model reads.
 */
export async function startTurn(
  session: Session,
  prompt: string,
  { gate, signal }: HookContext,
): Promise<string | undefined> {
  const answers = await gate.prompted(session, prompt);
  return signal.aborted ? undefined : answers.deliver().map(fromAirlock).join('\n') || undefined;
}
