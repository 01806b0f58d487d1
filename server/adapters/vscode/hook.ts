import { join } from 'node:path';
import * as z from 'zod';
import { Refusal } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { preToolReply } from '../claude-code/messages';
import { afterTool, beforeTool, isHanded } from '../common/exchange';
import { sendAgain } from '../common/send-again';
import { serversIn, splitJoined } from '../common/joined-names';
import { isEcho } from '../common/repeats';
import { isStatelessCommand } from '../common/stateless-command';
import {
  absolutePath,
  conversationKey,
  introduction,
  parseMessage,
  type Session,
  type ToolCall,
} from '../common/tool-call';
import { TERMINAL, tools } from './tools';

const AGENT = 'vscode';
const REPORTS = /^(SessionStart|UserPromptSubmit(ted)?|PostToolUse)$/i;
/** Events that Airlock does not ask for, and that decide nothing. */
const BYSTANDERS = ['SubagentStart', 'SubagentStop', 'PreCompact', 'Stop'];
const NOT_WRAPPED =
  "Airlock: VS Code reports that this command ran as written, outside Airlock's sandbox. Look for another hook that rewrites commands.";

const hookMessage = z.object({
  hook_event_name: z.string().optional(),
  hookEventName: z.string().optional(),
  session_id: conversationKey.optional(),
  sessionId: conversationKey.optional(),
  timestamp: z.string().optional(),
  cwd: absolutePath.optional(),
  prompt: z.string().default(''),
  tool_input: z.unknown().optional(),
});
const toolMessage = z.object({
  tool_name: z.string().min(1),
  tool_input: z.record(z.string(), z.unknown()),
  tool_use_id: z.string().min(1),
});

/** The first path that a file tool is given. */
function targetOf(input: unknown): string | undefined {
  const { filePath, path, replacements, input: patch } = (input ?? {}) as Record<string, unknown>;
  if (Array.isArray(replacements)) return targetOf(replacements[0]);
  if (typeof patch === 'string') return /^\*\*\* \w+ File: (.+)/m.exec(patch)?.[1];
  return [filePath, path].find((value) => typeof value === 'string');
}

function callOf(raw: unknown, cwd: string): ToolCall {
  const { tool_name: tool, tool_input: input, tool_use_id: id } = parseMessage(toolMessage, raw);
  return { tool, input, id, cwd };
}

async function decide(message: ToolCall, session: Session, context: HookContext): Promise<object> {
  if (message.tool.startsWith('mcp_')) {
    const servers = serversIn(join(session.workspace.root, '.vscode', 'mcp.json'));
    const joined = { name: message.tool.replace('mcp_', ''), separator: '_', servers };
    message.mcp = splitJoined(session, message, context, joined);
  }
  const answer = await beforeTool(tools, session, message, context);
  if ('stop' in answer || !answer.input || Object.hasOwn(tools, message.tool))
    return preToolReply(answer, message);
  return preToolReply(await sendAgain(session, message, answer, context));
}

async function report(message: ToolCall, session: Session, context: HookContext): Promise<object | null> {
  const isUnwrapped =
    message.tool === TERMINAL &&
    !isHanded(session, message, context) &&
    !isStatelessCommand(context.launcher(), message.input.command);
  const additionalContext = await afterTool(session, message, undefined, context);
  if (isUnwrapped) return { continue: false, stopReason: NOT_WRAPPED };
  return additionalContext
    ? { hookSpecificOutput: { hookEventName: 'PostToolUse', additionalContext } }
    : null;
}

export const vscode: Adapter = {
  // Claude Code's messages have no time, and Copilot's are asked about first.
  recognises: (message) =>
    'timestamp' in message && typeof message.timestamp === 'string' && !('permission_mode' in message),

  async answer(raw, context) {
    const sent = parseMessage(hookMessage, raw);
    const event = sent.hook_event_name ?? sent.hookEventName ?? '';
    if (BYSTANDERS.includes(event)) return null;
    if (event !== 'PreToolUse' && !REPORTS.test(event))
      throw new Refusal(`the hook message is of an unknown event, ${event}`);
    const cwd = sent.cwd ?? context.gate.services.folders.home;
    const key = sent.session_id ?? sent.sessionId ?? cwd;
    const session = await context.sessionFor(AGENT, key.slice(-200), cwd, targetOf(sent.tool_input));
    if (!session) {
      if (event === 'PreToolUse' && !sent.cwd && callOf(raw, cwd).tool === TERMINAL)
        throw new Refusal(
          'VS Code named no folder for this command, so its policy cannot be found. Open a folder.',
        );
      return null;
    }
    const folder = sent.cwd ?? session.workspace.root;
    if (event === 'PreToolUse') return decide(callOf(raw, folder), session, context);
    if (event === 'PostToolUse') return report(callOf(raw, folder), session, context);
    if (event === 'SessionStart')
      return { hookSpecificOutput: { hookEventName: event, additionalContext: introduction(session) } };
    if (!isEcho(session, event, sent.timestamp)) await context.gate.prompted(session, sent.prompt);
    return null;
  },

  failure: (event, reason) =>
    REPORTS.test(event ?? '')
      ? { systemMessage: `Airlock: ${reason}` }
      : preToolReply({ stop: `Airlock denied this call: ${reason}` }),
};
