import * as z from 'zod';
import type { Session } from '../../gate';
import { Refusal } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { commandEscape, fileEscape } from '../common/escapes';
import { afterTool, beforeTool, sessionReaching } from '../common/exchange';
import { pathsInPatch } from '../common/patch/parse';
import { isRepeatedEvent } from '../common/repeats';
import { failureReply, preToolReply, withContext } from '../common/replies';
import { sendAgain } from '../common/resend';
import { absolutePath, conversationKey, introduction, parseMessage, unknownEvent } from '../common/tool-call';
import { answerTurnEnd, blockStop } from '../common/turn-end';
import { leadingFolderChange, startInVisibleFolder } from './first-folder';
import { createHarnessAdapter, HARNESS } from './harness';
import { mcpNameOf } from './mcp-names';
import { ownFiles } from './own-files';
import { AGENT } from './settings';
import { RunningSubagents } from './subagents';
import { isTerminalLine, TERMINAL } from './terminal';
import { tools } from './tools';
import { type LocalCall, windowFolders } from './window';

const REPORTING_EVENTS = /^(SessionStart|UserPromptSubmit(ted)?|PostToolUse|(agent)?Stop)$/i;
/** Events that Airlock does not ask for, and that decide nothing. */
const IGNORED_EVENTS = ['SubagentStart', 'SubagentStop', 'PreCompact'];
const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ...['read_file', 'view_image'].map((name) => [name, 'read'] as const),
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
type HookMessage = z.output<typeof hookMessage>;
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
  const { filePath, filePaths, path, replacements, input: patch } = (input ?? {}) as Record<string, unknown>;
  if (Array.isArray(replacements)) return replacements.flatMap(targetsOf);
  if (typeof patch === 'string') return pathsInPatch(patch);
  return [filePath, filePaths, path].flat().filter((value) => typeof value === 'string');
}

function callOf(raw: unknown, sent: HookMessage, session: Session, context: HookContext): LocalCall {
  const { tool_name: tool, tool_input: input, tool_use_id: id } = parseMessage(toolMessage, raw);
  const cwd = sent.cwd ?? session.workspace.root;
  const transcript = sent.transcript_path ?? '';
  return {
    tool,
    input,
    id,
    cwd,
    subagent: session.attachments.of(RunningSubagents).callerOf(tool, transcript),
    ownFiles: ownFiles(context.gate.folders.home, transcript, targetsOf(input)),
    folders: () => [...new Set([cwd, ...windowFolders(context, cwd, transcript)])],
  };
}

async function decide(sent: LocalCall, session: Session, context: HookContext): Promise<object> {
  const message =
    sent.tool === TERMINAL ? { ...sent, ...startInVisibleFolder(sent, session, context) } : sent;
  if (message.tool.startsWith('mcp_')) message.mcp = mcpNameOf(session, message, context);
  const answer = await beforeTool(tools, session, message, context);
  if ('stop' in answer || !answer.input || Object.hasOwn(tools, message.tool))
    return preToolReply(answer, message);
  return preToolReply(await sendAgain(session, message, answer, context));
}

async function report(message: LocalCall, session: Session, context: HookContext): Promise<object | null> {
  session.attachments.of(RunningSubagents).end(message.id);
  const additionalContext = await afterTool(session, message, undefined, context);
  const isWrapped = (command: string): boolean => isTerminalLine(context.launcher(), command);
  const stopReason = await (message.tool === TERMINAL
    ? commandEscape(session, message, isWrapped, context)
    : fileEscape(session, message, FILE_TOOLS.get(message.tool), context));
  if (stopReason) return { continue: false, stopReason };
  return withContext('PostToolUse', additionalContext);
}

export function createAdapter(): Adapter {
  const harness = createHarnessAdapter();
  const isOfHarness = (message: unknown, product: string): boolean =>
    product === HARNESS && message instanceof Object && harness.hasOwnShape?.(message) === true;
  return {
    hasOwnMark: isOfHarness,
    // Claude Code's messages have no time. Copilot CLI's do, but it comes earlier in the list of agents.
    hasOwnShape: (message) =>
      ('hook_event_name' in message || 'hookEventName' in message) &&
      'timestamp' in message &&
      !('permission_mode' in message),

    async answer(raw, context) {
      if (isOfHarness(raw, context.product)) return harness.answer(raw, context);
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
        if (event === 'PreToolUse' && !sent.cwd && parseMessage(toolMessage, raw).tool_name === TERMINAL)
          throw new Refusal(
            'VS Code named no folder for this command, so its policy cannot be found. Open a folder.',
          );
        return null;
      }
      if (event === 'PreToolUse') return decide(callOf(raw, sent, session, context), session, context);
      if (event === 'PostToolUse') return report(callOf(raw, sent, session, context), session, context);
      if (event === 'SessionStart') return withContext(event, introduction(session));
      if (isRepeatedEvent(session, event, sent.timestamp)) return null;
      const subagents = session.attachments.of(RunningSubagents);
      // A subagent's task comes as a prompt too, but it is not the user's.
      if (subagents.hasTask(sent.prompt, sent.transcript_path ?? '')) return null;
      subagents.forgetAll();
      await context.gate.prompted(session, sent.prompt);
      return null;
    },

    // The harness words a denial so that both understand it.
    failure: (event = '', reason) => harness.failure(event, reason) ?? failureReply(reason, false),
  };
}
