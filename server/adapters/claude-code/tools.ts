import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { type Access, gateAccess } from '../../gate/access';
import type { Call } from '../../gate/call';
import { gateCommand } from '../../gate/command';
import { type Edit, gateEdit } from '../../gate/edit';
import { gateSearch } from '../../gate/search';
import { inSessionTemp, steadyPath } from '../../gate/temp-paths';
import { Refusal } from '../../support/errors';
import type { HookContext } from '../adapter';
import { replaceEdit, writeEdit } from './edits';
import { AGENT, type ToolAnswer, type ToolInput, type ToolMessage } from './messages';
import { notebookEdit, notebookInput } from './notebook';
import { ownRules } from './own-rules';
import { excluding } from './search';
import { DEFAULT_TIMEOUT, LONGEST_TIMEOUT, wrappedCommand } from './shell';

interface Use extends HookContext {
  call: Call;
  message: ToolMessage;
}
type Tool = (use: Use) => Promise<ToolAnswer>;

/** Claude Code's own prompt is how these put their question to the user. */
const CONVERSATIONAL = new Set(['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode']);

function tool<Input>(
  schema: z.ZodType<Input>,
  handle: (input: Input, use: Use) => Promise<ToolAnswer>,
): Tool {
  return (use) => {
    const input = schema.safeParse(use.message.tool_input);
    // Judging it as a plain tool would let a read or a command past its own rules.
    if (!input.success)
      throw new Refusal(`${use.message.tool_name} has unexpected arguments: ${z.prettifyError(input.error)}`);
    return handle(input.data, use);
  };
}

async function access({ call, gate, message }: Use, wanted: Access, field?: string): Promise<ToolAnswer> {
  const ruling = await gateAccess(call, wanted);
  if (!ruling.allowed) return { stop: ruling.reason };
  gate.handed.add(call.session, message.tool_use_id, call);
  // A reply replaces arguments, so one that the person removed must be named.
  const removed = Object.fromEntries(Object.keys(message.tool_input).map((name) => [name, undefined]));
  const path = field && steadyPath(call, wanted.target, ruling.verdict.resolved ?? wanted.target);
  const redirected = field && path !== message.tool_input[field] ? { [field]: path } : undefined;
  const changed = ruling.args ? { ...removed, ...ruling.args } : redirected;
  return { input: changed, note: ruling.note, abstain: CONVERSATIONAL.has(message.tool_name) };
}

async function edit(
  { call, gate, message }: Use,
  field: string,
  make: (path: string) => Edit<ToolInput>,
): Promise<ToolAnswer> {
  const written = message.tool_input[field] as string;
  const path = inSessionTemp(call, written);
  const ruling = await gateEdit(call, make(path));
  if (!ruling.allowed) return { stop: ruling.reason };
  if (ruling.by === 'airlock') return { stop: ruling.note };
  gate.handed.add(call.session, message.tool_use_id, call, ruling.expected);
  // In plan mode the user has said that nothing is to be edited yet, which no rule should override.
  const abstain = message.permission_mode === 'plan' && ruling.expected.verdict.effect === 'allow';
  return { input: { ...ruling.pin, [field]: path }, note: ruling.note, abstain };
}

async function command(
  use: Use,
  text: string,
  timeout: number | undefined,
  background: boolean,
): Promise<ToolAnswer> {
  use.call.request.agentRules = ownRules(use.message, use.call.root, use.call.services.folders.home);
  const admitted = await gateCommand(use.call, text);
  if (!admitted.allowed) return { stop: admitted.reason };
  const ticket = use.gate.tickets.issue({ admitted, timeout, background });
  const wrapped = wrappedCommand(use.launcher(), ticket);
  // The sandbox keeps the command's time, so that a review afterwards does not count against it.
  return { input: background ? { command: wrapped } : { command: wrapped, timeout: LONGEST_TIMEOUT } };
}

const path = z.string().min(1);
const replacement = z.object({
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});
const search = z.object({ pattern: z.string(), path: z.string().optional(), glob: z.string().optional() });
const delegate = tool(z.object({ subagent_type: z.string().default('general-purpose') }), (input, use) =>
  access(use, { action: 'delegate', target: input.subagent_type }),
);

