// Airlock writes both ends of a plug-in's exchange, so all plug-ins speak this one dialect. An installed plug-in
// outlasts an upgrade, and so a field may be added here, but none changed.
import * as z from 'zod';
import { absolutePath, conversationKey, type ToolCall, type ToolInput } from '../tool-call';

export const eventMessage = z.object({
  conversation: conversationKey,
  cwd: absolutePath,
  /** The user's prompt, or the model's last words. */
  text: z.string().default(''),
});

export const toolMessage = eventMessage.extend({
  id: conversationKey,
  tool: z.string().min(1),
  input: z.record(z.string(), z.unknown()),
  subagent: z.object({ id: conversationKey, kind: z.string().min(1) }).optional(),
  /** The files and folders of the agent's own that it has pointed its model to. */
  readable: z.array(z.string()).default([]),
  /** What only this agent's tools need to know. */
  facts: z.unknown().optional(),
  error: z.string().optional(),
  result: z.string().optional(),
});

export interface PlugInCall extends ToolCall {
  facts: unknown;
}

export interface Reply {
  /** Nothing but this lets a tool run. */
  allow?: true;
  /** All of the arguments that the tool is to run with. */
  input?: ToolInput;
  /** Why the tool must not run. */
  stop?: string;
  endsTurn?: boolean;
  /** Is added to the tool's result, or to the prompt. */
  note?: string;
  /** Takes the place of the tool's result. */
  result?: string;
  /** Is added to the system prompt. */
  introduction?: string;
  /** Is sent to the model as a further prompt. */
  goOn?: string;
  /** Is shown to the person. */
  systemMessage?: string;
}
