// Every adapter handles a tool call in the same two steps. `beforeTool` looks the tool up in the agent's table,
// takes it through the gate, and gives an answer that the adapter words in its agent's dialect. `afterTool` takes in
// the agent's report on what then ran.
import {
  type Call,
  type CallRequest,
  confineOwnFiles,
  type Judge,
  type Session,
  skipIfPaused,
  withNews,
} from '../../gate';
import { Refusal } from '../../support/errors';
import { sameEntry } from '../../workspace/files/entries';
import type { HookContext } from '../adapter';
import { noteAdmitted, pathsOf } from './escapes';
import { denyCall } from './refusals';
import { ALREADY_LET_THROUGH, digestOf, RecentCalls, RepeatableCall } from './repeats';
import { finalInput, type GoAhead, type Tool, type ToolAnswer, type ToolCall } from './tool-call';
import { answerPlainTool } from './tools';
import { aimsOf } from './unjudged';

/** An agent's tools by its own names for them. */
export type Tools<Message extends ToolCall = ToolCall> = Record<string, Tool<Message>>;

const MAX_TARGETS = 1000;

/** Finds the conversation's session. An agent outside any governed workspace gets one in the workspace of a target. */
export async function sessionReaching(
  context: HookContext,
  { agent, key, cwd }: { agent: string; key: string; cwd: string },
  targets: string[],
): Promise<Session | null> {
  for (const target of targets.length > 0 ? targets.slice(0, MAX_TARGETS) : [undefined]) {
    const session = await context.sessionFor(agent, key, cwd, target);
    if (session) return session;
  }
  if (targets.length > MAX_TARGETS) throw new Refusal(`one call may name at most ${MAX_TARGETS} files`);
  return null;
}

function requestOf(
  session: Session,
  message: ToolCall,
  signal: AbortSignal,
  contents: string[] = [],
): CallRequest {
  const { tool, input, cwd, subagent, ownFiles } = message;
  const args = Object.fromEntries(Object.entries(input).filter(([name]) => !contents.includes(name)));
  return { tool, args, cwd, subagent, ownFiles: confineOwnFiles(session, ownFiles), signal };
}

/** Gives a judge for a question to the policy that is no call of its own, and so is not recorded. */
export function judgeFor(session: Session, message: ToolCall, { gate, signal }: HookContext): Judge {
  return gate.judgeFor(session, requestOf(session, message, signal));
}

function reportKey(message: ToolCall, answer: GoAhead = {}): string {
  return message.id ?? digestOf(message, finalInput(message, answer));
}

async function answerFirstMessage<Message extends ToolCall>(
  tools: Tools<Message>,
  session: Session,
  message: Message,
  context: HookContext,
): Promise<ToolAnswer> {
  const known = !message.mcp && Object.hasOwn(tools, message.tool) ? tools[message.tool] : undefined;
  let reviewed = false;
  const request = requestOf(session, message, context.signal, known?.contents);
  const call = await context.gate.startCall(session, { ...request, waiting: () => (reviewed = true) });
  const answer = await withNews(call, () => answerCall(known, call, message, context));
  return 'stop' in answer ? answer : { ...answer, reviewed };
}

async function answerCall<Message extends ToolCall>(
  knownTool: Tool<Message> | undefined,
  call: Call,
  message: Message,
  context: HookContext,
): Promise<ToolAnswer> {
  const { session } = call;
  const aims = (): ReturnType<typeof aimsOf> => aimsOf(knownTool, message, session.state.identity.agent);
  if (!context.gate.escapes.wasDismissed(session) && (await skipIfPaused(call, aims))) {
    noteAdmitted(session, message, {}, context);
    return { abstain: true };
  }
  const stopped = context.gate.escapes.whyStopped(session);
  if (stopped)
    return { ...(await denyCall(call, stopped.replace(/^Airlock: /, ''), aims()[0])), endsTurn: true };
  const use = { ...context, call, message };
  const answer = await (knownTool?.use(use) ?? answerPlainTool(use));

  if ('stop' in answer) return answer;
  noteAdmitted(session, message, answer, context);
  // A command's outcome comes from the sandbox, not from the agent.
  if (!answer.ticket) context.gate.handed.add(session, reportKey(message, answer), call, answer.edit);
  return { ...answer, note: answer.note || undefined };
}

/** Answers a call that has come before. Gives null where it may be judged as a new one. */
async function answerRepeatedMessage(
  earlier: RepeatableCall,
  { line, signal }: HookContext,
): Promise<ToolAnswer | null> {
  const isNewLine = !earlier.lines.has(line);
  const answer = await earlier.waitFor(line, signal);
  if ('stop' in answer) return answer.landed || earlier.isFresh ? answer : null;
  // An agent need not report on an edit, so the disk is asked as well.
  const { edit } = answer;
  const isUnwritten = edit?.files.every(({ change }) =>
    sameEntry(edit.call.files.read(change.path), change.before),
  );
  // A ticket is good for one run, however often it is handed out.
  if (isUnwritten === false || !(answer.ticket || isNewLine || earlier.isFresh)) return ALREADY_LET_THROUGH;
  // The agent joins the notes of all its hooks, so a second hook line must not repeat the note.
  return isNewLine ? { ...answer, note: undefined } : answer;
}

/** Whether the call will reach the gate through `airlock mcp`, which reviews and records it. */
export function isLeftToRelay(
  session: Session,
  { mcp }: Pick<ToolCall, 'mcp'>,
  { relays }: HookContext,
): boolean {
  return !!mcp && relays.isRelayed(session, mcp.server);
}

/** Takes a tool call through the gate. A message that comes twice, by any hook line, is one call. */
export async function beforeTool<Message extends ToolCall>(
  tools: Tools<Message>,
  session: Session,
  message: Message,
  context: HookContext,
): Promise<ToolAnswer> {
  if (message.mcp && !context.gate.escapes.whyStopped(session) && isLeftToRelay(session, message, context)) {
    context.relays.announce({ ...message.mcp, args: message.input }, { session, subagent: message.subagent });
    return { relayed: true };
  }
  const recentCalls = session.attachments.of(RecentCalls);
  const earlier = recentCalls.find(message, context.line);
  const again = earlier && (await answerRepeatedMessage(earlier, context));
  if (again) return again;
  const first = new RepeatableCall(message, (signal) =>
    answerFirstMessage(tools, session, message, { ...context, signal }),
  );
  return recentCalls.add(first).waitFor(context.line, context.signal);
}

/** Whether a call with these final arguments was let through, and the agent has yet to report on it. */
export function awaitsReport(session: Session, message: ToolCall, { gate }: HookContext): boolean {
  return gate.handed.has(session, reportKey(message));
}

/** Takes in the agent's report on a call, which holds the arguments that ran. Returns what the agent must be told. */
export function afterTool(
  session: Session,
  message: ToolCall,
  error: string | undefined,
  { gate }: HookContext,
): Promise<string | undefined> {
  session.attachments.of(RecentCalls).reported(message);
  const key = reportKey(message);
  // Another hook may have changed an edit's content. Without an id, the edit is then found by its file, and compared.
  const isStray = message.id === undefined && !gate.handed.has(session, key);
  const [path] = isStray ? pathsOf(message, message.input) : [];
  return gate.handed.finished(
    session,
    (path && gate.handed.keyOfEdit(session, path, message.tool)) ?? key,
    error,
  );
}

export async function endConversation(agent: string, key: string, { gate }: HookContext): Promise<null> {
  const open = gate.findSession(agent, key);
  if (open) await gate.end(open, 'the agent ended it');
  return null;
}
