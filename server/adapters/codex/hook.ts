import { resolve } from 'node:path';
import { Refusal } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { afterTool, beforeTool, endConversation, sessionReaching } from '../common/exchange';
import { withHyphens } from '../common/mcp-names';
import { failureReply, PERMISSION_GIVEN, withContext } from '../common/replies';
import { finalInput, introduction, parseMessage, type Session, unknownEvent } from '../common/tool-call';
import { pathsInPatch } from '../patch/parse';
import { conversationOf } from './conversation';
import { AGENT, callOf, type CodexCall, codexReply, type HookMessage, hookMessage } from './messages';
import { needsNoPrompt, tools } from './tools';
import { turnOf } from './turn';

const TOOL_EVENTS = ['PreToolUse', 'PermissionRequest', 'PostToolUse'];
const OTHER_EVENTS = ['SessionStart', 'UserPromptSubmit', 'Stop', 'SubagentStop', 'SessionEnd'];
/** Events that Airlock does not ask for, and that decide nothing. */
const BYSTANDERS = ['SubagentStart', 'PreCompact', 'PostCompact', 'Interrupt'];

const NETWORK_NOTICE =
  "Airlock: commands run in Airlock's sandbox, where the policy decides which hosts they reach, though Codex's own allows none.";

/** The places that a call reaches into. */
function targetsOf({ tool, input, cwd }: CodexCall): string[] {
  const paths =
    tool === 'apply_patch' && typeof input.command === 'string' ? pathsInPatch(input.command) : [];
  if (tool === 'view_image' && typeof input.path === 'string') paths.push(input.path);
  return [cwd, ...paths.map((path) => resolve(cwd, path))];
}

async function decide(call: CodexCall, session: Session, context: HookContext): Promise<object | null> {
  if (call.sent.tool_target_is_remote)
    throw new Refusal('it changes files on another machine, which Airlock cannot see');
  call.mcp = withHyphens(session, call, context);
  const answer = await beforeTool(tools, session, call, context);
  const reply = codexReply(answer, call);
  const conversation = conversationOf(session);
  if ('stop' in answer) return reply;
  if (needsNoPrompt(session, call, answer)) conversation.answerFor(call, finalInput(call, answer));
  if (!answer.ticket || !call.turn.offline || conversation.toldOfNetwork) return reply;
  conversation.toldOfNetwork = true;
  return { ...reply, systemMessage: NETWORK_NOTICE };
}

async function report(call: CodexCall, session: Session, context: HookContext): Promise<object | null> {
  const conversation = conversationOf(session);
  conversation.takeAnswer(call);
  conversation.unheard.get(call.id)?.();
  conversation.unheard.delete(call.id);
  // Codex reports only on a patch that it has applied.
  return withContext('PostToolUse', await afterTool(session, call, undefined, context));
}

async function answerTool(event: string, call: CodexCall, context: HookContext): Promise<object | null> {
  const sender = { agent: AGENT, key: call.sent.session_id, cwd: call.turn.folder ?? call.sent.cwd };
  const session = await sessionReaching(context, sender, targetsOf(call));
  if (!session) return null;
  if (event === 'PreToolUse') return decide(call, session, context);
  if (event === 'PostToolUse') return report(call, session, context);
  return conversationOf(session).takeAnswer(call) ? PERMISSION_GIVEN : null;
}

/** A model that is about to stop first waits for the reviews of its commands, and goes on if there is news. */
async function beforeStop(sent: HookMessage, { gate, signal }: HookContext): Promise<object | null> {
  const session = gate.services.sessions.find(AGENT, sent.session_id);
  const news = (await session?.takeNews(sent.agent_id ?? null, signal)) ?? [];
  return news.length > 0
    ? { decision: 'block', reason: news.map((one) => `Airlock: ${one}`).join('\n') }
    : null;
}

export const codex: Adapter = {
  async answer(raw, context) {
    const sent = parseMessage(hookMessage, raw);
    const { hook_event_name: event, session_id, cwd } = sent;
    if (BYSTANDERS.includes(event)) return null;
    if (TOOL_EVENTS.includes(event)) return answerTool(event, callOf(raw, turnOf(sent)), context);
    if (!OTHER_EVENTS.includes(event)) throw unknownEvent(event);
    if (event === 'SessionEnd') return endConversation(AGENT, session_id, context);
    if (event.endsWith('Stop')) return beforeStop(sent, context);

    const session = await context.sessionFor(AGENT, session_id, cwd);
    if (session && event === 'SessionStart') return withContext(event, introduction(session));
    // A subagent's task comes as a prompt too.
    if (session && sent.agent_id === undefined) await context.gate.prompted(session, sent.prompt ?? '');
    return null;
  },

  failure: (event = '', reason) =>
    failureReply(reason, event === 'PreToolUse' || ![...TOOL_EVENTS, ...OTHER_EVENTS].includes(event)),
};
