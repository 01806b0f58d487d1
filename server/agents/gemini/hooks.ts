import { LRUCache } from 'lru-cache';
import type { Session } from '../../gate';
import type { Adapter, HookContext } from '../adapter';
import { afterTool, beforeTool, endConversation } from '../common/exchange';
import { digestOf, isRepeatedEvent } from '../common/repeats';
import { endOfTurn, failureReply, withContext } from '../common/replies';
import { finalInput, introduction, parseMessage, type ToolInput, unknownEvent } from '../common/tool-call';
import { answerTurnEnd, startTurn } from '../common/turn-end';
import { callOf, type GeminiCall, hookMessage, targetOf } from './messages';
import { escapeOf, hasOtherHooks } from './other-hooks';
import { AGENT, SHELL_TOOL } from './settings';
import { RunningSubagents } from './subagents';
import { SEARCH_TOOLS, SUBAGENT_TOOL, tools } from './tools';

const TOOL_EVENTS = ['BeforeTool', 'AfterTool'];
const SESSION_EVENTS = ['SessionStart', 'BeforeAgent', 'AfterAgent', 'SessionEnd'];
/** Events that Airlock does not ask for, and that decide nothing. */
const IGNORED_EVENTS = ['Notification', 'PreCompress', 'BeforeModel', 'AfterModel', 'BeforeToolSelection'];
/** A subagent gives its answer with this tool, which does nothing else. */
const ANSWER_TOOL = 'complete_task';
/** Without a terminal, it puts what a hook said at the start before the user's own words. */
const ADDED_CONTEXT = /^<hook_context>.*?<\/hook_context>\s*/s;
const REMEMBERED_CALLS = 200;

/**
 * The calls that were let through, with the arguments that run. The model can be told things only in the replies
 * to their reports.
 */
class StartedCalls {
  readonly byKey = new LRUCache<string, { message: GeminiCall; note?: string }>({ max: REMEMBERED_CALLS });
}

/** Calls have no id, so they are known by their arguments. A search adds `context` to its own as it runs. */
function keyOf({ tool, cwd }: GeminiCall, input: ToolInput): string {
  return digestOf(
    { tool, cwd, input },
    SEARCH_TOOLS.includes(tool) ? { ...input, context: undefined } : input,
  );
}

const deny = (reason: string): object => ({ decision: 'deny', reason });

async function admit(message: GeminiCall, session: Session, context: HookContext): Promise<object> {
  // A subagent cannot start another.
  if (message.tool !== SUBAGENT_TOOL) message.subagent = session.attachments.of(RunningSubagents).current;
  const answer = await beforeTool(tools, session, message, context);
  if ('stop' in answer) return { ...deny(answer.stop), ...endOfTurn(answer) };

  const input = finalInput(message, answer);
  const key = keyOf(message, input);
  const calls = session.attachments.of(StartedCalls).byKey;
  // A repeated message gets the earlier answer and sets no filter of its own. During a pause, nothing is filtered.
  const filterResult =
    message.filterResult ?? (answer.abstain ? undefined : calls.get(key)?.message.filterResult);
  calls.set(key, { message: { ...message, input, filterResult }, note: answer.note });
  // Where hooks run side by side, an earlier one's arguments would run in place of those that were judged.
  const mustRestateArguments =
    answer.input ??
    ((!message.mcp || answer.reviewed) && hasOtherHooks(message, context) && !context.gate.isPaused(session));
  const hookSpecificOutput = mustRestateArguments
    ? { hookEventName: 'BeforeTool', tool_input: input }
    : undefined;
  return { decision: 'allow', hookSpecificOutput };
}

async function report(sent: GeminiCall, session: Session, context: HookContext): Promise<object | null> {
  const response = sent.sent.tool_response ?? {};
  const known = session.attachments.of(StartedCalls).byKey.get(keyOf(sent, sent.input));
  if (sent.tool === SUBAGENT_TOOL) session.attachments.of(RunningSubagents).end();
  const stop = known && sent.tool !== SHELL_TOOL ? undefined : await escapeOf(sent, session, context);
  if (stop) return { ...deny(stop), ...endOfTurn({ stop, endsTurn: true }) };
  if (!known && SEARCH_TOOLS.includes(sent.tool))
    return deny('Airlock withheld this result, because it did not see the search start. Search again.');

  const message = known?.message ?? sent;
  const mismatch = await afterTool(session, message, response.error?.message, context);
  const notes = [known?.note, mismatch].filter(Boolean);
  // A denial is the one way to replace a result, and to add to an error.
  const instead =
    message.filterResult?.(response) ?? (notes.length > 0 ? response.error?.message : undefined);
  if (instead !== undefined) return deny([instead, ...notes].join('\n'));
  return withContext('AfterTool', notes.join('\n'));
}

export function createAdapter(): Adapter {
  return {
    hasOwnMark: (message) =>
      'hook_event_name' in message &&
      typeof message.hook_event_name === 'string' &&
      /^(Before|After)(Tool|Agent)$/.test(message.hook_event_name),

    async answer(raw, context) {
      const sent = parseMessage(hookMessage, raw);
      const { hook_event_name: event, session_id, cwd, prompt, timestamp } = sent;
      if (IGNORED_EVENTS.includes(event)) return null;
      if (event === 'SessionEnd') return endConversation(AGENT, session_id, context);
      if (event === 'AfterAgent')
        return answerTurnEnd(
          {
            agent: AGENT,
            key: session_id,
            cwd,
            closing: sent.prompt_response,
            goOn: deny,
          },
          context,
        );
      const message = TOOL_EVENTS.includes(event) ? callOf(raw) : undefined;
      if (!message && !SESSION_EVENTS.includes(event)) throw unknownEvent(event);

      const session = await context.sessionFor(AGENT, session_id, cwd, message && targetOf(message));
      if (!session || message?.tool === ANSWER_TOOL) return null;
      if (message) return (event === 'BeforeTool' ? admit : report)(message, session, context);
      if (event === 'SessionStart') return withContext(event, introduction());
      if (isRepeatedEvent(session, event, timestamp)) return null;
      session.attachments.of(RunningSubagents).forgetAll();
      return withContext(event, await startTurn(session, prompt?.replace(ADDED_CONTEXT, '') ?? '', context));
    },

    failure(event = '', reason) {
      if (SESSION_EVENTS.includes(event)) return failureReply(reason, false);
      return event === 'AfterTool'
        ? deny(`The tool has run, but Airlock could not check its result: ${reason}`)
        : deny(`Airlock denied this call: ${reason}`);
    },
  };
}