const TOOLS: Record<string, Tool> = {
  Read: tool(z.object({ file_path: path }), ({ file_path }, use) =>
    access(use, { action: 'read', target: inSessionTemp(use.call, file_path) }, 'file_path'),
  ),
  Grep: tool(search, async (input, { call }) => {
    const written = input.path || call.request.cwd;
    const target = inSessionTemp(call, written);
    const ruling = await gateSearch(call, target);
    if (!ruling.allowed) return { stop: ruling.reason };
    const path = steadyPath(call, ruling.hidden.length > 0 ? ruling.root : target, ruling.root);
    if (ruling.hidden.length === 0) return path === written ? {} : { input: { path } };
    const glob = excluding(input.glob, ruling.hidden, [ruling.root, call.request.cwd]);
    return { input: { path, glob }, note: ruling.note };
  }),
  Glob: tool(search, (input, use) => {
    const base = isAbsolute(input.pattern) ? input.pattern.replace(/[^/]*[*?[{].*/s, '') : input.path;
    return access(use, { action: 'read', target: base || use.call.request.cwd });
  }),
  Write: tool(z.object({ file_path: path, content: z.string() }), ({ content }, use) =>
    edit(use, 'file_path', (file) => writeEdit(file, content)),
  ),
  Edit: tool(replacement.extend({ file_path: path }), (input, use) =>
    edit(use, 'file_path', (file) => replaceEdit(file, [input])),
  ),
  MultiEdit: tool(z.object({ file_path: path, edits: z.array(replacement) }), ({ edits }, use) =>
    edit(use, 'file_path', (file) => ({ ...replaceEdit(file, edits), pin: () => null })),
  ),
  NotebookEdit: tool(notebookInput, (input, use) =>
    edit(use, 'notebook_path', (file) => notebookEdit(file, input)),
  ),
  Bash: tool(
    z.object({
      command: z.string(),
      timeout: z.number().positive().optional(),
      run_in_background: z.boolean().default(false),
    }),
    ({ command: text, timeout, run_in_background: background }, use) =>
      command(use, text, background ? undefined : (timeout ?? DEFAULT_TIMEOUT), background),
  ),
  Monitor: tool(
    z.union([z.object({ command: z.string() }), z.object({ ws: z.object({ url: z.string() }) })]),
    (input, use) =>
      'command' in input
        ? command(use, input.command, undefined, true)
        : access(use, { action: 'net', target: input.ws.url.replace(/^ws/i, 'http') }),
  ),
  WebFetch: tool(z.object({ url: z.string() }), ({ url }, use) =>
    access(use, { action: 'net', target: url }),
  ),
  Agent: delegate,
  Task: delegate,
};

function toolName({ tool_name, mcp_server }: ToolMessage): string {
  const [, server, name] = /^mcp__(.+?)__(.+)$/s.exec(tool_name) ?? [];
  if (!server) return `${AGENT}/${tool_name}`;
  // A server's own name may hold the separator.
  const prefix = `mcp__${mcp_server?.name}__`;
  return tool_name.startsWith(prefix)
    ? `${mcp_server?.name}/${tool_name.slice(prefix.length)}`
    : `${server}/${name}`;
}

export function useTool(use: Use): Promise<ToolAnswer> {
  const { tool_name, tool_input } = use.message;
  const known = Object.hasOwn(TOOLS, tool_name) ? TOOLS[tool_name] : undefined;
  return known?.(use) ?? access(use, { action: 'tool', target: toolName(use.message), args: tool_input });
}

/** A call's arguments without the file contents, which the diff shows. */
export function argumentsOf({ tool_name, tool_input }: ToolMessage): ToolInput {
  if (!['Write', 'Edit', 'MultiEdit', 'NotebookEdit'].includes(tool_name)) return tool_input;
  const { content, old_string, new_string, edits, new_source, ...rest } = tool_input;
  return rest;
}
