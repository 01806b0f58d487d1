import { LRUCache } from 'lru-cache';
import { digestOf } from '../common/repeats';
import type { ToolCall, ToolInput } from '../common/tool-call';

const REMEMBERED_CALLS = 200;

/** What one hook message of a session leaves for a later one. */
export class Conversation {
  toldOfNetwork = false;
  /** For each command's call id, a function that withdraws its news once Codex has shown the model its last output. */
  readonly pendingNews = new Map<string | undefined, () => void>();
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

/** A command is matched by its text alone, because Codex's prompt adds the model's reason to the arguments. */
function keyOf(call: ToolCall, input: ToolInput): string {
  return digestOf(call, call.tool === 'Bash' ? { command: input.command } : input);
}
