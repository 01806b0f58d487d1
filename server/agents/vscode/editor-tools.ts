// The editor lends these tools to the Local agent and to the Copilot harness, under a different name for each.
import { readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { admitFolderRead, hiddenBeneath, mayLeadElsewhere } from '../../gate';
import { isWithin } from '../../support/paths';
import type { Tools } from '../common/exchange';
import { denyCall, refusedTool, unconfinedTool } from '../common/refusals';
import { forEachTarget } from '../common/several-targets';
import {
  absolutePath,
  anyPath,
  type Tool,
  type ToolAnswer,
  type ToolCall,
  type ToolUse,
} from '../common/tool-call';
import { answerAccess, defineTool, editFile, plainTool, readFile } from '../common/tools';

const MAX_CHECKED_PATHS = 200;
/** No language server takes these for source code, so none finds a symbol's uses in them. */
const HOLDS_NO_CODE =
  /^\.env(\.(local|dev|development|test|staging|prod|production))*$|\.(pem|key|p12|pfx|jks)$/;

/** Only the Local agent's calls know the other folders of their window. */
type WindowUse = ToolUse<ToolCall & { folders?(): string[] }>;

const file = z.object({ filePath: absolutePath });

export const readingTool = defineTool(file, (_input, use) => readFile(use, 'filePath'));

/** For such a tool, a model or a notebook's serializer makes the result after the hook has answered. */
export function unforeseeableTool(instead: string): Tool {
  const edit = { propose: () => null, exactArguments: () => null, advice: `Use ${instead}.` };
  return defineTool(file, (_input, use) => editFile(use, 'filePath', edit), ['code', 'newCode']);
}

/** Admits a read of `target` by a tool that may show any other file of the window too, unless `mayExist` holds for it. */
async function readAcrossWindow(
  { call, message }: WindowUse,
  target: string,
  instead: string,
  mayExist: (hidden: string) => boolean = () => false,
): Promise<ToolAnswer> {
  const ruling = await admitFolderRead(call, target);
  if (!ruling.allowed) return { stop: ruling.reason };
  for (const folder of message.folders?.() ?? [message.cwd]) {
    if ((await hiddenBeneath(ruling, folder))?.every(mayExist)) continue;
    const why = `this tool cannot leave out the files that the policy hides. Use ${instead}, which does.`;
    return { stop: (await call.deny(why)).reason };
  }
  return {};
}

/** Declares a tool that draws on all files of the window. `instead` names one to use where some are hidden. */
export function wholeWorkspaceTool(instead: string): Tool {
  return { use: (use) => readAcrossWindow(use, use.message.cwd, instead) };
}

function usagesTool(instead: string): Tool {
  const fileUrl = z
    .string()
    .startsWith('file:///')
    .refine((url) => URL.canParse(url) && !/%2f|%00/i.test(url));
  const place = z.union([
    z.object({ uri: fileUrl }).transform(({ uri }) => fileURLToPath(uri)),
    z.object({ uri: z.literal('').optional(), filePath: anyPath }).transform(({ filePath }) => filePath),
  ]);
  return defineTool(place, (path, use) =>
    readAcrossWindow(use, resolve(use.message.cwd, path), instead, (hidden) =>
      HOLDS_NO_CODE.test(basename(hidden)),
    ),
  );
}

/** Gives the fewest files and folders that make up `path` without the hidden ones. */
function visibleParts(path: string, hidden: string[]): string[] {
  if (hidden.includes(path) || basename(path) === '.git') return [];
  const beneath = hidden.filter((one) => isWithin(path, one));
  if (beneath.length === 0) return [path];
  return readdirSync(path).flatMap((name) => visibleParts(join(path, name), beneath));
}

/** A problem is shown with the lines that it is about, so the tool is given only paths that hold nothing hidden. */
const problemsTool = defineTool(
  z.object({ filePaths: z.array(absolutePath).max(MAX_CHECKED_PATHS).default([]) }),
  async (input, use) => {
    const filePaths: string[] = [];
    const targets = input.filePaths.length > 0 ? input.filePaths : [use.message.cwd];
    const refused = await forEachTarget(use, targets, async ({ call }, target): Promise<ToolAnswer> => {
      const ruling = await admitFolderRead(call, target);
      if (!ruling.allowed) return { stop: ruling.reason };
      const hidden = await hiddenBeneath(ruling, ruling.root);
      const isAsWritten = hidden?.length === 0 && !mayLeadElsewhere(call, target, ruling.root);
      const parts = isAsWritten ? [target] : hidden && visibleParts(ruling.root, hidden);
      // With no path at all, the tool would show every file's problems.
      if (parts?.length && filePaths.push(...parts) <= MAX_CHECKED_PATHS) return {};
      return { stop: (await call.deny('this folder holds hidden files. Name the files to check.')).reason };
    });
    return refused ?? { input: { filePaths } };
  },
);

/** Without a URL, the tool asks the user to share a page, or moves among the pages that it has been to. */
function browserTool(shell: string): Tool {
  return defineTool(z.object({ url: z.string().optional() }), ({ url }, use) => {
    if (!url) return plainTool.use(use);
    if (/^https?:\/\//i.test(url)) return answerAccess(use, { action: 'net', target: url });
    return denyCall(
      use.call,
      `the browser may open only http and https addresses. Serve the page with ${shell}.`,
    );
  });
}

/** `shell` and `search` are the agent's names for the tools that a denial advises. */
export function editorTools(
  agent: 'local' | 'harness',
  { shell, search }: { shell: string; search: string },
): Tools {
  const unconfined = unconfinedTool(shell);
  const actsInPage = refusedTool(
    `Airlock cannot tell what this would send, or where. Open the address itself, or drive a browser with ${shell}.`,
  );
  const table: [local: string, harness: string, Tool][] = [
    ['get_errors', 'problems', problemsTool],
    ['semantic_search', 'semantic_search', wholeWorkspaceTool(search)],
    ['vscode_listCodeUsages', 'usages', usagesTool(search)],
    [
      'vscode_renameSymbol',
      'rename',
      refusedTool(
        `Airlock cannot tell which files this would change. Find them with ${search}, and edit them.`,
      ),
    ],
    ['copilot_getNotebookSummary', 'getNotebookSummary', readingTool],
    ['read_notebook_cell_output', 'readNotebookCellOutput', readingTool],
    ['edit_notebook_file', 'editNotebook', unforeseeableTool(shell)],
    [
      'create_new_jupyter_notebook',
      'createJupyterNotebook',
      refusedTool('Airlock cannot foresee this notebook. Write it as a file.'),
    ],
    ['run_notebook_cell', 'runNotebookCell', unconfined],
    ['runTests', 'runTests', unconfined],
    ['run_task', 'runTask', unconfined],
    ['create_and_run_task', 'createAndRunTask', unconfined],
    // These show the output of what the user ran outside the sandbox.
    ['get_task_output', 'getTaskOutput', plainTool],
    ['testFailure', 'testFailure', plainTool],
    ['open_browser_page', 'openBrowserPage', browserTool(shell)],
    ['navigate_page', 'navigatePage', browserTool(shell)],
    ['click_element', 'clickElement', actsInPage],
    ['type_in_page', 'typeInPage', actsInPage],
    ['drag_element', 'dragElement', actsInPage],
    ['handle_dialog', 'handleDialog', actsInPage],
    ['run_playwright_code', 'runPlaywrightCode', unconfined],
  ];
  return Object.fromEntries(
    table.map(([local, harness, tool]) => [agent === 'local' ? local : harness, tool]),
  );
}
