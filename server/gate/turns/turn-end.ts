// What the end of a turn has in common, whether its changes wait in a draft or have landed already.
import { setTimeout as delay } from 'node:timers/promises';
import { fromAirlock } from '../../support/text';
import type { Call } from '../call';
import type { SessionIdentity } from '../../protocol/trace';
import type { Session } from '../../sessions/session';
import { newState } from '../../sessions/state';
import type { Services } from '../services';

const MAX_KEPT_PROMPTS = 10;
const MAX_KEPT_LENGTH = 4000;
const REVIEWER_POLL_MS = 500;
/** An editor that reloads is gone for a moment. */
const REVIEWER_GRACE_MS = 15_000;

/** What an agent is told as its turn ends. */
export interface TurnEnding {
  /** Set where the agent must go on, with what it is to mend. */
  goOn?: string[];
  /** For the person, in the agent's window. */
  message?: string;
}

/** The text is redacted before it is cut, because half of a secret would no longer be recognised. */
export async function wordsToKeep(call: Call, text: string): Promise<string> {
  const redacted = (await call.redactor.text(text)).trim();
  return redacted.length > MAX_KEPT_LENGTH ? `${redacted.slice(0, MAX_KEPT_LENGTH)}…` : redacted;
}

/** Some agents take what Airlock has sent back for a new prompt. */
export const isSentByAirlock = (prompt: string): boolean => prompt.startsWith(fromAirlock(''));

/** The first prompt names the task, so it stays when there are too many. */
export function withPrompt(prompts: string[], prompt: string): string[] {
  const all = [...prompts, prompt];
  return [...all.slice(0, 1), ...all.slice(1).slice(1 - MAX_KEPT_PROMPTS)];
}

/** A review outlasts the agent's session, and is the person's act, so no scope, limit or freeze of that session applies. */
export function sessionForReview(
  { sessions }: Services,
  identity: SessionIdentity,
  prompts: string[],
): Session {
  const session = sessions.stopped(newState(identity));
  session.prompt = sessions.withId(session.id)?.prompt ?? null;
  session.promptText = prompts[0] ?? null;
  return session;
}

/** Waits for the answer to a patient review, for as long as somebody may give one and the agent waits too. */
export async function whileAttended(
  { services, session, request }: Call,
  ended: Promise<unknown>,
): Promise<void> {
  const isAttended = (): boolean => services.reviews.reviewers.attends(session.workspace.repository);
  const hasEnded = ended.then(() => true);
  let lastSeen = isAttended() ? Date.now() : 0;
  while (Date.now() - lastSeen < REVIEWER_GRACE_MS && !request.signal?.aborted) {
    if (await Promise.race([hasEnded, delay(REVIEWER_POLL_MS, false, { ref: false })])) return;
    if (isAttended()) lastSeen = Date.now();
  }
}
