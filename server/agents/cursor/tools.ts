import * as z from 'zod';
import { inSessionTemp } from '../../gate';
import type { Tools } from '../common/exchange';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import {
  answerAccess,
  answerCommand,
  defineTool,
  editFile,
  editFiles,
  fetchTool,
  readAndRemember,
} from '../common/tools';
import { unfilteredSearch } from '../common/unfiltered-search';
import { statelessCommand } from '../common/wrappers';

export const SHELL = 'Shell';
const ADVICE = `Write the whole file, or change it with ${SHELL}.`;

const file = z.object({ file_path: z.string().min(1) });
const wholeFile = z.strictObject({ file_path: z.string(), content: z.string() });
const optional = z.string().optional();
const search = z.object({ path: optional, file_path: optional, glob: optional });

async function shell(use: ToolUse, text: string): Promise<ToolAnswer> {
  const answer = await answerCommand(use, text, {}, (ticket) => ({
    command: statelessCommand(use.launcher(), ticket),
  }));
  // By default Cursor runs the wrapper in a sandbox of its own, which has no network and can write to little but /tmp.
  if ('ticket' in answer && answer.ticket && process.platform !== 'win32')
    await use.offerPipes(use.call.session, answer.ticket, 'by ticket, in /tmp');
  return answer;
}

export const tools: Tools = {
  Read: defineTool(file, (_input, use) => readAndRemember(use, 'file_path')),
  Grep: defineTool(search, ({ path, file_path, glob }, use) =>
    unfilteredSearch(use, path || file_path || use.message.cwd, glob, SHELL),
  ),
  // Cursor may ignore new arguments. So its tool writes what the policy allows, and Airlock writes what a person
  // approves.
  Write: defineTool(
    file,
    ({ file_path }, use) => {
      const content = wholeFile.safeParse(use.message.input).data?.content;
      return editFile(use, 'file_path', {
        advice: ADVICE,
        isBlind: true,
        needsExactArguments: inSessionTemp(use.call, file_path) !== file_path,
        propose: () => (content === undefined ? null : Buffer.from(content)),
        exactArguments: () => null,
      });
    },
    ['content', 'contents', 'old_string', 'new_string', 'edits'],
  ),
  Delete: defineTool(file, ({ file_path }, use) => {
    const path = inSessionTemp(use.call, file_path);
    return editFiles(use, {
      advice: ADVICE,
      needsExactArguments: path !== file_path,
      files: [{ path, action: 'delete' }],
      propose: () => [null],
      exactArguments: () => null,
    });
  }),
  // Cursor sets no time limit that Airlock knows of, so the policy's limit applies.
  [SHELL]: defineTool(z.object({ command: z.string() }), (input, use) => shell(use, input.command)),
  WebFetch: fetchTool,
  Task: defineTool(z.object({ subagent_type: z.string().default('generalPurpose') }), (input, use) =>
    answerAccess(use, { action: 'delegate', target: input.subagent_type }),
  ),
};
