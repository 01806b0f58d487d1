import * as z from 'zod';
import { inSessionTemp } from '../../gate';
import type { Tools } from '../common/exchange';
import { access, command, editFile, editFiles, fetchTool, readCopy, tool } from '../common/tools';
import { unfilteredSearch } from '../common/unfiltered-search';
import { statelessCommand } from '../common/wrappers';

export const SHELL = 'Shell';
const ADVICE = `Write the whole file, or change it with ${SHELL}.`;

const file = z.object({ file_path: z.string().min(1) });
const wholeFile = z.strictObject({ file_path: z.string(), content: z.string() });
const optional = z.string().optional();
const search = z.object({ path: optional, file_path: optional, glob: optional });

export const tools: Tools = {
  Read: tool(file, (_input, use) => readCopy(use, 'file_path')),
  Grep: tool(search, ({ path, file_path, glob }, use) =>
    unfilteredSearch(use, path || file_path || use.message.cwd, glob, SHELL),
  ),
  // Cursor may ignore new arguments. So its tool writes what the policy allows, and Airlock writes what a person
  // approves.
  Write: tool(
    file,
    ({ file_path }, use) => {
      const content = wholeFile.safeParse(use.message.input).data?.content;
      return editFile(use, 'file_path', {
        advice: ADVICE,
        isBlind: true,
        needsPin: inSessionTemp(use.call, file_path) !== file_path,
        propose: () => (content === undefined ? null : Buffer.from(content)),
        pin: () => null,
      });
    },
    ['content', 'contents', 'old_string', 'new_string', 'edits'],
  ),
  Delete: tool(file, ({ file_path }, use) => {
    const path = inSessionTemp(use.call, file_path);
    return editFiles(use, {
      advice: ADVICE,
      needsPin: path !== file_path,
      files: [{ path, action: 'delete' }],
      propose: () => [null],
      pin: () => null,
    });
  }),
  // Cursor sets no time limit that Airlock knows of, so the policy's limit applies.
  [SHELL]: tool(z.object({ command: z.string() }), (input, use) =>
    command(use, input.command, {}, (ticket) => ({
      command: statelessCommand(use.launcher(), ticket),
    })),
  ),
  WebFetch: fetchTool,
  Task: tool(z.object({ subagent_type: z.string().default('generalPurpose') }), (input, use) =>
    access(use, { action: 'delegate', target: input.subagent_type }),
  ),
};
