import { explain, type Session } from '../../gate';
import { Refusal } from '../../support/errors';
import { fromAirlock } from '../../support/text';
import type { Adapter, HookContext } from '../adapter';
import { commandEscape, fileEscape } from '../common/escapes';
import { afterTool, beforeTool, endConversation, judgeFor } from '../common/exchange';
import { isRepeatedEvent } from '../common/repeats';
import { sendAgain } from '../common/resend';
import { introduction, parseMessage, type ToolCall, unknownEvent } from '../common/tool-call';
import { answerTurnEnd } from '../common/turn-end';
import { isStatelessCommand } from '../common/wrappers';
import { callOf, decision, folderOf, hookMessage, type HookMessage, mcpCallOf, targetOf } from './messages';
import { AGENT, BLOCKING_EVENTS, ownFilesOf } from './settings';
import { SHELL, tools } from './tools';

/** These match in Claude Code's spelling too, because Cursor also loads Claude Code's hook lines. */
const REPORTING_EVENTS =
  /^(postToolUse(Failure)?|session(Start|End)|beforeSubmitPrompt|UserPromptSubmit|stop)$/i;
const IGNORED_EVENTS = /^(subagentStop|preCompact|after[A-Z]\w+)$/;
const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ['Read', 'read'],
  ['Write', 'write'],
  ['Delete', 'write'],
]);

/** Whether a session has had a message by Cursor's own hook lines, which alone bring the second events. */
class OwnHookLines {
  wereHeard = false;
}

/** Cursor may block on a reply that holds no decision, so there is no way to give no opinion. */
const noOpinion = (event: string): object =>
  BLOCKING_EVENTS.includes(event) ? decision({}) : event === 'beforeSubmitPrompt' ? { continue: true } : {};

/** Finds the session in the first governed folder of Cursor's window. */
async function sessionOf(sent: HookMessage, context: HookContext): Promise<Session | null> {
  const { conversation_id: key, workspace_roots: roots } = sent;
  for (const root of roots) {
    const session = await context.sessionFor(AGENT, key, root);
    if (session) return session;
  }
  const folder = folderOf(sent, roots[0] ?? context.gate.folders.home);
  return context.sessionFor(AGENT, key, folder, targetOf(sent));
}

async function decide(message: ToolCall, session: Session, context: HookContext): Promise<object> {
  const isMcp = message.tool.startsWith('MCP:');
  if ((isMcp || message.tool === SHELL) && !session.attachments.of(OwnHookLines).wereHeard)
    throw new Refusal("Cursor's own hooks are needed for it. Run `airlock init --agent cursor`.");
  // Only beforeMCPExecution names the server.
  if (isMcp) return decision({});
  const answer = await beforeTool(tools, session, message, context);
  if ('stop' in answer) return decision(answer);
  const final = answer.ticket ? answer : await sendAgain(session, message, answer, context);
  // Cursor passes a message on only with a denial, so a note waits for the report on the call.
  if (!('stop' in final) && final.note) session.news.add(null, final.note.replace(/^Airlock: /, ''));
  return decision(final, message);
}

/** Gives the reply to a report on a call: the notes that wait, and then `last`. */
function afterNotes(last: string | undefined, session: Session, { signal }: HookContext): object {
  const notes = session.news.unheardBy(null, signal).deliver().map(fromAirlock);
  return { additional_context: [...notes, last].filter(Boolean).join('\n') || undefined };
}

/** Cursor sends a second event just before a command or a read. It shows whether the reply to the first was heeded. */
function checkAgain(
  sent: HookMessage,
  { cwd, ownFiles }: Pick<ToolCall, 'cwd' | 'ownFiles'>,
  session: Session,
  context: HookContext,
): object {
  if (context.gate.isPaused(session)) return decision({});
  if (sent.hook_event_name === 'beforeShellExecution') {
    if (isStatelessCommand(context.launcher(), sent.command)) return decision({});
    throw new Refusal('Cursor was about to run this command outside the sandbox.');
  }
  if (sent.file_path === undefined) throw new Refusal('the hook message names no file');
  const judge = judgeFor(session, { tool: 'Read', input: {}, cwd, ownFiles }, context);
  const verdict = judge.access({ action: 'read', target: sent.file_path, cwd });
  if (verdict.effect === 'deny') throw new Refusal(`${explain(verdict)}.`);
  return decision({});
}

/** Cursor has no way to stop a turn, so after an escape the model is told to, and its calls are denied. */
async function report(message: ToolCall, session: Session, context: HookContext): Promise<object> {
  const mismatch = await afterTool(session, message, undefined, context);
  const isWrapped = (command: string): boolean => isStatelessCommand(context.launcher(), command);
  const escape = await (message.tool === SHELL
    ? commandEscape(session, message, isWrapped, context)
    : fileEscape(session, message, FILE_TOOLS.get(message.tool), context));
  return afterNotes(escape ?? mismatch, session, context);
}

/** Cursor runs Claude Code's hook line too, and a turn that was stopped by hand or by an error takes no follow-up. */
async function endTurn(sent: HookMessage, context: HookContext): Promise<object | null> {
  if (!context.line.startsWith(`${AGENT} `) || sent.status !== 'completed') return null;
  const turn = { agent: AGENT, key: sent.conversation_id, cwd: context.gate.folders.home, closing: null };
  return answerTurnEnd({ ...turn, goOn: (reason) => ({ followup_message: reason }) }, context);
}

export function createAdapter(): Adapter {
  return {
    hasOwnMark: (message) => 'cursor_version' in message,

    async answer(raw, context) {
      const sent = parseMessage(hookMessage, raw);
      const { hook_event_name: event } = sent;
      if (IGNORED_EVENTS.test(event)) return {};
      if (!BLOCKING_EVENTS.includes(event) && !REPORTING_EVENTS.test(event)) throw unknownEvent(event);
      if (event === 'sessionEnd') return (await endConversation(AGENT, sent.conversation_id, context)) ?? {};

      if (event === 'stop') return (await endTurn(sent, context)) ?? {};

      const session = await sessionOf(sent, context);
      if (!session) return noOpinion(event);
      if (context.line.startsWith(`${AGENT} `)) session.attachments.of(OwnHookLines).wereHeard = true;
      const cwd = folderOf(sent, session.workspace.root);
      const ownFiles = ownFilesOf(context.gate.folders.home, sent.workspace_roots);
      switch (event) {
        case 'preToolUse':
          return decide({ ...callOf(raw, cwd), ownFiles }, session, context);
        case 'beforeMCPExecution':
          return decide(mcpCallOf(raw, cwd), session, context);
        case 'beforeShellExecution':
        case 'beforeReadFile':
          return checkAgain(sent, { cwd, ownFiles }, session, context);
        case 'sessionStart':
          return { additional_context: introduction(session) };
        case 'postToolUse':
          return report({ ...callOf(raw, cwd), ownFiles }, session, context);
        case 'postToolUseFailure': {
          const mismatch = await afterTool(session, callOf(raw, cwd), sent.error_message, context);
          return afterNotes(mismatch, session, context);
        }
        default:
          if (!isRepeatedEvent(session, event, sent.generation_id))
            await context.gate.prompted(session, sent.prompt);
          return noOpinion(event);
      }
    },

    failure: (event, reason) =>
      REPORTING_EVENTS.test(event ?? '')
        ? { continue: true }
        : decision({ stop: `Airlock denied this call: ${reason}` }),
  };
}
