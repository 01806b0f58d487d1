import { resolve } from 'node:path';
import * as z from 'zod';
import { prefixedTool } from '../common/mcp-names';
import { preToolReply, withContext } from '../common/replies';
import {
  absolutePath,
  anyPath,
  conversationKey,
  parseMessage,
  subagentOf,
  type ToolAnswer,
  type ToolCall,
} from '../common/tool-call';
import { asHeredoc, patchInShell } from './heredoc';
import { ownFiles } from './settings';
import type { Turn } from './turn';

export const hookMessage = z.object({
  hook_event_name: z.string(),
  session_id: conversationKey,
  cwd: absolutePath,
  transcript_path: anyPath.nullish(),
  turn_id: z.string().optional(),
  agent_id: z.string().optional(),
  agent_type: z.string().optional(),
  prompt: z.string().optional(),
  last_assistant_message: z.string().nullish(),
});
export type HookMessage = z.output<typeof hookMessage>;

const toolMessage = hookMessage.extend({
  tool_name: z.string().min(1),
  tool_input: z.record(z.string(), z.unknown()),
  tool_use_id: z.string().optional(),
  parent_tool_use_id: z.string().optional(),
  tool_target_is_remote: z.boolean().optional(),
});

export interface CodexCall extends ToolCall {
  sent: z.output<typeof toolMessage>;
  turn: Turn;
  /** Set for a patch that came as a shell command. */
  inShell?: boolean;
}

/**
 * A patch in a heredoc comes twice, as a command and then as a patch. Both get the same name, id and text, so
 * that they count as one call.
 */
export function callOf(raw: unknown, turn: Turn): CodexCall {
  const sent = parseMessage(toolMessage, raw);
  const { tool_name: tool, tool_input: input, cwd, agent_id, agent_type } = sent;
  const subagent = subagentOf(agent_id, agent_type);
  const call = { sent, turn, tool, input, cwd, subagent, id: sent.tool_use_id, ownFiles: ownFiles(sent) };
  const { command } = input;
  if (typeof command === 'string' && tool === 'apply_patch')
    return { ...call, id: sent.parent_tool_use_id ?? call.id, input: patchInput(command) };
  const shell = typeof command === 'string' && tool === 'Bash' && patchInShell(command);
  if (!shell) return { ...call, mcp: prefixedTool(tool) };
  const inner = { tool: 'apply_patch', input: patchInput(shell.patch), cwd: resolve(cwd, shell.folder) };
  return { ...call, ...inner, inShell: true };
}

export function patchInput(patch: string): { command: string } {
  return { command: patch.trim() };
}

/** Codex treats the hook as failed if it gives `allow` without new arguments, or new arguments without `allow`. */
export function codexReply(answer: ToolAnswer, call: CodexCall): object | null {
  if ('stop' in answer) return preToolReply(answer);
  if (!answer.input) return withContext('PreToolUse', answer.note);
  // Airlock has already rewritten the command around this patch, and that reply carried the note.
  if (call.sent.parent_tool_use_id && answer.input.command === call.input.command) return null;
  const input = call.inShell ? { command: asHeredoc(String(answer.input.command)) } : answer.input;
  return preToolReply({ ...answer, input }, call);
}
