import * as z from 'zod';
import {
  absolutePath,
  conversationKey,
  finalInput,
  type ToolAnswer,
  type ToolCall,
} from '../common/tool-call';

export const AGENT = 'claude-code';

export const hookMessage = z.object({
  hook_event_name: z.string(),
  session_id: conversationKey,
  cwd: absolutePath,
  transcript_path: z.string().nullish(),
  permission_mode: z.string().optional(),
  agent_id: z.string().optional(),
  agent_type: z.string().optional(),
  prompt: z.string().optional(),
});

export const toolMessage = hookMessage.extend({
  tool_name: z.string().min(1),
  tool_input: z.record(z.string(), z.unknown()),
  tool_use_id: z.string().optional(),
  tool_response: z.unknown().optional(),
  mcp_server: z.object({ name: z.string() }).optional(),
  error: z.string().optional(),
});
export type ToolMessage = z.output<typeof toolMessage>;

export interface ClaudeCall extends ToolCall {
  sent: ToolMessage;
}

export function preToolReply(answer: ToolAnswer, call?: ToolCall): object {
  const hookEventName = 'PreToolUse';
  if ('stop' in answer) {
    return {
      hookSpecificOutput: {
        hookEventName,
        permissionDecision: 'deny',
        permissionDecisionReason: answer.stop,
      },
    };
  }
  return {
    hookSpecificOutput: {
      hookEventName,
      permissionDecision: answer.abstain ? undefined : 'allow',
      updatedInput: answer.input && call && finalInput(call, answer),
      additionalContext: answer.note,
    },
  };
}
