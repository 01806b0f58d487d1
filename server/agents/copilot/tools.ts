import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { inSessionTemp } from '../../gate';
import { systemShell } from '../../protocol/run';
import { oneLine } from '../../support/text';
import type { Tools } from '../common/exchange';
import { pathsInPatch } from '../common/patch/parse';
import { denyCall, refusedTool, unconfinedTool } from '../common/refusals';
import type { ToolAnswer, ToolCall, ToolUse } from '../common/tool-call';
import {
  answerAccess,
  answerCommand,
  defineTool,
  eachOf,
  editFile,
  fetchTool,
  plainTool,
  readFile,
} from '../common/tools';
import { statelessCommand } from '../common/wrappers';
import { createEdit, patchedFiles, stringEdit } from './edits';
import { glob, grep, searchInput } from './search';
import { commandRules, type OwnSettings, writeDenial } from './settings';

export interface CopilotCall extends ToolCall {
  settings: OwnSettings;
}

const CONTENTS = ['file_text', 'old_str', 'new_str', 'patch'];
const path = z.string().min(1);

/** Goes on to `edit` unless one of the user's own rules denies a write of these paths. */
function write(
  use: ToolUse<CopilotCall>,
  paths: string[],
  edit: () => Promise<ToolAnswer>,
): Promise<ToolAnswer> {
  const { settings, cwd } = use.message;
  const absolute = paths.map((one) => resolve(cwd, one));
  const denial = writeDenial(settings.denials(), absolute);
  return denial
    ? denyCall(use.call, `the user's rule ${denial.name}, in ${denial.source}, denies it.`)
    : edit();
}

export const tools: Tools<CopilotCall> = {
  ...eachOf(
    ['view', 'show_file'],
    defineTool(z.object({ path }), (_input, use) => readFile(use, 'path')),
  ),
  grep: defineTool(searchInput, grep),
  glob: defineTool(searchInput, glob),
  create: defineTool(
    z.object({ path, file_text: z.string() }),
    (input, use) => {
      const target = resolve(use.message.cwd, inSessionTemp(use.call, input.path));
      const hasFolder = use.call.files.typeOf(dirname(target)) === 'folder';
      return write(use, [input.path], () => editFile(use, 'path', createEdit(hasFolder, input.file_text)));
    },
    CONTENTS,
  ),
  edit: defineTool(
    z.object({ path, old_str: z.string(), new_str: z.string() }),
    (input, use) =>
      write(use, [input.path], () => editFile(use, 'path', stringEdit(input.old_str, input.new_str))),
    CONTENTS,
  ),
  apply_patch: defineTool(
    z.object({ patch: z.string() }),
    ({ patch }, use) => write(use, pathsInPatch(patch), () => patchedFiles(use, patch)),
    CONTENTS,
  ),
  bash: defineTool(
    z.object({ command: z.string(), mode: z.enum(['sync', 'async']).default('sync') }),
    (input, use) => {
      const agentRules = commandRules(use.message.settings.denials());
      // Copilot sets no time limit: a command that outlasts `initial_wait` keeps running.
      return answerCommand(
        use,
        input.command,
        { agentRules, background: input.mode === 'async' },
        (ticket) => ({
          command: statelessCommand(use.launcher(), ticket),
          // The user and the model are shown the call as rewritten.
          description: `In Airlock's sandbox: ${oneLine(input.command, 2000)}`,
        }),
      );
    },
  ),
  // Once the wrapped command has ended, what is typed into its shell would run there unconfined.
  write_bash: unconfinedTool('a new bash call'),
  powershell: unconfinedTool('bash'),
  write_powershell: unconfinedTool('bash'),
  local_shell: unconfinedTool('bash'),
  ...eachOf(
    ['insert', 'str_replace_editor', 'git_apply_patch'],
    refusedTool(
      'Airlock cannot foresee what this would write. Replace a piece of text instead, or use bash.',
    ),
  ),
  lsp: refusedTool('a language server may show or change any file. Use grep and edit instead.'),
  // These reach beyond the workspace, to the web, to other conversations or to GitHub.
  ...eachOf(['web_search', 'session_store_sql', 'store_memory'], plainTool),
  web_fetch: fetchTool,
  search_code_subagent: defineTool(z.object({}), (_input, use) =>
    answerAccess(use, { action: 'delegate', target: 'search' }),
  ),
  execution_subagent: defineTool(z.object({}), (_input, use) =>
    answerAccess(use, { action: 'delegate', target: 'execution' }),
  ),
  task: defineTool(z.object({ agent_type: z.string() }), (input, use) =>
    answerAccess(use, { action: 'delegate', target: input.agent_type }),
  ),
};

/** On Windows, Copilot's tool for commands has another name, and takes the same arguments. */
export const isShellTool = (tool: string): boolean => tool === 'bash' || tool === systemShell();
if (isShellTool('powershell') && tools.bash) {
  tools.powershell = tools.bash;
  tools.write_powershell = unconfinedTool('a new powershell call');
}
