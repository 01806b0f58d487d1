import { LRUCache } from 'lru-cache';
import { digestOf } from '../common/repeats';
import type { ToolCall, ToolInput } from '../common/tool-call';

const REMEMBERED_CALLS = 200;

/** What one hook message of a session leaves for a later one. */
export class Conversation {
  toldOfNetwork = false;
  /** By call id: drops the news of a command, once Codex has given the model that command's last output. */
  readonly unheard = new Map<string | undefined, () => void>();
  private readonly answered = new LRUCache<string, true>({ max: REMEMBERED_CALLS });

  /** Notes that Airlock's answer stands in for Codex's own prompt, for the call that runs with `input`. */
  answerFor(call: ToolCall, input: ToolInput): void {
    this.answered.set(keyOf(call, input), true);
  }

  /** Codex's prompt names no call, so it is matched by its arguments, and only once. */
  takeAnswer(call: ToolCall): boolean {
    return this.answered.delete(keyOf(call, call.input));
  }
}

/** A prompt about a command has the model's reason beside it. */
function keyOf(call: ToolCall, input: ToolInput): string {
  return digestOf(call, call.tool === 'Bash' ? { command: input.command } : input);
}
