import { isDeepStrictEqual } from 'node:util';
import type { Session } from '../../gate';
import type { HookContext } from '../adapter';
import { afterTool } from './exchange';
import { finalInput, type GoAhead, type ToolAnswer, type ToolCall } from './tool-call';

/**
 * Some tools run with their old arguments whatever the reply says. This stops a call that needs new ones, and
 * asks the model to send those.
 */
export async function sendAgain(
  session: Session,
  message: ToolCall,
  answer: GoAhead,
  context: HookContext,
): Promise<ToolAnswer> {
  const input = finalInput(message, answer);
  if (isDeepStrictEqual(input, message.input)) return { ...answer, input: undefined };
  await afterTool(session, { ...message, input }, 'its arguments could not be changed', context);
  const stop = `Airlock: this call did not run, because its arguments cannot be changed on the way. Send it again with ${JSON.stringify(input)}`;
  return { stop: [answer.note, stop].filter(Boolean).join('\n') };
}
