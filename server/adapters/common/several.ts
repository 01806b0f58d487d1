import { Call } from '../../gate/call';
import type { ToolAnswer, ToolCall, Use } from './tool-call';

/** For a tool with several targets, each of which is a call in the trace. Gives the first refusal, if any. */
export async function forEachTarget<Message extends ToolCall>(
  use: Use<Message>,
  targets: string[],
  admit: (use: Use<Message>, target: string) => Promise<ToolAnswer>,
): Promise<ToolAnswer | null> {
  const { services, session, request } = use.call;
  for (const [at, target] of targets.entries()) {
    const answer = await admit(
      at === 0 ? use : { ...use, call: new Call(services, session, request) },
      target,
    );
    if ('stop' in answer) return answer;
  }
  return null;
}
