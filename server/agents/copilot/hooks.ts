import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Session } from '../../gate';
import { unlessMissing } from '../../support/errors';
import type { Adapter, HookContext } from '../adapter';
import { commandEscape, fileEscape } from '../common/escapes';
import {
  afterTool,
  awaitsReport,
  beforeTool,
  endConversation,
  isLeftToRelay,
  judgeFor,
  sessionReaching,
  type Tools,
} from '../common/exchange';
import { splitJoined } from '../common/mcp-names';
import { withoutHidden } from '../common/one-glob-search';
import { pathsInPatch } from '../common/patch/parse';
import { isRepeatedEvent } from '../common/repeats';
import { anyPath, introduction, subagentOf, unknownEvent } from '../common/tool-call';
import { answerTurnEnd, blockStop, startTurn } from '../common/turn-end';
import { isStatelessCommand } from '../common/wrappers';
import { closingWords, wasInterrupted } from './transcript';
import { Conversations } from './conversations';
import { lastCheck } from './last-check';
import { copilotReply, type HookMessage, readMessage, resultOf, toolOf } from './messages';
import { AGENT, OwnSettings } from './settings';
import { type CopilotCall, isShellTool, tools as ownTools } from './tools';

/** Events are matched in lower case, since each has two spellings. */
const REPORTING_EVENTS =
  /^(session(start|end)|userpromptsubmit(ted)?|permissionrequest|posttooluse(failure)?|(agent)?stop)$/;
/** Events that Airlock does not ask for, and that decide nothing. */
const IGNORED_EVENTS = /^(subagent(start|stop)|notification|precompact|erroroccurred)$/;
const REMEMBERED_CONVERSATIONS = 1000;
const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ...['view', 'grep'].map((name) => [name, 'read'] as const),
  ...['create', 'edit', 'apply_patch'].map((name) => [name, 'write'] as const),
]);

/** What differs where another product runs this agent, as VS Code does. */
interface Host {
  agent: string;
  tools: Tools<CopilotCall>;
  /** Set where the end of each turn is reported as the end of the conversation. */
  endsEachTurn?: boolean;
  /** Names the MCP servers that it adds to those of Copilot's own settings. */
  servers: (session: Session, context: HookContext) => string[];
}

/** The paths that a file tool is given. */
function targetsOf({ toolArgs, toolInput }: HookMessage): string[] {
  const input = toolArgs ?? toolInput;
  if (typeof input === 'string') return pathsInPatch(input);
  const { path, paths, file_path } = (input ?? {}) as Record<string, unknown>;
  return [path, paths, file_path].flat().filter((value) => typeof value === 'string');
}

function callOf(
  sent: HookMessage,
  conversation: string,
  session: Session,
  context: HookContext,
): CopilotCall {
  const { cwd, timestamp: stamp, agentId, agentType } = sent;
  const settings = new OwnSettings(context, session);
  const subagent = subagentOf(agentId, agentType);
  const ownFiles = settings.files(conversation, targetsOf(sent));
  return { ...toolOf(sent), cwd, stamp, subagent, settings, ownFiles };
}

/** Whether the user has rules for this call that Copilot applies only where no hook says yes. */
function isLeftToCopilot({ settings, tool, mcp }: CopilotCall): boolean {
  if (!mcp && tool !== 'web_fetch') return false;
  return settings
    .denials()
    .some(({ kind }) => (mcp ? !['shell', 'write', 'url'].includes(kind) : kind === 'url'));
}

async function decide(
  { tools, servers }: Host,
  message: CopilotCall,
  session: Session,
  context: HookContext,
  admitted: () => void,
): Promise<object> {
  // None of Copilot's own tools has a hyphen in its name, so this is an MCP server's.
  if (message.tool.includes('-')) {
    const known = [...message.settings.servers(), ...servers(session, context)];
    const joined = { name: message.tool, separator: '-', servers: known };
    message.mcp = splitJoined(session, message, context, joined);
  }
  const answer = await beforeTool(tools, session, message, context);
  if (!('stop' in answer)) admitted();
  // Where no hook allows a command, Copilot asks for permission with its final text, and `lastCheck` answers.
  const isCheckedLater = 'ticket' in answer && message.settings.hasLaterHook(message.tool, 'Bash');
  return copilotReply(
    isCheckedLater || isLeftToCopilot(message) ? { ...answer, abstain: true } : answer,
    message,
  );
}

/**
 * Copilot asks about an edit or an MCP call whatever a hook has said. One that Airlock has admitted needs no
 * second answer.
 */
function isAlreadyAdmitted(asked: CopilotCall, session: Session, context: HookContext): boolean {
  const { file_path } = asked.input;
  if (asked.tool === 'edit')
    return typeof file_path === 'string' && !!context.gate.handed.editOf(session, file_path)?.isExact;
  const [, server, tool] = /^(.+)\/(.+)$/s.exec(asked.tool) ?? [];
  const message = server && tool ? { ...asked, tool: `${server}-${tool}`, mcp: { server, tool } } : asked;
  if (isLeftToCopilot(message)) return false;
  return isLeftToRelay(session, message, context) || awaitsReport(session, message, context);
}

