import { newId } from '../../support/ids';
import type { ToolCall } from '../common/tool-call';

/**
 * Gemini CLI does not say who makes a call. So while a subagent runs, every call of the session is taken for
 * that subagent's, and subagents that run together count as one.
 */
export class RunningSubagents {
  current: ToolCall['subagent'];
  private count = 0;

  /** Returns false where a subagent of another kind runs, whose calls could not be told from this one's. */
  start(kind: string): boolean {
    this.current ??= { id: newId('subagent'), kind };
    if (this.current.kind !== kind) return false;
    this.count++;
    return true;
  }

  end(): void {
    if (--this.count <= 0) this.forgetAll();
  }

  /** A new prompt calls this, because a subagent that was cancelled or never started sends no report. */
  forgetAll(): void {
    this.current = undefined;
    this.count = 0;
  }
}
