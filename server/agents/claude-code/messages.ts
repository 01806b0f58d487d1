import * as z from 'zod';
import { absolutePath, anyPath, conversationKey, type ToolCall } from '../common/tool-call';
import type { Shell } from '../../protocol/run';

export const SHELL_TOOLS = ['Bash', 'Monitor', 'PowerShell'];
export const shellOf = (tool: string): Shell => (tool === 'PowerShell' ? 'powershell' : 'bash');
export const EDIT_TOOLS = ['Write', 'Edit', 'MultiEdit', 'NotebookEdit'];

export const hookMessage = z.object({
  hook_event_name: z.string(),
  session_id: conversationKey,
  cwd: absolutePath,
  transcript_path: anyPath.nullish(),
  permission_mode: z.string().optional(),
  agent_id: z.string().optional(),
  agent_type: z.string().optional(),
  prompt: z.string().optional(),
  last_assistant_message: z.string().nullish(),
  source: z.unknown().optional(),
});
export type HookMessage = z.output<typeof hookMessage>;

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
  /** Set where a command is to stay as it is, for the user's own hooks and rules to see, and the guard to confine. */
  isLeftToGuard?: boolean;
  /** Set where another hook may rewrite the call. */
  hasRivals?: boolean;
  /** Set where Claude Code's own sandbox may keep a command from the daemon's socket. */
  isSandboxed?: boolean;
}