/** Gives the folder that a tool's result lists paths from, if it lists any. */
function listedFolder({ tool, input, cwd }: CopilotCall): string | undefined {
  if (tool !== 'view') return tool === 'glob' ? cwd : undefined;
  const path = resolve(cwd, anyPath.safeParse(input.path).data ?? '');
  return unlessMissing(() => statSync(path).isDirectory()) ? path : undefined;
}

async function report(
  sent: HookMessage,
  message: CopilotCall,
  session: Session,
  context: HookContext,
): Promise<object | null> {
  const { resultType, textResultForLlm: text } = resultOf(sent);
  const mismatch = await afterTool(session, message, resultType === 'success' ? undefined : text, context);
  const isWrapped = (command: string): boolean => isStatelessCommand(context.launcher(), command);
  const escape =
    resultType === 'success' &&
    (await (isShellTool(message.tool)
      ? commandEscape(session, message, isWrapped, context)
      : fileEscape(session, message, FILE_TOOLS.get(message.tool), context)));
  // No hook can stop Copilot's turn from here, so the result is withheld and further calls are denied.
  if (escape) return { modifiedResult: { resultType, textResultForLlm: escape } };
  // A review can outlast `initial_wait`, so the model waits here until it can be told the outcome.
  const news = isShellTool(message.tool)
    ? (await session.news.waitFor(sent.agentId ?? null, context.signal)).deliver()
    : [];
  const additionalContext = [mismatch ?? [], news.map((one) => `Airlock: ${one}`)].flat().join('\n');
  if (additionalContext) return { additionalContext };

  const folder = listedFolder(message);
  const shown = folder && withoutHidden(judgeFor(session, message, context), text, folder);
  return shown ? { modifiedResult: { resultType, textResultForLlm: shown } } : null;
}

export function createAdapter(host: Host = { agent: AGENT, tools: ownTools, servers: () => [] }): Adapter {
  const { agent } = host;
  const conversations = new Conversations();
  // Copilot may report a conversation as ended before it takes up the work that was sent back.
  const sentBack = new LRUCache<string, true>({ max: REMEMBERED_CONVERSATIONS });
  return {
    hasOwnShape(message) {
      if (!('hook_event_name' in message)) return 'sessionId' in message && !('hookEventName' in message);
      // VS Code's messages look the same, but for these fields.
      const theirs = ['tool_use_id', 'transcript_path', 'permission_mode'];
      return 'timestamp' in message && !theirs.some((name) => name in message);
    },

    async answer(raw, context) {
      const received = readMessage(raw);
      const named = received.hookEventName ?? context.event;
      const event = named?.toLowerCase() ?? '';
      if (IGNORED_EVENTS.test(event)) return null;
      if (event !== 'pretooluse' && !REPORTING_EVENTS.test(event)) throw unknownEvent(named);
      if (event.startsWith('userprompt') && !context.gate.findSession(agent, received.sessionId))
        conversations.began(received);
      const sent = conversations.withOrigin(received);
      const key = conversations.of(sent);
      const isOwn = key === sent.sessionId;
      if (event === 'sessionend') {
        const goesOn = sentBack.delete(key) || (host.endsEachTurn && sent.reason === 'complete');
        return isOwn && !goesOn ? endConversation(agent, key, context) : null;
      }
      if (event.endsWith('stop')) {
        const turn = {
          agent,
          key,
          cwd: sent.cwd,
          closing: isOwn ? await closingWords(sent.transcriptPath) : undefined,
          goOn(reason: string): object {
            sentBack.set(key, true);
            return blockStop(reason);
          },
          isInterrupted: () => wasInterrupted(sent.transcriptPath),
        };
        sentBack.delete(key);
        conversations.turnEnded(sent);
        return isOwn ? answerTurnEnd(turn, context) : null;
      }

      const session = await sessionReaching(context, { agent, key, cwd: sent.cwd }, targetsOf(sent));
      if (!session) return null;
      switch (event) {
        case 'pretooluse': {
          const message = callOf(sent, key, session, context);
          return decide(host, message, session, context, () => conversations.admitted(sent, message));
        }
        case 'permissionrequest': {
          const asked = callOf(sent, key, session, context);
          return (
            lastCheck(asked, session, context) ??
            (isAlreadyAdmitted(asked, session, context) ? { behavior: 'allow' } : null)
          );
        }
        case 'posttooluse':
          return report(sent, callOf(sent, key, session, context), session, context);
        case 'posttoolusefailure':
          await afterTool(session, callOf(sent, key, session, context), sent.error, context);
          return null;
        case 'sessionstart':
          return isRepeatedEvent(session, event, sent.timestamp)
            ? null
            : { additionalContext: introduction(session) };
        default:
          // A prompt of VS Code's agent may have none of the fields that tell it from Copilot's.
          if (agent === AGENT) context.gate.escapes.resume(context.gate.findSession('vscode', key));
          if (!isOwn || isRepeatedEvent(session, 'prompt', sent.timestamp)) return null;
          if (agent === AGENT) {
            const additionalContext = await startTurn(session, sent.prompt, context);
            return additionalContext ? { additionalContext } : null;
          }
          // Another host is not known to pass this hook's reply on, so its answers wait for the next call.
          await context.gate.prompted(session, sent.prompt);
          return null;
      }
    },

    failure: (event = '', reason) =>
      REPORTING_EVENTS.test(event.toLowerCase())
        ? null
        : copilotReply({ stop: `Airlock denied this call: ${reason}` }),
  };
}
