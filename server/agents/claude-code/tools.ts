import * as z from 'zod';
import { admitSearch, inSessionTemp, safePathToRead } from '../../gate';
import { oneLine } from '../../support/text';
import type { Tools } from '../common/exchange';
import { startOfGlob } from '../common/name-filter';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import {
  answerAccess,
  answerCommand,
  answerPlainTool,
  defineTool,
  editFile,
  fetchTool,
  type FileEdit,
  readFile,
} from '../common/tools';
import { wrappedCommand } from '../common/wrappers';
import { replaceEdit, writeEdit } from './edits';
import { type ClaudeCall, shellOf } from './messages';
import { notebookEdit, notebookInput } from './notebook';
import { ownRules } from './rules';
import { excluding } from './search';
import { configurationOf } from './settings';
import { wasInterrupted } from './transcript';

/** Claude Code's own limits on a command in the foreground, in milliseconds. */
const DEFAULT_TIMEOUT = 120_000;
const LONGEST_TIMEOUT = 600_000;
const CONTENTS = ['content', 'old_string', 'new_string', 'edits', 'new_source'];

async function edit(use: ToolUse<ClaudeCall>, field: string, wanted: FileEdit): Promise<ToolAnswer> {
  const answer = await editFile(use, field, wanted);
  if ('stop' in answer) return answer;
  // In plan mode the user has said that nothing is to be edited yet, which no rule should override.
  return { ...answer, abstain: use.message.sent.permission_mode === 'plan' && !answer.edit?.reviewed };
}

/** Admits a command. One without a `timeout` runs in the background. */
async function shell(use: ToolUse<ClaudeCall>, text: string, timeout?: number): Promise<ToolAnswer> {
  const { sent, id, isLeftToGuard, hasRivals, isSandboxed } = use.message;
  const agentRules = ownRules(configurationOf(sent), use.call.root, use.call.home).filter(
    // A guarded command is not rewritten, so Claude Code sees it and asks by these rules itself.
    ({ effect, action }) => !(isLeftToGuard && effect === 'ask' && action === 'run'),
  );
  const background = timeout === undefined;
  const origin = { conversation: sent.session_id, call: id };
  const isInterrupted = (): boolean => wasInterrupted(sent.transcript_path ?? '', id ?? '');
  const answer = await answerCommand(
    use,
    text,
    { agentRules, shell: shellOf(sent.tool_name), timeout, background, origin, isInterrupted },
    (ticket) => ({
      ...(!isLeftToGuard && { command: wrappedCommand(use.launcher(), ticket, shellOf(sent.tool_name)) }),
      // The sandbox enforces the command's own time limit, so that a review afterwards does not count against it.
      ...(!background && { timeout: LONGEST_TIMEOUT }),
    }),
  );
  if ('stop' in answer) return answer;
  if (isSandboxed && answer.ticket) await use.offerPipes(use.call.session, answer.ticket, 'by ticket');
  // Any arguments that Airlock gave back might take the place of another hook's rewrite.
  return isLeftToGuard && hasRivals ? { ...answer, input: undefined } : answer;
}

/**
 * Claude Code looks for an `Edit`'s file before any hook runs, and so misses one in the session's /tmp. A file is read
 * or written before it is edited, which is the time to tell the model.
 */
function withRealPath({ call }: ToolUse, written: string, answer: ToolAnswer): ToolAnswer {
  const real = inSessionTemp(call, written);
  if ('stop' in answer || real === written) return answer;
  const advice = `Airlock: this session has a /tmp of its own, where Edit cannot find ${oneLine(written, Infinity)}. Give Edit its real path, ${oneLine(real, Infinity)}.`;
  return { ...answer, note: [answer.note, advice].filter(Boolean).join('\n') };
}

const path = z.string().min(1);
const replacement = z.object({
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});
const search = z.object({ pattern: z.string(), path: z.string().optional(), glob: z.string().optional() });
const delegate = defineTool(
  z.object({ subagent_type: z.string().default('general-purpose') }),
  (input, use) => answerAccess(use, { action: 'delegate', target: input.subagent_type }),
);
/**
 * These tools put a question to the user through Claude Code's own prompt, so Airlock must leave that prompt in
 * place.
 */
const conversational = defineTool(z.unknown(), async (_input, use) => {
  const answer = await answerPlainTool(use);
  return 'stop' in answer ? answer : { ...answer, abstain: true };
});

const commandTool = defineTool(
  z.object({
    command: z.string(),
    timeout: z.number().positive().default(DEFAULT_TIMEOUT),
    run_in_background: z.boolean().default(false),
  }),
  (input, use: ToolUse<ClaudeCall>) =>
    shell(use, input.command, input.run_in_background ? undefined : input.timeout),
);

export const tools: Tools<ClaudeCall> = {
  Read: defineTool(z.object({ file_path: path }), async ({ file_path }, use) =>
    withRealPath(use, file_path, await readFile(use, 'file_path')),
  ),
  Grep: defineTool(search, async (input, { call }) => {
    const written = input.path || call.request.cwd;
    const target = inSessionTemp(call, written);
    const ruling = await admitSearch(call, target);
    if (!ruling.allowed) return { stop: ruling.reason };
    const path = safePathToRead(call, ruling.hidden.length > 0 ? ruling.root : target, ruling.root);
    if (ruling.hidden.length === 0) return path === written ? {} : { input: { path } };
    const glob = excluding(input.glob, ruling.hidden, [ruling.root, call.request.cwd]);
    return { input: { path, glob }, note: ruling.note };
  }),
  Glob: defineTool(search, (input, use) => {
    const base = startOfGlob(input.pattern) ?? input.path;
    return answerAccess(use, { action: 'read', target: base || use.call.request.cwd });
  }),
  Write: defineTool(
    z.object({ file_path: path, content: z.string() }),
    async ({ file_path, content }, use) =>
      withRealPath(use, file_path, await edit(use, 'file_path', writeEdit(content))),
    CONTENTS,
  ),
  Edit: defineTool(
    replacement.extend({ file_path: path }),
    (input, use) => edit(use, 'file_path', replaceEdit([input])),
    CONTENTS,
  ),
  MultiEdit: defineTool(
    z.object({ file_path: path, edits: z.array(replacement) }),
    ({ edits }, use) => edit(use, 'file_path', { ...replaceEdit(edits), exactArguments: () => null }),
    CONTENTS,
  ),
  NotebookEdit: defineTool(
    notebookInput,
    (input, use) => edit(use, 'notebook_path', notebookEdit(input)),
    CONTENTS,
  ),
  Bash: commandTool,
  PowerShell: commandTool,
  Monitor: defineTool(
    z.union([z.object({ command: z.string() }), z.object({ ws: z.object({ url: z.string() }) })]),
    (input, use) =>
      'command' in input
        ? shell(use, input.command)
        : answerAccess(use, { action: 'net', target: input.ws.url.replace(/^ws/i, 'http') }),
  ),
  WebFetch: fetchTool,
  Agent: delegate,
  Task: delegate,
  AskUserQuestion: conversational,
  EnterPlanMode: conversational,
  ExitPlanMode: conversational,
};
