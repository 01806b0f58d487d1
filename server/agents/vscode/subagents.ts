import * as z from 'zod';
import { unlessMissing } from '../../support/errors';
import { newId } from '../../support/ids';
import { parseJson } from '../../support/json';
import { readTail } from '../common/agent-files';
import type { Tool, ToolCall } from '../common/tool-call';
import { answerAccess, defineTool } from '../common/tools';

const TAIL_BYTES = 2 ** 16;
const completion = z.object({
  type: z.literal('tool.execution_complete'),
  data: z.object({ toolCallId: z.string() }),
});

/** VS Code adds to the model's id for a call in its messages, but not in its transcript. */
const modelsId = (id = ''): string => id.replace(/__vscode-.*/s, '');

/**
 * The Local agent does not say who makes a call. So while a subagent runs, every call of the session is taken for
 * that subagent's, and subagents that run together count as one.
 */
export class RunningSubagents {
  private current: ToolCall['subagent'];
  /** The task of each, by the id of the call that started it. */
  private readonly tasks = new Map<string, string>();

  /** Returns false where a subagent of another kind runs, whose calls could not be told from this one's. */
  start(id: string | undefined, kind: string, task: string): boolean {
    if (this.tasks.size === 0 || !this.current) this.current = { id: newId('subagent'), kind };
    if (this.current.kind !== kind) return false;
    this.tasks.set(modelsId(id), task.trim());
    return true;
  }

  end(id: string | undefined): void {
    this.tasks.delete(modelsId(id));
  }

  /** A new prompt calls this, because a subagent that was cancelled sends no report. */
  forgetAll(): void {
    this.tasks.clear();
  }

  /** A call that starts a subagent is the main agent's, which may start several at once. */
  callerOf(tool: string, transcript: string): ToolCall['subagent'] {
    this.catchUp(transcript);
    return this.tasks.size > 0 && !/subagent$/i.test(tool) ? this.current : undefined;
  }

  hasTask(prompt: string, transcript: string): boolean {
    this.catchUp(transcript);
    return [...this.tasks.values()].includes(prompt.trim());
  }

  /** VS Code does not wait for its report on a call, and sends none for one that failed. Its transcript has both. */
  private catchUp(transcript: string): void {
    if (this.tasks.size === 0 || !transcript) return;
    for (const line of unlessMissing(() => readTail(transcript, TAIL_BYTES).lines) ?? [])
      this.tasks.delete(completion.safeParse(parseJson(line)).data?.data.toolCallId ?? '\0');
  }
}

/** Declares a tool that starts a subagent of this kind, unless its arguments name another. */
export function subagentTool(usualKind: string): Tool {
  const input = z.object({ agentName: z.string().optional(), prompt: z.string().default('') });
  return defineTool(input, async ({ agentName, prompt }, use) => {
    const { call, message } = use;
    const kind = (message.tool === 'runSubagent' && agentName) || usualKind;
    const answer = await answerAccess(use, { action: 'delegate', target: kind });
    if ('stop' in answer || call.session.attachments.of(RunningSubagents).start(message.id, kind, prompt))
      return answer;
    const why =
      'a subagent of another kind is running, and their calls could not be told apart. Start this one afterwards.';
    return { stop: (await call.deny(why)).reason };
  });
}
