import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import type { CallRequest } from '../../gate';
import { absolutePath, anyPath, conversationKey, parseMessage, type ToolCall } from '../common/tool-call';
import { SHELL_TOOL } from './settings';

export const hookMessage = z.object({
  hook_event_name: z.string(),
  session_id: conversationKey,
  cwd: absolutePath,
  transcript_path: anyPath.nullish(),
  timestamp: z.string().optional(),
  prompt: z.string().optional(),
  prompt_response: z.string().optional(),
});

const toolResponse = z.object({
  llmContent: z.unknown().optional(),
  returnDisplay: z.unknown().optional(),
  error: z.object({ message: z.string() }).nullish(),
});
export type ToolResponse = z.output<typeof toolResponse>;

const toolMessage = hookMessage.extend({
  tool_name: z.string().min(1),
  tool_input: z.record(z.string(), z.unknown()),
  tool_response: toolResponse.optional(),
  mcp_context: z.object({ server_name: z.string(), tool_name: z.string() }).optional(),
});
type ToolMessage = z.output<typeof toolMessage>;

export interface GeminiCall extends ToolCall {
  sent: ToolMessage;
  /** The user's `.gemini` folder, where the message shows it. */
  configuration?: string;
  /**
   * Set by a tool whose result may show hidden files. It gives what the model is to see instead, if anything
   * must change.
   */
  filterResult?: (response: ToolResponse) => string | undefined;
}

/** Finds Gemini CLI's folder for this project, `.gemini/tmp/PROJECT`, which holds `chats/TRANSCRIPT`. */
function projectFolder({ transcript_path }: ToolMessage): string | undefined {
  const folder = dirname(dirname(transcript_path ?? ''));
  return basename(dirname(folder)) === 'tmp' ? folder : undefined;
}

/** Lists the places that Gemini CLI has its model read and write for plans, memory, skills and long outputs. */
function ownFiles(project: string, conversation: string): CallRequest['ownFiles'] {
  if (!/^[\w-]+$/.test(conversation)) return [];
  return [
    { action: 'write', path: join(project, conversation, 'plans') },
    { action: 'write', path: join(project, 'memory') },
    { action: 'read', path: join(project, 'tool-outputs') },
    { action: 'read', path: join(project, '..', '..', 'skills') },
  ];
}

/** The path that a file tool is given. */
export function targetOf({ sent, input }: GeminiCall): string | undefined {
  const path = [input.file_path, input.dir_path].find((value) => typeof value === 'string');
  return sent.mcp_context ? undefined : path;
}

export function callOf(raw: unknown): GeminiCall {
  const sent = parseMessage(toolMessage, raw);
  const { tool_name: tool, tool_input: input, mcp_context: mcp } = sent;
  const project = projectFolder(sent);
  const folder = tool === SHELL_TOOL && typeof input.dir_path === 'string' ? input.dir_path : '';
  return {
    sent,
    tool,
    input,
    stamp: sent.timestamp,
    cwd: resolve(sent.cwd, folder),
    mcp: mcp && { server: mcp.server_name, tool: mcp.tool_name },
    configuration: project && dirname(dirname(project)),
    ownFiles: project ? ownFiles(project, sent.session_id) : [],
  };
}
