import { outlastSiblingHooks } from '../../gate/agent-calls/sibling-hooks';
import type { ListedHook } from '../../support/other-hooks/listing';
import type { HookContext } from '../adapter';
import type { Session } from './tool-call';

/** Both Claude Code's and Codex's. */
const DEFAULT_TIMEOUT_SECONDS = 600;

/** Waits until an answer would be the last of this call's hooks, for an agent that runs them side by side. */
export function waitForLastWord(session: Session, others: ListedHook[], context: HookContext): Promise<void> {
  const { agent } = context.gate.services.sessions.bindingOf(session);
  const seconds = Math.max(...others.map(({ timeout }) => timeout ?? DEFAULT_TIMEOUT_SECONDS));
  return outlastSiblingHooks(agent?.pid, 1000 * seconds, context.signal);
}
