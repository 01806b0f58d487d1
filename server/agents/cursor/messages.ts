import { resolve } from 'node:path';
import * as z from 'zod';
import {
  absolutePath,
  anyPath,
  conversationKey,
  finalInput,
  parseMessage,
  type ToolAnswer,
  type ToolCall,
} from '../common/tool-call';

export const hookMessage = z.object({
  hook_event_name: z.string(),
  conversation_id: conversationKey,
  generation_id: z.string().optional(),
  workspace_roots: z.array(absolutePath),
  cwd: anyPath.nullish(),
  prompt: z.string().default(''),
  status: z.string().optional(),
  command: z.string().optional(),
  file_path: z.string().optional(),
  tool_input: z.unknown().optional(),
  error_message: z.string().default('the tool failed'),
});
export type HookMessage = z.output<typeof hookMessage>;

const input = z.record(z.string(), z.unknown());
const toolMessage = z.object({
  tool_name: z.string().min(1),
  tool_input: input,
  tool_use_id: z.string().optional(),
});
const inputText = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue('expected JSON');
    return z.NEVER;
  }
});
const mcpMessage = z.object({
  tool_name: z.string().min(1),
  tool_input: z.union([input, inputText.pipe(input)]),
  mcp_server_name: z.string().min(1),
});

function firstText(sent: HookMessage, names: string[]): string | undefined {
  const given = input.safeParse(sent.tool_input).data ?? {};
  return names
    .map((name) => given[name])
    .find((value): value is string => typeof value === 'string' && value !== '');
}

export const targetOf = (sent: HookMessage): string | undefined =>
  sent.file_path ?? firstText(sent, ['file_path', 'path']);

/** Gives the folder that a call takes place in. Only a command names one. */
export const folderOf = (sent: HookMessage, root: string): string =>
  resolve(root, sent.cwd ?? '', firstText(sent, ['working_directory', 'cwd']) ?? '');

export function callOf(raw: unknown, cwd: string): ToolCall {
  const sent = parseMessage(toolMessage, raw);
  return { tool: sent.tool_name, input: sent.tool_input, id: sent.tool_use_id, cwd };
}

export function mcpCallOf(raw: unknown, cwd: string): ToolCall {
  const { tool_name: tool, tool_input, mcp_server_name: server } = parseMessage(mcpMessage, raw);
  return { tool: `${server}/${tool}`, input: tool_input, cwd, mcp: { server, tool } };
}

export function decision(answer: ToolAnswer, call?: ToolCall): object {
  if ('stop' in answer) return { permission: 'deny', agent_message: answer.stop, user_message: answer.stop };
  const updated_input = answer.input && call && finalInput(call, answer);
  return { permission: 'allow', updated_input };
}
