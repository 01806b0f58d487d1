import * as z from 'zod';
import type { Tools } from '../common/exchange';
import { applyPatch } from '../common/patch/patch-edit';
import type { PlugInCall } from '../common/plug-in/messages';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { defineTool, editFile, fetchTool, type FileEdit, readAndRemember, readFile } from '../common/tools';
import { wholeFile } from '../pi/edits';
import { patchArguments, replacement } from './edits';
import { factsOf } from './messages';
import { grep } from './search';
import { SHELL, shell } from './shell';
import { task } from './task';

const CONTENTS = ['content', 'oldString', 'newString', 'patchText'];
const file = z.object({ filePath: z.string().min(1) });
const folder = z.object({ path: z.string() });

/** A formatter would change the approved bytes, and run the project's own code outside the sandbox. */
const mayWrite = ({ message }: ToolUse<PlugInCall>): boolean => !factsOf(message).hasFormatters;

function write(use: ToolUse<PlugInCall>, edit: FileEdit): Promise<ToolAnswer> {
  return editFile(use, 'filePath', mayWrite(use) ? edit : { ...edit, exactArguments: () => null });
}

export const tools: Tools<PlugInCall> = {
  read: defineTool(file, (_input, use) => readAndRemember(use, 'filePath')),
  lsp: defineTool(file, (_input, use) => readFile(use, 'filePath')),
  glob: defineTool(folder, (_input, use) => readFile(use, 'path')),
  grep: defineTool(folder.extend({ include: z.string().optional() }), ({ path, include }, use) =>
    grep(use, path, include),
  ),
  write: defineTool(
    file.extend({ content: z.string() }),
    ({ content }, use) => write(use, wholeFile(content)),
    CONTENTS,
  ),
  edit: defineTool(
    file.extend({ oldString: z.string(), newString: z.string(), replaceAll: z.boolean().default(false) }),
    ({ oldString, newString, replaceAll }, use) => write(use, replacement(oldString, newString, replaceAll)),
    CONTENTS,
  ),
  apply_patch: defineTool(
    z.object({ patchText: z.string() }),
    ({ patchText }, use) =>
      applyPatch(use, patchText, { exactArguments: mayWrite(use) ? patchArguments : () => null }),
    CONTENTS,
  ),
  [SHELL]: defineTool(
    z.object({ command: z.string(), timeout: z.number().positive().optional() }),
    ({ command, timeout }, use) => shell(use, command, timeout),
  ),
  webfetch: fetchTool,
  task: defineTool(z.object({ prompt: z.string(), subagent_type: z.string() }), (input, use) =>
    task(use, input.prompt, input.subagent_type),
  ),
};
