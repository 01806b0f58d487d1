import { STRICTNESS } from '../../protocol/decision';
import type { ToolAnswer, ToolCall, Use } from './tool-call';
import { access } from './tools';

/** For a tool with several targets, each of which is a call in the trace. Gives the first refusal, if any. */
export async function forEachTarget<Message extends ToolCall>(
  use: Use<Message>,
  targets: string[],
  admit: (use: Use<Message>, target: string) => Promise<ToolAnswer>,
): Promise<ToolAnswer | null> {
  for (const [at, target] of targets.entries()) {
    const answer = await admit(at === 0 ? use : { ...use, call: use.call.another() }, target);
    if ('stop' in answer) return answer;
  }
  return null;
}

/** Nobody is asked about one URL of a call that another will stop. */
export async function fetchAll(use: Use, urls: string[]): Promise<ToolAnswer> {
  const judge = use.call.judge();
  const rank = (target: string): number =>
    STRICTNESS[judge.access({ action: 'net', target, cwd: use.message.cwd }).effect];
  const ranked = urls.toSorted((a, b) => rank(b) - rank(a));
  return (await forEachTarget(use, ranked, (one, target) => access(one, { action: 'net', target }))) ?? {};
}
