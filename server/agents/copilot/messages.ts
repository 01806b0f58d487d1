import * as z from 'zod';
import { Refusal } from '../../support/errors';
import { preToolReply } from '../common/replies';
import {
  absolutePath,
  anyPath,
  conversationKey,
  finalInput,
  parseMessage,
  type ToolAnswer,
  type ToolCall,
  type ToolInput,
} from '../common/tool-call';

/** Under an event that is spelled in PascalCase, Copilot gives its tools Claude Code's names. */
const OWN_NAMES = new Map(
  Object.entries({
    Read: 'view',
    Write: 'create',
    Edit: 'edit',
    Bash: 'bash',
    Grep: 'grep',
    rg: 'grep',
    str_replace: 'edit',
    Glob: 'glob',
    Agent: 'task',
    Task: 'task',
    WebFetch: 'web_fetch',
    WebSearch: 'web_search',
    AskUserQuestion: 'ask_user',
    TodoWrite: 'update_todo',
  }),
);

/** Some models get one tool in place of three, and say in its `command` which they mean. */
const EDITOR_COMMANDS = new Map<unknown, string>(
  Object.entries({ view: 'view', create: 'create', str_replace: 'edit', edit: 'edit', insert: 'insert' }),
);

const hookMessage = z.object({
  hookEventName: z.string().optional(),
  sessionId: conversationKey,
  timestamp: z.union([z.number(), z.string().transform(Date.parse)]).transform(String),
  cwd: absolutePath,
  agentId: conversationKey.optional(),
  agentType: z.string().optional(),
  parentAgentId: conversationKey.optional(),
  prompt: z.string().default(''),
  reason: z.unknown().optional(),
  transcriptPath: anyPath.nullish(),
  toolName: z.string().optional(),
  toolArgs: z.unknown().optional(),
  toolInput: z.unknown().optional(),
  toolResult: z.unknown().optional(),
  error: z.string().default('the tool failed'),
});
export type HookMessage = z.output<typeof hookMessage>;

const toolUse = z.object({
  tool: z.string().min(1),
  input: z.union([z.record(z.string(), z.unknown()), z.string()]),
});
const toolResult = z.object({ resultType: z.string(), textResultForLlm: z.string().default('') });

/** Copilot's two dialects differ in how they spell a field. */
function inCamelCase(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [
      name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
      inner,
    ]),
  );
}

export const readMessage = (raw: unknown): HookMessage => parseMessage(hookMessage, inCamelCase(raw));

export const resultOf = (sent: HookMessage): z.output<typeof toolResult> =>
  parseMessage(toolResult, inCamelCase(sent.toolResult));

/** A patch comes as bare text, and is given the one argument `patch`. */
export function toolOf(sent: HookMessage): { tool: string; input: ToolInput } {
  const { tool, input } = parseMessage(toolUse, {
    tool: sent.toolName,
    input: sent.toolArgs ?? sent.toolInput,
  });
  if (typeof input !== 'string' && tool === 'str_replace_editor')
    return { tool: EDITOR_COMMANDS.get(input.command) ?? tool, input };
  if (typeof input !== 'string') return { tool: OWN_NAMES.get(tool) ?? tool, input };
  if (tool === 'apply_patch' || tool === 'Edit') return { tool: 'apply_patch', input: { patch: input } };
  throw new Refusal(`${tool} has text in place of its arguments`);
}

/** Copilot takes this form of reply under either spelling of the event. */
export function copilotReply(answer: ToolAnswer, call?: ToolCall): object {
  // VS Code shares the hook file, and must understand a denial even where its message was taken for Copilot's.
  if ('stop' in answer)
    return { permissionDecision: 'deny', permissionDecisionReason: answer.stop, ...preToolReply(answer) };
  const input = answer.input && call && finalInput(call, answer);
  return {
    permissionDecision: answer.abstain ? undefined : 'allow',
    modifiedArgs: call?.tool === 'apply_patch' ? input?.patch : input,
    additionalContext: answer.note,
  };
}
