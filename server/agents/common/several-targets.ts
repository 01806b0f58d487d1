import { STRICTNESS } from '../../protocol/decision';
import type { ToolAnswer, ToolCall, ToolUse } from './tool-call';
import { answerAccess } from './tools';

/** Admits each of a tool's targets as a call of its own in the trace. Gives the first refusal, if there is one. */
export async function forEachTarget<Message extends ToolCall>(
  use: ToolUse<Message>,
  targets: string[],
  admit: (use: ToolUse<Message>, target: string) => Promise<ToolAnswer>,
): Promise<ToolAnswer | null> {
  for (const [at, target] of targets.entries()) {
    const answer = await admit(at === 0 ? use : { ...use, call: use.call.another() }, target);
    if ('stop' in answer) return answer;
  }
  return null;
}

/** The strictest URL goes first, so that nobody is asked about one URL of a call that another URL will stop. */
export async function fetchAll(use: ToolUse, urls: string[]): Promise<ToolAnswer> {
  const judge = use.call.judge();
  const rank = (target: string): number =>
    STRICTNESS[judge.access({ action: 'net', target, cwd: use.message.cwd }).effect];
  const ranked = urls.toSorted((a, b) => rank(b) - rank(a));
  return (
    (await forEachTarget(use, ranked, (one, target) => answerAccess(one, { action: 'net', target }))) ?? {}
  );
}
