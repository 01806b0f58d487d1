import { resolve } from 'node:path';
import type { Session } from '../../gate';
import { Refusal } from '../../support/errors';
import { fromAirlock } from '../../support/text';
import type { Adapter, HookContext } from '../adapter';
import { commandEscape, fileEscape } from '../common/escapes';
import { afterTool, beforeTool, endConversation, sessionReaching } from '../common/exchange';
import { withHyphens } from '../common/mcp-names';
import { waitForOtherHooks } from '../common/other-hooks/answer-last';
import { isOtherHookFor } from '../common/other-hooks/listing';
import { pathsInPatch } from '../common/patch/parse';
import { failureReply, PERMISSION_GIVEN, preToolReply, withContext } from '../common/replies';
import { finalInput, type GoAhead, introduction, parseMessage, unknownEvent } from '../common/tool-call';
import { answerTurnEnd, blockStop, startTurn } from '../common/turn-end';
import { Conversation } from './conversation';
import { callOf, type CodexCall, codexReply, type HookMessage, hookMessage } from './messages';
import { codexHooks } from './other-hooks';
import { OwnCommands } from './own-commands';
import { AGENT, homeOf, THREAD_VARIABLE } from './settings';
import { isWrapped } from './shell';
import { needsNoPrompt, tools } from './tools';
import { Turns } from './turn';

const TOOL_EVENTS = ['PreToolUse', 'PermissionRequest', 'PostToolUse'];
const OTHER_EVENTS = ['SessionStart', 'UserPromptSubmit', 'Stop', 'SubagentStop', 'SessionEnd'];
/** Events that Airlock does not ask for, and that decide nothing. */
const IGNORED_EVENTS = ['SubagentStart', 'PreCompact', 'PostCompact', 'Interrupt'];
/** The policy judges these tools by their arguments, so no other hook may change those afterwards. */
const JUDGED_BY_ARGUMENTS = ['Bash', 'apply_patch', 'view_image'];

const NETWORK_NOTICE =
  "Airlock: commands run in Airlock's sandbox, where the policy decides which hosts they reach, though Codex's own allows none.";

const CHANGES_WAIT =
  "Airlock: this command's changes wait for the user's review. You will be told if any of them is put back.";

/** Lists the folder and the files that a call touches. */
function targetsOf({ tool, input, cwd }: CodexCall): string[] {
  const paths =
    tool === 'apply_patch' && typeof input.command === 'string' ? pathsInPatch(input.command) : [];
  if (tool === 'view_image' && typeof input.path === 'string') paths.push(input.path);
  return [cwd, ...paths.map((path) => resolve(cwd, path))];
}

/**
 * Codex uses the arguments of the hook that ends last. So where there are other hooks, Airlock restates all the
 * arguments and answers after those have ended.
 */
async function lastReply(
  answer: GoAhead,
  call: CodexCall,
  session: Session,
  context: HookContext,
): Promise<object | null> {
  const reply = codexReply(answer, call);
  const { sent, turn } = call;
  if (!(JUDGED_BY_ARGUMENTS.includes(sent.tool_name) || answer.reviewed) || context.gate.isPaused(session))
    return reply;
  const folder = homeOf(sent, context.gate.folders.home);
  const names = sent.tool_name === 'apply_patch' ? [sent.tool_name, 'Edit', 'Write'] : [sent.tool_name];
  const others = codexHooks(folder, [session.workspace.root, turn.folder ?? sent.cwd]).filter((hook) =>
    isOtherHookFor(hook, ...names),
  );
  if (others.length === 0) return reply;
  await waitForOtherHooks(session, others, context, THREAD_VARIABLE);
  return (answer.input && reply) ?? preToolReply({ ...answer, input: sent.tool_input }, call);
}

async function decide(call: CodexCall, session: Session, context: HookContext): Promise<object | null> {
  if (call.sent.tool_target_is_remote)
    throw new Refusal('it changes files on another machine, which Airlock cannot see');
  call.mcp = withHyphens(session, call, context);
  const answer = await beforeTool(tools, session, call, context);
  if ('stop' in answer) return codexReply(answer, call);
  const reply = await lastReply(answer, call, session, context);
  const conversation = session.attachments.of(Conversation);
  if (needsNoPrompt(session, call, answer)) conversation.answerFor(call, finalInput(call, answer));
  if (!answer.ticket || !call.turn.offline || conversation.toldOfNetwork) return reply;
  conversation.toldOfNetwork = true;
  return { ...reply, systemMessage: NETWORK_NOTICE };
}

