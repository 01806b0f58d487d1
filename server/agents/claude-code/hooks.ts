import type { Session } from '../../gate';
import { SHELL_EVENT } from '../../protocol/run';
import { hasEscaped } from '../../support/escaped-agents';
import type { Adapter, HookContext } from '../adapter';
import { afterTool, beforeTool, endConversation, judgeFor } from '../common/exchange';
import { prefixedTool } from '../common/mcp-names';
import { waitForOtherHooks } from '../common/other-hooks/answer-last';
import { endOfTurn, failureReply, PERMISSION_GIVEN, preToolReply, withContext } from '../common/replies';
import { introduction, parseMessage, subagentOf, unknownEvent } from '../common/tool-call';
import { answerTurnEnd, blockStop, startTurn } from '../common/turn-end';
import { escapeReply } from './escapes';
import { answerGuard, installGuard, isGuarded } from './guard';
import { type ClaudeCall, EDIT_TOOLS, hookMessage, SHELL_TOOLS, toolMessage } from './messages';
import { type OwnSetUp, ownSetUp } from './other-hooks';
import { ownRules, ruleAgainstWrapper } from './rules';
import { withoutHidden } from './search';
import { AGENT, configurationOf, ownFiles } from './settings';
import { tools } from './tools';

const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'Stop',
  'SessionEnd',
];
/** Events that Airlock does not ask for, and that decide nothing. */
const IGNORED_EVENTS = ['SubagentStart', 'SubagentStop', 'Notification', 'PreCompact'];
/** The policy judges these tools by their arguments, so no other hook may change those afterwards. */
const JUDGED_BY_ARGUMENTS = [...SHELL_TOOLS, ...EDIT_TOOLS, 'Read', 'Grep', 'Glob', 'WebFetch'];

/** Gives the path that a file tool was given. */
function targetOf(raw: unknown): string | undefined {
  const { file_path, notebook_path, path } = toolMessage.safeParse(raw).data?.tool_input ?? {};
  return [file_path, notebook_path, path].find((value) => typeof value === 'string');
}

function callOf(raw: unknown): ClaudeCall {
  const sent = parseMessage(toolMessage, raw);
  const { tool_name: tool, tool_input: input, tool_use_id: id, cwd, agent_id, agent_type } = sent;
  const subagent = subagentOf(agent_id, agent_type);
  const mcp = prefixedTool(tool, sent.mcp_server?.name);
  return { sent, tool, input, id, cwd, subagent, mcp, ownFiles: ownFiles(sent) };
}

/**
 * The wrapper confines a command more surely than the guard, which Claude Code must load first. So a command is left
 * to the guard only where something of the user's must see it as the model wrote it.
 */
function isForGuard(
  { tool, sent }: ClaudeCall,
  own: OwnSetUp,
  session: Session,
  context: HookContext,
): boolean {
  const { folders } = context.gate;
  // From inside Claude Code's own sandbox the guard cannot ask the daemon.
  if (tool !== 'Bash' || own.isSandboxed || !isGuarded(sent, context) || hasEscaped(folders, AGENT))
    return false;
  if (own.rivals.length > 0 || own.isAudited) return true;
  const rules = ownRules(configurationOf(sent), session.workspace.root, folders.home);
  return rules.length > 0 && ruleAgainstWrapper(rules, context.launcher()) !== undefined;
}

const HANGING_MESSAGE =
  'Airlock: if a command seems to hang, its changes wait in VS Code or `airlock review`';

class WaitingHint {
  isGiven = false;
}

/**
 * Claude Code's full-screen view hides a running command's output, where a review is announced, and no hook runs
 * meanwhile. So the person is told beforehand, at the session's first prompt.
 */
function waitingHint(session: Session): object | null {
  const hint = session.attachments.of(WaitingHint);
  // In a draft, no ordinary command waits.
  if (hint.isGiven || session.draft) return null;
  hint.isGiven = true;
  return { systemMessage: HANGING_MESSAGE };
}

async function decide(message: ClaudeCall, session: Session, context: HookContext): Promise<object> {
  const own = ownSetUp(message.sent, session, context);
  const others = own.rivals;
  message.isLeftToGuard = isForGuard(message, own, session, context);
  message.hasRivals = others.length > 0;
  message.isSandboxed = own.isSandboxed;
  const answer = await beforeTool(tools, session, message, context);
  if ('stop' in answer) return { ...preToolReply(answer), ...endOfTurn(answer) };
  const mustRestateArguments = JUDGED_BY_ARGUMENTS.includes(message.tool) || answer.reviewed;
  if (
    others.length === 0 ||
    !mustRestateArguments ||
    (message.isLeftToGuard && answer.ticket) ||
    context.gate.isPaused(session)
  )
    return preToolReply(answer, message);
  await waitForOtherHooks(session, others, context);
  return preToolReply({ ...answer, input: answer.input ?? {} }, message);
}

async function report(message: ClaudeCall, session: Session, context: HookContext): Promise<object | null> {
  const { hook_event_name: hookEventName, tool_response, error = 'the tool failed' } = message.sent;
  const failure = hookEventName === 'PostToolUse' ? undefined : error;
  const additionalContext = await afterTool(session, message, failure, context);
  const escape = await escapeReply(message, session, context);
  if (escape) return escape;
  const listing =
    message.tool === 'Glob' && withoutHidden(judgeFor(session, message, context), tool_response, message.cwd);
  if (listing) return { hookSpecificOutput: { hookEventName, updatedToolOutput: listing } };
  return withContext(hookEventName, additionalContext);
}

export function createAdapter(): Adapter {
  return {
    async answer(raw, context) {
      const { gate } = context;
      const sent = parseMessage(hookMessage, raw);
      const { hook_event_name: event, session_id, cwd, prompt } = sent;
      if (event === SHELL_EVENT) return answerGuard(raw, context);
      if (IGNORED_EVENTS.includes(event)) return null;
      if (!EVENTS.includes(event)) throw unknownEvent(event);
      if (event === 'SessionEnd') return endConversation(AGENT, session_id, context);
      if (event === 'Stop')
        return answerTurnEnd(
          { agent: AGENT, key: session_id, cwd, closing: sent.last_assistant_message, goOn: blockStop },
          context,
        );

      const session = await context.sessionFor(AGENT, session_id, cwd, targetOf(raw));
      if (!session) return null;
      switch (event) {
        case 'SessionStart':
          installGuard(sent, context);
          return withContext(event, introduction(session));
        case 'UserPromptSubmit': {
          const answers = withContext(event, await startTurn(session, prompt ?? '', context));
          return answers ? { ...answers, ...waitingHint(session) } : waitingHint(session);
        }
        case 'PreToolUse':
          return decide(callOf(raw), session, context);
        case 'PermissionRequest': {
          // Claude Code asks about some files whatever a hook has said. A person who has reviewed the edit is not
          // asked again.
          const { file_path } = callOf(raw).input;
          const edit = typeof file_path === 'string' ? gate.handed.editOf(session, file_path) : undefined;
          return edit?.isExact && edit.reviewed ? PERMISSION_GIVEN : null;
        }
        default:
          return report(callOf(raw), session, context);
      }
    },

    failure: (event = '', reason) =>
      event === SHELL_EVENT
        ? { stop: reason }
        : failureReply(reason, event === 'PreToolUse' || !EVENTS.includes(event)),
  };
}
