import * as z from 'zod';
import { Call, type CallRequest } from '../../gate/call';
import { Refusal } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { AGENT, hookMessage, preToolReply, toolMessage, type ToolMessage } from './messages';
import { ownFiles } from './own-files';
import { withoutHidden } from './search';
import { argumentsOf, useTool } from './tools';

type Session = Call['session'];

const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'SessionEnd',
];
/** Events that Airlock does not ask for, and that decide nothing. */
const BYSTANDERS = ['SubagentStart', 'SubagentStop', 'Stop', 'Notification', 'PreCompact'];

function parse<Message>(schema: z.ZodType<Message>, message: unknown): Message {
  const parsed = schema.safeParse(message);
  if (!parsed.success) throw new Refusal(`the hook message is malformed: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

/** The path that a file tool is given. */
function targetOf(raw: unknown): string | undefined {
  const { file_path, notebook_path, path } = toolMessage.safeParse(raw).data?.tool_input ?? {};
  return [file_path, notebook_path, path].find((value) => typeof value === 'string');
}

function introduction(session: Session): string {
  return [
    'Airlock governs this workspace. Some files are hidden from you, and a change may wait for the user, who can modify or deny it.',
    'Lines that start with "Airlock:" tell you what did not land as you wrote it. When something is denied, do not try another route.',
    `Keep temporary files in ${session.makeTempFolder()}, which both your commands and your file tools can use.`,
  ].join(' ');
}

function requestOf(message: ToolMessage, signal: AbortSignal): CallRequest {
  const { tool_name, cwd, agent_id, agent_type } = message;
  const subagent = agent_id === undefined ? undefined : { id: agent_id, kind: agent_type ?? 'subagent' };
  return { tool: tool_name, args: argumentsOf(message), cwd, subagent, signal, ownFiles: ownFiles(message) };
}

async function beforeTool(message: ToolMessage, session: Session, context: HookContext): Promise<object> {
  const { call, news } = await context.gate.begin(session, requestOf(message, context.signal));
  const answer = await useTool({ ...context, call, message });
  const withNews = (text?: string): string =>
    [...news.map((one) => `Airlock: ${one}`), text].filter(Boolean).join('\n');
  return preToolReply(
    message.tool_input,
    'stop' in answer
      ? { stop: withNews(answer.stop) }
      : { ...answer, note: withNews(answer.note) || undefined },
  );
}

async function afterTool(
  message: ToolMessage,
  session: Session,
  { gate, signal }: HookContext,
): Promise<object | null> {
  const { hook_event_name: hookEventName, tool_use_id, tool_name, tool_response } = message;
  const error = hookEventName === 'PostToolUse' ? undefined : (message.error ?? 'the tool failed');
  const additionalContext = await gate.handed.finished(session, tool_use_id, error);
  const listing =
    tool_name === 'Glob' &&
    withoutHidden(new Call(gate.services, session, requestOf(message, signal)), tool_response);
  if (listing) return { hookSpecificOutput: { hookEventName, updatedToolOutput: listing } };
  return additionalContext ? { hookSpecificOutput: { hookEventName, additionalContext } } : null;
}

export const claudeCode: Adapter = {
  async answer(raw, context) {
    const { gate } = context;
    const { hook_event_name: event, session_id, cwd, prompt } = parse(hookMessage, raw);
    if (BYSTANDERS.includes(event)) return null;
    if (!EVENTS.includes(event)) throw new Refusal(`the hook message is of an unknown event, ${event}`);
    if (event === 'SessionEnd') {
      const open = gate.services.sessions.find(AGENT, session_id);
      if (open) await gate.end(open, 'the agent ended it');
      return null;
    }

    const session = await context.sessionFor(AGENT, session_id, cwd, targetOf(raw));
    if (!session) return null;
    switch (event) {
      case 'SessionStart':
        return { hookSpecificOutput: { hookEventName: event, additionalContext: introduction(session) } };
      case 'UserPromptSubmit':
        await gate.prompted(session, prompt ?? '');
        return null;
      case 'PreToolUse':
        return beforeTool(parse(toolMessage, raw), session, context);
      case 'PermissionRequest': {
        // Claude Code asks about some files whatever a hook has said, and a person answers only once.
        const { file_path } = parse(toolMessage, raw).tool_input;
        if (typeof file_path !== 'string' || !gate.handed.isApproved(session, file_path)) return null;
        return { hookSpecificOutput: { hookEventName: event, decision: { behavior: 'allow' } } };
      }
      default:
        return afterTool(parse(toolMessage, raw), session, context);
    }
  },

  failure(event, reason) {
    const decidesNothing = event !== undefined && event !== 'PreToolUse' && EVENTS.includes(event);
    return decidesNothing
      ? { systemMessage: `Airlock: ${reason}` }
      : preToolReply({}, { stop: `Airlock denied this call: ${reason}` });
  },
};
