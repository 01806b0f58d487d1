import type { Session } from '../../../gate';
import type { HookContext } from '../../adapter';
import type { ListedHook } from './listing';
import { outlastSiblingHooks } from './sibling-hooks';

/** The time that agents give a hook which names no timeout. */
const DEFAULT_TIMEOUT_SECONDS = 600;

/**
 * Waits until Airlock's answer would be the last of this call's hooks. `commandVariable` is one that the agent
 * gives its commands and not its hooks, which tells the two apart.
 */
export function waitForOtherHooks(
  session: Session,
  others: ListedHook[],
  context: HookContext,
  commandVariable?: string,
): Promise<void> {
  const agent = context.gate.agentProcessOf(session);
  const seconds = Math.max(...others.map(({ timeout }) => timeout ?? DEFAULT_TIMEOUT_SECONDS));
  return outlastSiblingHooks(agent?.pid, 1000 * seconds, context.signal, commandVariable);
}
