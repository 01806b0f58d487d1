import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { type Call, type CallRequest, type ExpectedEdit, isImpossiblePath, type Session } from '../../gate';
import { Refusal } from '../../support/errors';
import type { HookContext } from '../adapter';

export type ToolInput = Record<string, unknown>;

/** A message about one tool call, in no agent's dialect. */
export interface ToolCall extends Pick<CallRequest, 'tool' | 'cwd' | 'subagent' | 'ownFiles'> {
  input: ToolInput;
  /** The agent's own id for the call. Without one, its report is matched by the arguments that ran. */
  id?: string;
  /** For a call without an id, something that a second copy of the same message would share, such as its time. */
  stamp?: string;
  /** Set for a tool of an MCP server. */
  mcp?: { server: string; tool: string };
}

export interface ToolUse<Message extends ToolCall = ToolCall> extends HookContext {
  call: Call;
  message: Message;
}

/** Lets a tool call go ahead. */
export interface GoAhead {
  /** Arguments to replace; one that is undefined is taken out. */
  input?: ToolInput;
  note?: string;
  /** Leaves the agent's own prompt in place. */
  abstain?: boolean;
  /** Whether a person was asked. */
  reviewed?: boolean;
  /** Set where `airlock mcp` will take the call through the gate. */
  relayed?: boolean;
  edit?: ExpectedEdit;
  ticket?: string;
}

/**
 * `landed` is set where nothing was refused: the tool must not run because Airlock has done its work.
 * `endsTurn` is set where the agent is to stop altogether, if it has a way to.
 */
export type ToolAnswer = { stop: string; landed?: boolean; endsTurn?: boolean } | GoAhead;

export interface Tool<Message extends ToolCall = ToolCall> {
  /** The arguments that hold file contents, which the diff shows and the trace's arguments leave out. */
  contents?: string[];
  use(use: ToolUse<Message>): Promise<ToolAnswer>;
}

export const anyPath = z.string().refine((path) => !isImpossiblePath(path), 'no file can have this path');
export const absolutePath = anyPath.refine(isAbsolute, 'expected an absolute path');
export const conversationKey = z.string().min(1).max(200);

export function parseMessage<Message>(schema: z.ZodType<Message>, message: unknown): Message {
  const parsed = schema.safeParse(message);
  if (!parsed.success) throw new Refusal(`the hook message is malformed: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export function unknownEvent(event: string | undefined): Refusal {
  return new Refusal(`the hook message is of an unknown event, ${event}`);
}

export function subagentOf(id: string | undefined, kind = 'subagent'): ToolCall['subagent'] {
  return id === undefined ? undefined : { id, kind };
}

/** The whole of the arguments that the tool is to run with. */
export function finalInput({ input }: ToolCall, answer: GoAhead): ToolInput {
  return Object.fromEntries(
    Object.entries({ ...input, ...answer.input }).filter(([, value]) => value !== undefined),
  );
}

/**
 * The text that opens a conversation. Leave `session` out for an agent whose file tools refuse the session's
 * temporary folder.
 */
export function introduction(session?: Session): string {
  return [
    'Airlock governs this workspace. Some files are hidden from you, and a change may wait for the user, who can modify or deny it.',
    'Lines that start with "Airlock:" tell you what did not land as you wrote it. When something is denied, do not try another route.',
    session
      ? `Keep temporary files in ${session.makeTempFolder()}, which both your commands and your file tools can use.`
      : 'Only your commands can use /tmp.',
  ].join(' ');
}
