import * as z from 'zod';
import { Refusal } from '../../support/errors';
import type { Tools } from '../common/exchange';
import { fetchAll } from '../common/several-targets';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { answerAccess, answerPlainTool, defineTool, editFile, readAndRemember } from '../common/tools';
import { replaceEdit, writeFileEdit } from './edits';
import type { GeminiCall } from './messages';
import { withExactFile } from './paths';
import { glob, grep, list, readMany } from './search';
import { SHELL_TOOL } from './settings';
import { shell } from './shell';
import { RunningSubagents } from './subagents';

export const SUBAGENT_TOOL = 'invoke_agent';
/** The results of these tools must be filtered before the model sees them. */
export const SEARCH_TOOLS = ['grep_search', 'search_file_content', 'glob', 'read_many_files'];
const CONTENTS = ['content', 'old_string', 'new_string', 'ai_proposed_content'];
/** As many as Gemini CLI offers its model to fetch at once. */
const MAX_URLS = 20;

async function read({ file_path }: { file_path: string }, use: ToolUse): Promise<ToolAnswer> {
  const exact = withExactFile(use, file_path);
  const answer = await readAndRemember(exact, 'file_path');
  if ('stop' in answer || exact.message.input.file_path === file_path) return answer;
  return { ...answer, input: { file_path: exact.message.input.file_path, ...answer.input } };
}

function fetchNamed(input: { prompt: string; url?: string }, use: ToolUse): Promise<ToolAnswer> {
  const written = input.prompt.split(/\s+/).filter((word) => word.includes('://'));
  const urls = [...new Set(input.url ? [input.url, ...written] : written)];
  if (urls.length === 0) return answerPlainTool(use);
  if (urls.length > MAX_URLS) throw new Refusal(`one call may fetch at most ${MAX_URLS} URLs`);
  return fetchAll(use, urls);
}

async function delegate({ agent_name }: { agent_name: string }, use: ToolUse): Promise<ToolAnswer> {
  const answer = await answerAccess(use, { action: 'delegate', target: agent_name });
  if ('stop' in answer || use.call.session.attachments.of(RunningSubagents).start(agent_name)) return answer;
  const why = 'a subagent of another kind is running. Start this one when that one has finished.';
  return { stop: (await use.call.deny(why)).reason };
}

const path = z.string().min(1);
const patterns = z.array(z.string()).optional();
const search = z.object({ pattern: z.string(), dir_path: z.string().optional() });
const grepTool = defineTool(
  search.extend({ names_only: z.boolean().optional(), no_ignore: z.boolean().optional() }),
  grep,
);

export const tools: Tools<GeminiCall> = {
  read_file: defineTool(z.object({ file_path: path }), read),
  read_many_files: defineTool(z.object({ include: z.array(z.string()), exclude: patterns }), readMany),
  grep_search: grepTool,
  search_file_content: grepTool,
  glob: defineTool(search, glob),
  list_directory: defineTool(z.object({ dir_path: z.string(), ignore: patterns }), list),
  write_file: defineTool(
    z.object({ file_path: path, content: z.string() }),
    (input, use) => editFile(withExactFile(use, input.file_path), 'file_path', writeFileEdit(input.content)),
    CONTENTS,
  ),
  replace: defineTool(
    z.object({
      file_path: path,
      old_string: z.string(),
      new_string: z.string(),
      allow_multiple: z.boolean().optional(),
    }),
    (input, use) => editFile(withExactFile(use, input.file_path), 'file_path', replaceEdit(input)),
    CONTENTS,
  ),
  [SHELL_TOOL]: defineTool(
    z.object({
      command: z.string(),
      dir_path: z.string().optional(),
      is_background: z.boolean().default(false),
    }),
    shell,
  ),
  web_fetch: defineTool(z.object({ prompt: z.string().default(''), url: z.string().optional() }), fetchNamed),
  [SUBAGENT_TOOL]: defineTool(z.object({ agent_name: z.string().min(1) }), delegate),
};
