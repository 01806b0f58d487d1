import type { CallRequest } from '../../gate/call';
import { stepAside } from '../../gate/pause';
import type { HookContext } from '../adapter';
import { digestOf, type Earlier, isFresh, Repeats } from './repeats';
import {
  finalInput,
  type GoAhead,
  type Session,
  type Tool,
  type ToolAnswer,
  type ToolCall,
} from './tool-call';
import { plainTool } from './tools';

const CARRIED_OUT =
  'Airlock: this very call came before and was let through, so it is not carried out again.';

/** An agent's tools by its own names for them. */
export type Tools<Message extends ToolCall = ToolCall> = Record<string, Tool<Message>>;

const repeats = new Repeats();

export function requestOf(message: ToolCall, signal: AbortSignal, contents: string[] = []): CallRequest {
  const { tool, input, cwd, subagent, ownFiles } = message;
  const args = Object.fromEntries(Object.entries(input).filter(([name]) => !contents.includes(name)));
  return { tool, args, cwd, subagent, ownFiles, signal };
}

function reportKey(message: ToolCall, answer: GoAhead = {}): string {
  return message.id ?? digestOf(message, finalInput(message, answer));
}

async function answerAnew<Message extends ToolCall>(
  tools: Tools<Message>,
  session: Session,
  message: Message,
  context: HookContext,
): Promise<ToolAnswer> {
  const known = !message.mcp && Object.hasOwn(tools, message.tool) ? tools[message.tool] : undefined;
  const { call, news } = await context.gate.begin(
    session,
    requestOf(message, context.signal, known?.contents),
  );
  if (await stepAside(call)) return { abstain: true };
  const use = { ...context, call, message };
  const answer = await (known?.use(use) ?? plainTool(use));

  const withNews = (text?: string): string =>
    [...news.map((one) => `Airlock: ${one}`), text].filter(Boolean).join('\n');
  if ('stop' in answer) return { ...answer, stop: withNews(answer.stop) };
  // A command's outcome comes from the sandbox, not from the agent.
  if (!answer.ticket) context.gate.handed.add(session, reportKey(message, answer), call, answer.edit);
  return { ...answer, note: withNews(answer.note) || undefined };
}

/** The answer to a call that came before; null where it may be judged as a new one. */
async function answerAgain(
  earlier: Earlier,
  session: Session,
  message: ToolCall,
  { gate }: HookContext,
): Promise<ToolAnswer | null> {
  const waited = earlier.answered === undefined;
  const answer = await earlier.answer;
  if ('stop' in answer) return waited || answer.landed ? answer : null;
  // A ticket is good for one run, however often it is handed out.
  if (answer.ticket) return answer;
  return isFresh(earlier) && gate.handed.has(session, reportKey(message, answer))
    ? answer
    : { stop: CARRIED_OUT };
}

/** Takes a tool call through the gate. A message that comes twice, by any hook line, is one call. */
export async function beforeTool<Message extends ToolCall>(
  tools: Tools<Message>,
  session: Session,
  message: Message,
  context: HookContext,
): Promise<ToolAnswer> {
  const earlier = repeats.find(session, message, context.line);
  const again = earlier && (await answerAgain(earlier, session, message, context));
  return again ?? repeats.add(session, message, context.line, answerAnew(tools, session, message, context));
}

/** The agent's report on a call, with the arguments that ran. Returns what it must be told. */
export function afterTool(
  session: Session,
  message: ToolCall,
  error: string | undefined,
  { gate }: HookContext,
): Promise<string | undefined> {
  return gate.handed.finished(session, reportKey(message), error);
}

export async function endConversation(agent: string, key: string, { gate }: HookContext): Promise<null> {
  const open = gate.services.sessions.find(agent, key);
  if (open) await gate.end(open, 'the agent ended it');
  return null;
}
