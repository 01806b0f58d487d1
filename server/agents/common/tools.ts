import * as z from 'zod';
import {
  type Access,
  admitAccess,
  admitCommand,
  admitEdit,
  type CallRequest,
  type CopiedEdit,
  inSessionTemp,
  noteComingRead,
  type RunTicket,
  safePathToRead,
} from '../../gate';
import { systemShell } from '../../protocol/run';
import type { Tool, ToolAnswer, ToolCall, ToolInput, ToolUse } from './tool-call';

/** Declares a tool that Airlock knows, with the arguments that it expects. */
export function defineTool<Input, Message extends ToolCall = ToolCall>(
  schema: z.ZodType<Input>,
  handle: (input: Input, use: ToolUse<Message>) => Promise<ToolAnswer>,
  contents?: string[],
): Tool<Message> {
  return {
    contents,
    use(use) {
      const input = schema.safeParse(use.message.input);
      return input.success ? handle(input.data, use) : answerUnexpectedArguments(use, input.error);
    },
  };
}

/** Admits a call that makes one access. `field` is the argument that holds its path, if it has one. */
export async function answerAccess(
  { call, message }: ToolUse,
  wanted: Access,
  field?: string,
): Promise<ToolAnswer> {
  const ruling = await admitAccess(call, wanted);
  if (!ruling.allowed) return { stop: ruling.reason };
  const removed = Object.fromEntries(Object.keys(message.input).map((name) => [name, undefined]));
  const path = field && safePathToRead(call, wanted.target, ruling.verdict.resolved ?? wanted.target);
  const redirected = field && path !== message.input[field] ? { [field]: path } : undefined;
  return { input: ruling.args ? { ...removed, ...ruling.args } : redirected, note: ruling.note };
}

/** Admits a tool that maps to no other action, by the policy's `tool` rules. */
export function answerPlainTool(use: ToolUse, askBecause?: string): Promise<ToolAnswer> {
  const { tool: name, mcp, input } = use.message;
  const target = mcp ? `${mcp.server}/${mcp.tool}` : `${use.call.session.state.identity.agent}/${name}`;
  return answerAccess(use, { action: 'tool', target, args: input, askBecause });
}

/** Declares a tool that Airlock knows to be none of the other actions, and so leaves to `tool` rules. */
export const plainTool: Tool = { use: (use) => answerPlainTool(use) };

/** Gives each of `names` the same entry in an agent's table of tools. */
export function eachOf<Entry>(names: string[], entry: Entry): Record<string, Entry> {
  return Object.fromEntries(names.map((name) => [name, entry]));
}

/** A known tool with unexpected arguments might read, write or run anything, so a person is always asked. */
async function answerUnexpectedArguments(use: ToolUse, error: z.ZodError): Promise<ToolAnswer> {
  const problems = error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ');
  const what = `${use.message.tool} has unexpected arguments (${problems})`;
  const answer = await answerPlainTool(
    use,
    `${what}, so Airlock cannot tell what it does, and it would run unconfined.`,
  );
  return 'stop' in answer ? { stop: `${answer.stop}\n${what}.` } : answer;
}

/** Reads the file that the argument `field` names. */
export function readFile(use: ToolUse, field: string): Promise<ToolAnswer> {
  const target = inSessionTemp(use.call, String(use.message.input[field]));
  return answerAccess(use, { action: 'read', target }, field);
}

/**
 * Reads a file and remembers its content, for an agent whose tool overwrites a file without checking that it is
 * unchanged.
 */
export async function readAndRemember(use: ToolUse, field: string): Promise<ToolAnswer> {
  const answer = await readFile(use, field);
  if (!('stop' in answer))
    noteComingRead(use.call, inSessionTemp(use.call, String(use.message.input[field])));
  return answer;
}

export const fetchTool = defineTool(z.object({ url: z.string() }), ({ url }, use) =>
  answerAccess(use, { action: 'net', target: url }),
);

export async function editFiles({ call }: ToolUse, edit: CopiedEdit<ToolInput>): Promise<ToolAnswer> {
  const ruling = await admitEdit(call, edit);
  if (!ruling.allowed) return { stop: ruling.reason };
  if (ruling.by === 'tool')
    return { input: ruling.exactArguments ?? undefined, note: ruling.note, edit: ruling.expected };
  const done = `Not an error: this change was accepted, and Airlock has written it to ${ruling.written} itself, because this tool could not have done so exactly. Do not repeat it. Read the file before you edit it again.`;
  return { stop: ruling.note ? `${done}\n${ruling.note}` : done, landed: true };
}

/** An edit of one file, in the terms of the gate's `Edit`. */
export interface FileEdit extends Pick<CopiedEdit<ToolInput>, 'advice' | 'needsExactArguments' | 'isBlind'> {
  propose(before: Buffer | null): Buffer | null;
  exactArguments(before: Buffer | null, after: Buffer, changedSinceRead: boolean): ToolInput | null;
}

/** Writes the file that the argument `field` names. */
export async function editFile(use: ToolUse, field: string, edit: FileEdit): Promise<ToolAnswer> {
  const path = inSessionTemp(use.call, String(use.message.input[field]));
  const answer = await editFiles(use, {
    ...edit,
    files: [{ path, action: 'write' }],
    propose([before = null]) {
      const after = edit.propose(before);
      return after && [after];
    },
    exactArguments: ([file], changedSinceRead) =>
      file?.after ? edit.exactArguments(file.before, file.after, changedSinceRead) : null,
  });
  return 'stop' in answer ? answer : { ...answer, input: { ...answer.input, [field]: path } };
}

export interface CommandOptions
  extends Omit<RunTicket, 'admitted'>, Pick<CallRequest, 'agentRules' | 'shell'> {
  /** Has a person asked about whatever the command changes, though not about starting it. */
  askAboutChangesBecause?: string;
}

/** Admits a command. `rewrite` gives the arguments with which the agent's tool redeems the ticket instead. */
export async function answerCommand(
  { call, gate }: ToolUse,
  text: string,
  { agentRules, shell = systemShell(), askAboutChangesBecause: askBecause, ...howToRun }: CommandOptions,
  rewrite: (ticket: string) => ToolInput,
): Promise<ToolAnswer> {
  const admitted = await admitCommand(call.with({ agentRules, shell, askBecause }), text);
  if (!admitted.allowed) return { stop: admitted.reason };
  const ticket = gate.tickets.issue({ admitted, ...howToRun });
  return { input: rewrite(ticket), ticket };
}