/** Gives what the model must hear of a command that Codex ran itself. This hook has too little time to wait for a review. */
async function judgeChanges(call: CodexCall, session: Session, { signal }: HookContext): Promise<string> {
  if (await session.attachments.of(OwnCommands).reported(call)) return CHANGES_WAIT;
  const news = session.news.unheardBy(call.subagent?.id ?? null, signal);
  return news.deliver().map(fromAirlock).join('\n');
}

async function report(call: CodexCall, session: Session, context: HookContext): Promise<object | null> {
  const conversation = session.attachments.of(Conversation);
  conversation.takeAnswer(call);
  conversation.pendingNews.get(call.id)?.();
  conversation.pendingNews.delete(call.id);
  // Codex reports only on a patch that it has applied.
  const mismatch = await afterTool(session, call, undefined, context);
  const escape = await (call.tool === 'Bash'
    ? commandEscape(session, call, (command) => isWrapped(context.launcher(), command), context)
    : fileEscape(session, call, call.tool === 'apply_patch' ? 'write' : undefined, context));
  // This replaces the result. No hook can stop Codex's turn, so its further calls are denied.
  if (escape) return { decision: 'block', reason: escape };
  const isOwnCommand = call.tool === 'Bash' && !isWrapped(context.launcher(), String(call.input.command));
  return withContext('PostToolUse', isOwnCommand ? await judgeChanges(call, session, context) : mismatch);
}

async function answerTool(event: string, call: CodexCall, context: HookContext): Promise<object | null> {
  const sender = { agent: AGENT, key: call.sent.session_id, cwd: call.turn.folder ?? call.sent.cwd };
  const session = await sessionReaching(context, sender, targetsOf(call));
  if (!session) return null;
  if (event === 'PreToolUse') return decide(call, session, context);
  if (event === 'PostToolUse') return report(call, session, context);
  return session.attachments.of(Conversation).takeAnswer(call) ? PERMISSION_GIVEN : null;
}

/** A model that is about to stop first waits for the reviews of its commands, and goes on if there is news. */
async function beforeStop(sent: HookMessage, context: HookContext): Promise<object | null> {
  const { gate, signal } = context;
  const session = gate.findSession(AGENT, sent.session_id);
  await session?.attachments.of(OwnCommands).turnEnded(sent.agent_id ?? null);
  const news = (await session?.news.waitFor(sent.agent_id ?? null, signal))?.deliver() ?? [];
  if (news.length > 0) return blockStop(news.map(fromAirlock).join('\n'));
  const turn = {
    agent: AGENT,
    key: sent.session_id,
    cwd: sent.cwd,
    closing: sent.last_assistant_message,
    goOn: blockStop,
  };
  return sent.hook_event_name === 'Stop' ? answerTurnEnd(turn, context) : null;
}

export function createAdapter(): Adapter {
  const turns = new Turns();
  return {
    async answer(raw, context) {
      const sent = parseMessage(hookMessage, raw);
      const { hook_event_name: event, session_id, cwd } = sent;
      if (IGNORED_EVENTS.includes(event)) return null;
      if (TOOL_EVENTS.includes(event)) return answerTool(event, callOf(raw, turns.of(sent)), context);
      if (!OTHER_EVENTS.includes(event)) throw unknownEvent(event);
      if (event === 'SessionEnd') return endConversation(AGENT, session_id, context);
      if (event.endsWith('Stop')) return beforeStop(sent, context);

      const session = await context.sessionFor(AGENT, session_id, cwd);
      if (session && event === 'SessionStart') return withContext(event, introduction(session));
      // A subagent's task comes as a prompt too.
      if (!session || sent.agent_id !== undefined) return null;
      return withContext(event, await startTurn(session, sent.prompt ?? '', context));
    },

    failure: (event = '', reason) =>
      failureReply(reason, event === 'PreToolUse' || ![...TOOL_EVENTS, ...OTHER_EVENTS].includes(event)),
  };
}
