import { join } from 'node:path';
import * as z from 'zod';
import type { Session } from '../../gate';
import { Refusal } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { serversIn } from '../common/agent-files';
import { commandEscape, fileEscape } from '../common/escapes';
import { afterTool, beforeTool, sessionReaching } from '../common/exchange';
import { splitJoined } from '../common/mcp-names';
import { pathsInPatch } from '../common/patch/parse';
import { isRepeatedEvent } from '../common/repeats';
import { failureReply, preToolReply, withContext } from '../common/replies';
import { sendAgain } from '../common/resend';
import {
  absolutePath,
  conversationKey,
  introduction,
  parseMessage,
  type ToolCall,
  unknownEvent,
} from '../common/tool-call';
import { answerTurnEnd, blockStop } from '../common/turn-end';
import { isStatelessCommand } from '../common/wrappers';
import { leadingFolderChange, startInVisibleFolder } from './first-folder';
import { AGENT } from './settings';
import { TERMINAL, tools } from './tools';
import { windowFolders } from './window';

const REPORTING_EVENTS = /^(SessionStart|UserPromptSubmit(ted)?|PostToolUse|(agent)?Stop)$/i;
/** Events that Airlock does not ask for, and that decide nothing. */
const IGNORED_EVENTS = ['SubagentStart', 'SubagentStop', 'PreCompact'];
const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ['read_file', 'read'],
  ...['create_file', 'replace_string_in_file', 'insert_edit_into_file', 'apply_patch'].map(
    (name) => [name, 'write'] as const,
  ),
]);

const hookMessage = z.object({
  hook_event_name: z.string().optional(),
  hookEventName: z.string().optional(),
  session_id: conversationKey.optional(),
  sessionId: conversationKey.optional(),
  timestamp: z.string().optional(),
  cwd: absolutePath.optional(),
  transcript_path: z.string().nullish(),
  prompt: z.string().default(''),
  tool_input: z.unknown().optional(),
});
const toolMessage = z.object({
  tool_name: z.string().min(1),
  tool_input: z.record(z.string(), z.unknown()),
  tool_use_id: z.string().min(1),
});

const goOn = (reason: string): object => ({
  hookSpecificOutput: { hookEventName: 'Stop', ...blockStop(reason) },
});

/** The paths that a file tool is given. */
function targetsOf(input: unknown): string[] {
  const { filePath, path, replacements, input: patch } = (input ?? {}) as Record<string, unknown>;
  if (Array.isArray(replacements)) return replacements.flatMap(targetsOf);
  if (typeof patch === 'string') return pathsInPatch(patch);
  return [filePath, path].filter((value) => typeof value === 'string');
}

function callOf(raw: unknown, cwd: string): ToolCall {
  const { tool_name: tool, tool_input: input, tool_use_id: id } = parseMessage(toolMessage, raw);
  return { tool, input, id, cwd };
}

async function decide(sent: ToolCall, session: Session, context: HookContext): Promise<object> {
  const message = sent.tool === TERMINAL ? startInVisibleFolder(sent, session, context) : sent;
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
  const additionalContext = await afterTool(session, message, undefined, context);
  const isWrapped = (command: string): boolean => isStatelessCommand(context.launcher(), command);
  const stopReason = await (message.tool === TERMINAL
    ? commandEscape(session, message, isWrapped, context)
    : fileEscape(session, message, FILE_TOOLS.get(message.tool), context));
  if (stopReason) return { continue: false, stopReason };
  return withContext('PostToolUse', additionalContext);
}

export function createAdapter(): Adapter {
  return {
    // Claude Code's messages have no time. Copilot CLI's do, but it comes earlier in the list of agents.
    hasOwnShape: (message) =>
      ('hook_event_name' in message || 'hookEventName' in message) &&
      'timestamp' in message &&
      !('permission_mode' in message),

    async answer(raw, context) {
      const sent = parseMessage(hookMessage, raw);
      const event = sent.hook_event_name ?? sent.hookEventName ?? '';
      if (IGNORED_EVENTS.includes(event)) return null;
      if (event !== 'PreToolUse' && !REPORTING_EVENTS.test(event)) throw unknownEvent(event);
      const cwd = sent.cwd ?? context.gate.folders.home;
      const key = (sent.session_id ?? sent.sessionId ?? cwd).slice(-200);
      const sender = { agent: AGENT, key, cwd };
      if (event === 'Stop') return answerTurnEnd({ ...sender, closing: null, goOn }, context);
      const move = leadingFolderChange(sent.tool_input, cwd);
      const session =
        (await sessionReaching(context, sender, move ? [move.folder] : targetsOf(sent.tool_input))) ??
        (await sessionReaching(context, sender, windowFolders(context, cwd, sent.transcript_path ?? '')));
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
      if (event === 'SessionStart') return withContext(event, introduction(session));
      if (!isRepeatedEvent(session, event, sent.timestamp)) await context.gate.prompted(session, sent.prompt);
      return null;
    },

    failure: (event = '', reason) => failureReply(reason, !REPORTING_EVENTS.test(event)),
  };
}
