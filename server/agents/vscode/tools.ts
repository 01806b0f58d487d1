// The tools of the "Local" agent.
import * as z from 'zod';
import { type Edit, inSessionTemp } from '../../gate';
import { Refusal } from '../../support/errors';
import type { Tools } from '../common/exchange';
import { applyPatch } from '../common/patch/patch-edit';
import { refusedTool, unconfinedTool } from '../common/refusals';
import { replaceOnce } from '../common/replace-once';
import { fetchAll } from '../common/several-targets';
import { absolutePath, type ToolAnswer, type ToolUse } from '../common/tool-call';
import { answerAccess, defineTool, eachOf, editFile, editFiles, plainTool } from '../common/tools';
import { editorTools, readingTool, unforeseeableTool, wholeWorkspaceTool } from './editor-tools';
import { fileSearchTool, listTool, textSearchTool } from './search';
import { subagentTool } from './subagents';
import { TERMINAL, terminalTool } from './terminal';
import type { LocalCall } from './window';

const CONTENTS = ['content', 'oldString', 'newString', 'replacements', 'input'];
/**
 * VS Code's tools edit a buffer, match loosely and save at a time of their own, so Airlock writes these files
 * itself.
 */
const BY_AIRLOCK = {
  needsExactArguments: true,
  exactArguments: () => null,
  advice: 'Read the file again.',
} satisfies Partial<Edit<never>>;

const file = z.object({ filePath: absolutePath });
const replacement = file.extend({ oldString: z.string(), newString: z.string() });

function replace(use: ToolUse, replacements: z.output<typeof replacement>[]): Promise<ToolAnswer> {
  const paths = [...new Set(replacements.map(({ filePath }) => filePath))];
  return editFiles(use, {
    ...BY_AIRLOCK,
    files: paths.map((path) => ({ path: inSessionTemp(use.call, path), action: 'write' })),
    propose: (befores) =>
      paths.map((path, at) =>
        replacements
          .filter(({ filePath }) => filePath === path)
          .reduce((bytes, one) => replaceOnce(bytes, one.oldString, one.newString), befores[at] ?? null),
      ),
  });
}

export const tools: Tools<LocalCall> = {
  ...editorTools('local', { shell: TERMINAL, search: 'grep_search' }),
  ...eachOf(['run_vscode_command', 'install_extension', 'send_to_terminal'], unconfinedTool(TERMINAL)),
  read_file: readingTool,
  view_image: readingTool,
  list_dir: listTool,
  file_search: fileSearchTool,
  grep_search: textSearchTool,
  ...eachOf(
    ['search_workspace_symbols', 'read_project_structure', 'test_search'],
    wholeWorkspaceTool('grep_search or file_search'),
  ),
  create_file: defineTool(
    file.extend({ content: z.string() }),
    ({ content }, use) =>
      editFile(use, 'filePath', {
        ...BY_AIRLOCK,
        propose(before) {
          if (before?.length) throw new Refusal('the file exists already, so edit it instead');
          return Buffer.from(content);
        },
      }),
    CONTENTS,
  ),
  replace_string_in_file: defineTool(replacement, (input, use) => replace(use, [input]), CONTENTS),
  multi_replace_string_in_file: defineTool(
    z.object({ replacements: z.array(replacement).min(1) }),
    ({ replacements }, use) => replace(use, replacements),
    CONTENTS,
  ),
  apply_patch: defineTool(
    z.object({ input: z.string() }),
    ({ input }, use) => applyPatch(use, input, BY_AIRLOCK),
    CONTENTS,
  ),
  insert_edit_into_file: unforeseeableTool(`replace_string_in_file, or ${TERMINAL}`),
  fetch_webpage: defineTool(z.object({ urls: z.array(z.string()).min(1).max(100) }), ({ urls }, use) =>
    fetchAll(use, urls),
  ),
  // These search GitHub's copy of a repository, and not the workspace.
  ...eachOf(
    ['github_repo', 'github_text_search'],
    defineTool(z.object({}), (_input, use) =>
      answerAccess(use, { action: 'net', target: 'https://api.github.com/search/code' }),
    ),
  ),
  [TERMINAL]: terminalTool,
  runSubagent: subagentTool('general-purpose'),
  search_subagent: subagentTool('search'),
  explore_subagent: subagentTool('explore'),
  execution_subagent: subagentTool('execution'),
  create_directory: refusedTool(
    `create_file makes the folders that it needs. For an empty one, run mkdir with ${TERMINAL}.`,
  ),
  ...eachOf(
    ['create_new_workspace', 'setup_tools_createNewWorkspace', 'edit_files'],
    refusedTool(`Airlock cannot tell which files this tool would write. Use create_file, or ${TERMINAL}.`),
  ),
  get_changed_files: refusedTool(
    `its diffs may show files that the policy hides. Run git diff with ${TERMINAL}.`,
  ),
  // These show what the user did outside the sandbox, or ask the extension gallery.
  ...eachOf(
    ['terminal_last_command', 'terminal_selection', 'session_store_sql', 'vscode_searchExtensions_internal'],
    plainTool,
  ),
};
