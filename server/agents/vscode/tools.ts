import * as z from 'zod';
import { type Edit, inSessionTemp } from '../../gate';
import { Refusal } from '../../support/errors';
import type { Tools } from '../common/exchange';
import { startOfGlob } from '../common/name-filter';
import { applyPatch } from '../common/patch/patch-edit';
import { unconfinedTool } from '../common/refusals';
import { replaceOnce } from '../common/replace-once';
import { fetchAll } from '../common/several-targets';
import { absolutePath, type ToolAnswer, type ToolUse } from '../common/tool-call';
import { answerAccess, answerCommand, defineTool, editFile, editFiles, readFile } from '../common/tools';
import { unfilteredSearch } from '../common/unfiltered-search';
import { statelessCommand } from '../common/wrappers';

export const TERMINAL = 'run_in_terminal';
const CONTENTS = ['content', 'oldString', 'newString', 'replacements', 'input', 'code', 'newCode'];
const UNCONFINED = [
  'create_and_run_task',
  'run_task',
  'runTests',
  'run_notebook_cell',
  'run_vscode_command',
  'install_extension',
  'send_to_terminal',
];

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

/** For these tools, a model or a notebook's serializer makes the result after the hook has answered. */
const unforeseeable = defineTool(
  file,
  (_input, use) =>
    editFile(use, 'filePath', {
      propose: () => null,
      exactArguments: () => null,
      advice: `Use replace_string_in_file, or ${TERMINAL}.`,
    }),
  CONTENTS,
);

export const tools: Tools = {
  ...Object.fromEntries(UNCONFINED.map((name) => [name, unconfinedTool(TERMINAL)])),
  read_file: defineTool(file, (_input, use) => readFile(use, 'filePath')),
  list_dir: defineTool(z.object({ path: absolutePath }), (_input, use) => readFile(use, 'path')),
  file_search: defineTool(z.object({ query: z.string() }), ({ query }, use) =>
    answerAccess(use, { action: 'read', target: folderOf(query, use) }),
  ),
  grep_search: defineTool(
    z.object({ query: z.string(), includePattern: z.string().optional() }),
    (input, use) =>
      unfilteredSearch(use, folderOf(input.includePattern ?? '', use), input.includePattern, TERMINAL),
  ),
  create_file: defineTool(
    file.extend({ content: z.string() }),
    ({ content }, use) =>
      editFile(use, 'filePath', {
        ...BY_AIRLOCK,
        exactArguments: () => null,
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
  insert_edit_into_file: unforeseeable,
  edit_notebook_file: unforeseeable,
  fetch_webpage: defineTool(z.object({ urls: z.array(z.string()).min(1).max(100) }), ({ urls }, use) =>
    fetchAll(use, urls),
  ),
  // A rewrite that fails the tool's schema is dropped, and the original runs. So no field is missing or ill-typed.
  [TERMINAL]: defineTool(
    z.object({
      command: z.string(),
      explanation: z.string().default(''),
      goal: z.string().default(''),
      isBackground: z.boolean().optional(),
      mode: z.enum(['sync', 'async']).optional(),
      timeout: z.number().default(0),
    }),
    ({ command: text, explanation, goal, timeout, isBackground, mode }, use) => {
      const background = isBackground ?? mode === 'async';
      return answerCommand(use, text, { background }, (ticket) => ({
        command: statelessCommand(use.launcher(), ticket),
        explanation,
        goal,
        timeout,
        isBackground: background,
        mode: background ? 'async' : 'sync',
      }));
    },
  ),
  runSubagent: defineTool(z.object({ agentName: z.string().default('general-purpose') }), (input, use) =>
    answerAccess(use, { action: 'delegate', target: input.agentName }),
  ),
};

/** The folder that a search by `glob` starts from. */
function folderOf(glob: string, { message }: ToolUse): string {
  return startOfGlob(glob) ?? message.cwd;
}
