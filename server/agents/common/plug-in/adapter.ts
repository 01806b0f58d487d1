import { isAbsolute } from 'node:path';
import type { Session } from '../../../gate';
import type { Adapter, HookContext } from '../../adapter';
import { commandEscape, fileEscape, pathsOf } from '../escapes';
import { afterTool, beforeTool, endConversation, judgeFor, sessionReaching, type Tools } from '../exchange';
import { withoutHidden } from '../one-glob-search';
import { finalInput, introduction, parseMessage, type ToolCall, unknownEvent } from '../tool-call';
import { answerTurnEnd, startTurn } from '../turn-end';
import { eventMessage, type PlugInCall, type Reply, toolMessage } from './messages';

/** What differs between the agents that load a plug-in. */
export interface PlugInAgent {
  name: string;
  tools: Tools<PlugInCall>;
  /** The tool that runs commands. */
  shell: string;
  isWrapper(launcher: string, command: string): boolean;
  fileTools: Map<string, 'read' | 'write'>;
  /** Gives the call with each path as the absolute one that its tool would open. */
  locate(call: PlugInCall, home: string): PlugInCall;
  /** Gives the folder that a call's result lists names from, if it lists any. */
  listedFolder(call: PlugInCall, result: string): string | undefined;
  mcpToolOf?(session: Session, call: PlugInCall, context: HookContext): ToolCall['mcp'];
}

const REPORTING_EVENTS = ['prompt', 'after-tool', 'turn-end', 'end'];

async function decide(
  agent: PlugInAgent,
  session: Session,
  call: PlugInCall,
  context: HookContext,
): Promise<Reply> {
  const answer = await beforeTool(agent.tools, session, call, context);
  if ('stop' in answer) return { stop: answer.stop, endsTurn: answer.endsTurn };
  // The plug-in holds the tool to the arguments that it is given, which a pause must not do.
  return { allow: true, input: answer.abstain ? undefined : finalInput(call, answer), note: answer.note };
}

async function report(
  agent: PlugInAgent,
  session: Session,
  call: PlugInCall,
  { error, result }: { error?: string; result?: string },
  context: HookContext,
): Promise<Reply> {
  const note = await afterTool(session, call, error, context);
  // Only a tool that has run has a result, though a command's may be an error.
  if (result === undefined) return { note };
  const escape = await (call.tool === agent.shell
    ? commandEscape(session, call, (command) => agent.isWrapper(context.launcher(), command), context)
    : fileEscape(session, call, agent.fileTools.get(call.tool), context));
  if (escape) return { result: escape, endsTurn: true };
  const folder = error === undefined && !context.gate.isPaused(session) && agent.listedFolder(call, result);
  const shown = folder && withoutHidden(judgeFor(session, call, context), result, folder);
  return { note, result: shown || undefined };
}

async function answerTool(agent: PlugInAgent, raw: unknown, context: HookContext): Promise<Reply> {
  const sent = parseMessage(toolMessage, raw);
  const { conversation: key, cwd, id, tool, input, subagent, facts, readable } = sent;
  const ownFiles = readable.filter(isAbsolute).map((path) => ({ action: 'read' as const, path }));
  const call = agent.locate({ id, tool, input, cwd, subagent, facts, ownFiles }, context.gate.folders.home);
  const session = await sessionReaching(context, { agent: agent.name, key, cwd }, pathsOf(call, call.input));
  const isBefore = context.event === 'before-tool';
  if (!session) return isBefore ? { allow: true } : {};
  call.mcp = agent.mcpToolOf?.(session, call, context);
  return isBefore ? decide(agent, session, call, context) : report(agent, session, call, sent, context);
}

async function answerEvent({ name }: PlugInAgent, raw: unknown, context: HookContext): Promise<Reply> {
  const { conversation: key, cwd, text } = parseMessage(eventMessage, raw);
  if (context.event === 'end') return (await endConversation(name, key, context)) ?? {};
  if (context.event === 'turn-end') {
    const turn = { agent: name, key, cwd, closing: text, goOn: (goOn: string) => ({ goOn }) };
    return (await answerTurnEnd(turn, context)) ?? {};
  }
  const session = await context.sessionFor(name, key, cwd);
  if (!session) return {};
  const note = await startTurn(session, text, context);
  return { introduction: introduction(session), note };
}

export function plugInAdapter(agent: PlugInAgent): Adapter {
  return {
    async answer(raw, context) {
      const { event = '' } = context;
      if (event === 'before-tool' || event === 'after-tool') return answerTool(agent, raw, context);
      if (!REPORTING_EVENTS.includes(event)) throw unknownEvent(event);
      return answerEvent(agent, raw, context);
    },
    failure: (event = '', reason): Reply =>
      REPORTING_EVENTS.includes(event) ? {} : { stop: `Airlock denied this call: ${reason}` },
  };
}
