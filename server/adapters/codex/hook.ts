import { resolve } from 'node:path';
import { Refusal } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { afterTool, beforeTool, endConversation } from '../common/exchange';
import { finalInput, introduction, parseMessage, type Session } from '../common/tool-call';
import { conversationOf } from './conversation';
import {
  AGENT,
  callOf,
  type CodexCall,
  denial,
  type HookMessage,
  hookMessage,
  preToolReply,
  withContext,
} from './messages';
import { needsNoPrompt, tools } from './tools';
import { turnOf } from './turn';

const TOOL_EVENTS = ['PreToolUse', 'PermissionRequest', 'PostToolUse'];
const OTHER_EVENTS = ['SessionStart', 'UserPromptSubmit', 'Stop', 'SubagentStop', 'SessionEnd'];
/** Events that Airlock does not ask for, and that decide nothing. */
const BYSTANDERS = ['SubagentStart', 'PreCompact', 'PostCompact', 'Interrupt'];
const MAX_TARGETS = 100;

const NETWORK_NOTICE =
  "Airlock: commands run in Airlock's sandbox, where the policy decides which hosts they reach, though Codex's own allows none.";

/** The places that a call reaches into. */
function targetsOf({ tool, input, cwd }: CodexCall): string[] {
  const named =
    tool === 'apply_patch' ? String(input.command).matchAll(/^\*\*\* (?:\w+ File|Move to): (.+)$/gm) : [];
  const paths = [...named].slice(0, MAX_TARGETS).map(([, path = '']) => path.trim());
  if (tool === 'view_image') paths.push(String(input.path));
  return [cwd, ...paths.map((path) => resolve(cwd, path))];
}

async function sessionOf(call: CodexCall, context: HookContext): Promise<Session | null> {
  const { session_id, cwd } = call.sent;
  for (const target of targetsOf(call)) {
    const session = await context.sessionFor(AGENT, session_id, call.turn.folder ?? cwd, target);
    if (session) return session;
  }
  return null;
}

async function decide(call: CodexCall, session: Session, context: HookContext): Promise<object | null> {
  if (call.sent.tool_target_is_remote)
    throw new Refusal('it changes files on another machine, which Airlock cannot see');
  const answer = await beforeTool(tools, session, call, context);
  const reply = preToolReply(answer, call);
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
  const session = await sessionOf(call, context);
  if (!session) return null;
  if (event === 'PreToolUse') return decide(call, session, context);
  if (event === 'PostToolUse') return report(call, session, context);
  if (!conversationOf(session).takeAnswer(call)) return null;
  return { hookSpecificOutput: { hookEventName: event, decision: { behavior: 'allow' } } };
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
    if (!OTHER_EVENTS.includes(event)) throw new Refusal(`the hook message is of an unknown event, ${event}`);
    if (event === 'SessionEnd') return endConversation(AGENT, session_id, context);
    if (event.endsWith('Stop')) return beforeStop(sent, context);

    const session = await context.sessionFor(AGENT, session_id, cwd);
    if (session && event === 'SessionStart') return withContext(event, introduction(session));
    // A subagent's task comes as a prompt too.
    if (session && sent.agent_id === undefined) await context.gate.prompted(session, sent.prompt ?? '');
    return null;
  },

  failure(event, reason) {
    const decidesNothing = event !== 'PreToolUse' && [...TOOL_EVENTS, ...OTHER_EVENTS].includes(event ?? '');
    return decidesNothing
      ? { systemMessage: `Airlock: ${reason}` }
      : denial(`Airlock denied this call: ${reason}`);
  },
};
