import { isAbsolute } from 'node:path';
import * as z from 'zod';

export const AGENT = 'claude-code';

export const hookMessage = z.object({
  hook_event_name: z.string(),
  session_id: z.string().min(1).max(200),
  cwd: z.string().refine(isAbsolute, 'expected an absolute path'),
  transcript_path: z.string().nullish(),
  permission_mode: z.string().optional(),
  agent_id: z.string().optional(),
  agent_type: z.string().optional(),
  prompt: z.string().optional(),
});

export const toolMessage = hookMessage.extend({
  tool_name: z.string().min(1),
  tool_input: z.record(z.string(), z.unknown()),
  tool_use_id: z.string().default(''),
  tool_response: z.unknown().optional(),
  mcp_server: z.object({ name: z.string() }).optional(),
  error: z.string().optional(),
});
export type ToolMessage = z.output<typeof toolMessage>;
export type ToolInput = ToolMessage['tool_input'];

/** What to do with one tool call. */
export type ToolAnswer =
  | { stop: string }
  | {
      /** Arguments to replace. */
      input?: ToolInput;
      note?: string;
      /** Leaves Claude Code's own prompt in place, where that is part of what the tool does. */
      abstain?: boolean;
    };

export function preToolReply(original: ToolInput, answer: ToolAnswer): object {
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
      updatedInput: answer.input && { ...original, ...answer.input },
      additionalContext: answer.note,
    },
  };
}
