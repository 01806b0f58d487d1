import type { Session } from '../../gate';
import type { HookContext } from '../adapter';
import { commandEscape, fileEscape } from '../common/escapes';
import { endOfTurn } from '../common/replies';
import { isWrapper, wrappedCommand } from '../common/wrappers';
import { isGuarded } from './guard';
import { type ClaudeCall, EDIT_TOOLS, SHELL_TOOLS, shellOf, type ToolMessage } from './messages';

/** Whether the command ran. A failed one ran only if it has an exit status, and that status is not the guard's own. */
function hasRun({ hook_event_name: event, error = '' }: ToolMessage): boolean {
  return (
    event === 'PostToolUse' || (error.startsWith('Exit code') && !/^Exit code (77|125)\nAirlock/.test(error))
  );
}

/** Whether the report may have come before the command has reached the guard. */
function isInBackground({ tool_name, tool_input, tool_response: response }: ToolMessage): boolean {
  const wasMoved = typeof response === 'object' && response !== null && 'backgroundTaskId' in response;
  return tool_name !== 'Bash' || tool_input.run_in_background === true || wasMoved;
}

async function escapeOf(
  message: ClaudeCall,
  session: Session,
  context: HookContext,
): Promise<string | undefined> {
  const { tool, id = '', sent } = message;
  if (!hasRun(sent)) return undefined;
  if (EDIT_TOOLS.includes(tool)) return fileEscape(session, message, 'write', context);
  if (!SHELL_TOOLS.includes(tool)) return undefined;
  // A guarded command is reported with its original text, so only an unused ticket shows that it escaped.
  const isTicketed = context.gate.escapes.known(session)?.tickets.has(id);
  if (shellOf(tool) === 'bash' && isGuarded(sent, context) && (!isTicketed || isInBackground(sent)))
    return undefined;
  const wrap = (ticket: string): string => wrappedCommand(context.launcher(), ticket, shellOf(tool));
  return commandEscape(session, message, (command) => isWrapper(command, wrap), context);
}

/** Gives the reply to a report on a call that ran in a form that was not admitted, and null for any other call. */
export async function escapeReply(
  message: ClaudeCall,
  session: Session,
  context: HookContext,
): Promise<object | null> {
  const stop = await escapeOf(message, session, context);
  if (!stop) return null;
  const { hook_event_name: hookEventName } = message.sent;
  const updatedToolOutput = { stdout: stop, stderr: '', interrupted: false };
  const isReplaced =
    message.tool !== 'Monitor' && SHELL_TOOLS.includes(message.tool) && hookEventName === 'PostToolUse';
  return {
    ...endOfTurn({ stop, endsTurn: true }),
    hookSpecificOutput: isReplaced ? { hookEventName, updatedToolOutput } : undefined,
  };
}
